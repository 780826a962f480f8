package integration

import (
	"regexp"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// The ACL commands of docs/redis.md, in their order there.
const (
	dataACL = iota
	clusterACL
	sentinelACL
)

func grantAsDocumented(t *testing.T, acl int, servers ...*testenv.Redis) {
	t.Helper()
	lines := regexp.MustCompile(`(?m)^ACL SETUSER .*`).FindAllString(testenv.ReadFile(t, "docs/redis.md"), -1)
	var command []any
	for word := range strings.FieldsSeq(lines[acl]) {
		command = append(command, word)
	}
	for _, server := range servers {
		server.Do(command...)
	}
}

func asWeirUser(url string) string { return strings.Replace(url, "://", "://weir:SECRET@", 1) }

func expectNothingDenied(t *testing.T, servers ...*testenv.Redis) {
	t.Helper()
	for _, server := range servers {
		if log := server.Do("acl", "log"); log != "" {
			t.Errorf("the ACL in docs/redis.md is not enough: %s", log)
		}
	}
}
