package admin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/testenv"
)

func TestADiffNamesItsClientsAndIsSearched(t *testing.T) {
	withKeys := strings.NewReplacer("KEY", secret).Replace
	r := startWithRules(t, withKeys(`domain: api
tiers: {from: api_key, members: {pro: [KEY1]}}
descriptors:
  - {key: api_key, value: KEY2, descriptors: [{key: path, rate_limit: 1/day}]}
  - {key: api_key, values: [KEY3], rate_limit: 1/day}
`))
	testenv.WriteFile(t, r.rules, withKeys(`domain: api
blacklist: {remote_address: [10.0.0.0/8]}
tiers: {from: api_key, members: {gold: [KEY1]}}
descriptors:
  - {key: api_key, value: KEY2, descriptors: [{key: path, rate_limit: 2/day}]}
  - {key: api_key, values: [KEY3, KEY4, KEY5, KEY6, KEY7], rate_limit: 1/day}
`))
	testenv.Eventually(t, "the second version", func() bool { return len(ok[wire.Versions](r, "GET /versions", "").Versions) == 2 })

	for key, text := range map[string]string{"KEY1": "moved here from tier pro", "KEY2": "raised from 1/day to 2/day", "KEY7": "now also matches"} {
		client := r.lookUp("api_key=" + key).Descriptors[0]
		for _, typed := range []string{key, client.Client, fingerprints.FindString(client.Client)} {
			found := search[wire.Diff](r, "/versions/diff", typed)
			equal(t, "changes found by "+typed, found.Total, 1)
			change := found.Changes[0]
			contains(t, change.String(), text, strings.TrimPrefix(client.Client, "api_key="))
			equal(t, "its first client", change.Clients[0], client)
		}
	}
	blocked := search[wire.Diff](r, "/versions/diff", "10.1.2.3").Changes[0]
	equal(t, "a range, and its clients", fmt.Sprint(blocked.Text, blocked.Clients), "added remote_address=10.0.0.0/8[]")
	equal(t, "found by a part of the secret", search[wire.Diff](r, "/versions/diff", "KEY").Total, 0)
	third := search[wire.Diff](r, "/versions/diff?offset=2&limit=1", "")
	equal(t, "the third change", fmt.Sprint(len(third.Changes), " of ", third.Total, " ", third.Changes[0].Kind), "1 of 4 raised")
}
