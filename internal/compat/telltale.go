package compat

import (
	"slices"
	"strings"
)

// Telltale returns a variable that is set and that only envoyproxy/ratelimit's deployments have, or else "".
// Names such as REDIS_URL and PORT do not count, since many programs use them.
func Telltale(environ []string) string {
	telltales := []string{
		"RUNTIME_ROOT", "RUNTIME_SUBDIRECTORY", "REDIS_SOCKET_TYPE", "CONFIG_GRPC_XDS_SERVER_URL",
		"CACHE_KEY_PREFIX", "USE_CALENDAR_MONTH_RATE_LIMIT", "STOP_CACHE_KEY_INCREMENT_WHEN_OVERLIMIT",
	}
	for _, pair := range environ {
		if name, value, _ := strings.Cut(pair, "="); value != "" && slices.Contains(telltales, name) {
			return name
		}
	}
	return ""
}
