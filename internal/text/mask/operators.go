package mask

import "regexp"

// tenantKey matches the keys whose values name an organisation, which is no credential.
var tenantKey = regexp.MustCompile(`(?i)(^|[-_.:])(tenant|org|organi[sz]ation|workspace)([-_.]?(id|name))?$`)

// ForOperators returns what the admin API may show of a value. Beyond Value, it shows tenants' names.
func ForOperators(key, value string) string {
	const longestName = 31 // anything longer may be a token after all
	if len(value) <= longestName && tenantKey.MatchString(key) {
		return Plain(value)
	}
	return Value(key, value)
}
