package admin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
)

const banningRules = `domain: api
descriptors:
  - {key: api_key, rate_limit: {name: strict, rate: 1/day, penalty: {after: 1, within: 1h, ban: 1h}}}
  - {key: remote_address, rate_limit: {rate: 1/day, penalty: {after: 1, within: 1h, ban: 1h}}}
`

func TestBannedLookAlikesAreToldApart(t *testing.T) {
	r := startWithRules(t, banningRules)
	r.spend(2, "api_key", secret+"1")
	r.spend(2, "api_key", secret+"2")
	r.spend(2, "remote_address", "198.51.100.7")
	client := r.lookUp("api_key=KEY2").Descriptors[0]
	for _, text := range []string{"KEY2", "api_key=KEY2", client.Client, fingerprints.FindString(client.Client)} {
		found := search[wire.Bans](r, "/bans", text)
		equal(t, "bans found by "+text, found.Total, 1)
		equal(t, "its client", found.Bans[0].Subject, client)
	}
	equal(t, "the look-up by its ref", ok[wire.Lookup](r, "POST /clients/lookup", `{"ref":"`+client.Ref+`"}`).Reason, "banned")
	for text, want := range map[string]int{"": 3, "strict": 2, "KEY": 0, "198.51.100.7": 1, "198.51.100.8": 0} {
		equal(t, "bans found by "+text, search[wire.Bans](r, "/bans", text).Total, want)
	}
}

func TestABanWithoutARefIsStillListedAndLifted(t *testing.T) {
	r := startWithRules(t, banningRules)
	tooLong := secret + strings.Repeat("x", 2000)
	r.spend(2, "api_key", tooLong)
	ban := search[wire.Bans](r, "/bans", "sk_live").Bans[0]
	equal(t, "its client", ban.Subject, wire.Subject{Domain: "api", Client: "api_key=sk_live..."})
	equal(t, "bans in its look-up", len(r.lookUp("api_key="+tooLong).Bans), 1)
	equal(t, "lifted", ok[wire.Removed](r, "POST /bans/lift", fmt.Sprintf(`{"ids":[%q],"reason":"r"}`, ban.ID)).Removed, 1)
}
