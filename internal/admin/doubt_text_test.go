package admin_test

import (
	"fmt"
	"testing"
)

func TestAPasteFromAChatOrASheetIsRefusedByItsLine(t *testing.T) {
	r := startShop(t)
	for want, values := range map[string][]string{
		"heading":           {"api_key", "API-Key", "API Key", "Customer ID", "IP address", "apiKey:", "keys", "ip", "IPs:", "ip_address", "addresses", "customer_id", "user", "value"},
		"the marks of bold": {"**k1**", "__k1__", "_k1_", "~~k1~~", "`k1`", "```k1```", "<k1>", "[k1](https://example.com)", "*198.51.100.7*"},
		"a code fence":      {"```", "```text", "---"},
		"a bullet":          {"- k1", "* k1", "• k1", "1. k1", "> k1"},
	} {
		for _, value := range values {
			problem := r.refused("POST /entries", `{"reason":"r","entries":[`+block("api_key", value)+`,`+block("api_key", "k2")+`]}`)
			contains(t, problem.Message, want)
			equal(t, "the items in doubt, with "+value, fmt.Sprint(len(problem.Objections), problem.Objections[0].Items), "1 [1]")
		}
	}
}

func TestValuesThatOnlyResembleAPasteAreTaken(t *testing.T) {
	r := startShop(t)
	for _, value := range []string{"*bot*", "_k1", "k1_", "-k1", "user1", "keystone", "s", "1.2"} {
		equal(t, "added with "+value, len(r.add(block("api_key", value)+`,`+block("api_key", "ip"))), 2)
	}
	equal(t, "a heading's word alone", len(r.add(block("api_key", "user"))), 1)
}
