package main

import (
	"strings"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
)

const differentRules = "the replicas have different rules; where their hashes are equal, compare their --default-algorithm, --compat-counting and drop-in variables"

// compareRules returns the problem with the replicas' rules, or "" if all have the same.
func compareRules(replicas []wire.Replica) string {
	digests, bareHashes := map[string]bool{}, map[string]bool{}
	var older []string
	for _, r := range replicas {
		// A replica that has no rules yet has neither a hash nor a digest.
		if r.Digest != "" || r.Hash == "" {
			digests[r.Digest] = true
		} else {
			bareHashes[r.Hash] = true
			older = append(older, r.Name)
		}
	}
	switch {
	case len(digests)+len(bareHashes) <= 1:
		return ""
	case len(digests) > 1:
		return differentRules
	}
	return "the replicas' rule files differ in content or in name; the release on " + strings.Join(older, ", ") +
		" does not tell which, so compare their hashes with `weir versions diff`"
}
