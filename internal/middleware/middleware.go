// Package middleware is what the library's middleware for net/http and its interceptors for gRPC have in common.
package middleware

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// CheckOptions refuses options under which nothing would ever be limited.
func CheckOptions(set *rules.Set, domain string, hasDescriptors, hasDemands bool) error {
	switch {
	case hasDemands && (domain != "" || hasDescriptors):
		return errors.New("give either Demands, or a Domain and its Descriptors")
	case hasDemands:
		return nil
	case set == nil:
		return errors.New("the limiter has no rules: call SetRules first, or give Demands")
	case set.Domain(domain) == nil:
		return fmt.Errorf("the limiter's rules have no domain %q", domain)
	}
	return nil
}

// ByAddress describes a request by its client's address alone, as Envoy's remote_address action does.
func ByAddress(client netip.Addr) []limiter.Descriptor {
	return []limiter.Descriptor{{Entries: []rules.Entry{{Key: "remote_address", Value: client.String()}}}}
}
