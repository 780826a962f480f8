package standin

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/internal/traffic/recording"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

func testRules(t *testing.T) *rules.Set {
	return testenv.Rules(t, fmt.Sprintf(`domain: api
matching: hierarchical
keys: {email: {normalize: lowercase}, address: {secret: true, ipv6_prefix: 64}}
whitelist: {api_key: [friend_HUSH1, "internal_*"], address: [10.0.0.0/8, 192.0.2.7]}
blacklist: {api_key: ["sha256:%x"]}
tiers: {from: api_key, default: free, members: {pro: [member_HUSH2, "sk_pro_*", "sha256:%x"]}}
descriptors:
  - {key: tier, descriptors: [{key: api_key, rate_limit: 1/day}]}
  - key: tier
    value: pro
    descriptors:
      - {key: api_key, rate_limit: 2/day}
      - {key: api_key, value: sk_pro_HUSH3, rate_limit: 3/day}
      - {key: api_key, value: "*_eu_*", rate_limit: 4/day}
  - {key: email, value: "*@example.com", rate_limit: 5/day}
  - {key: token, regex: "t-[0-9a-f]{24}", rate_limit: 6/day}
  - {key: user, regex: "[0-9]+", rate_limit: 7/day}
  - {key: path, value: "/files/*", rate_limit: 8/day}
  - {key: address, cidr: [198.51.100.0/24], rate_limit: 9/day}
  - {key: address, rate_limit: 10/day}
`, sha256.Sum256([]byte("stolen_HUSH4")), sha256.Sum256([]byte("hashed_eu_HUSH5"))))
}

func standInOf(m *Maker, key, value string) string {
	c := recording.Call{Request: limiter.Request{Domain: "api", Descriptors: []limiter.Descriptor{{Entries: []rules.Entry{{Key: key, Value: value}}}}}}
	m.Replace(&c)
	return c.Descriptors[0].Entries[0].Value
}

func meets(set *rules.Set, key, value string) string {
	var m rules.Match
	set.Domain("api").Match([]rules.Entry{{Key: key, Value: value}}, &m)
	text := fmt.Sprint("listing ", m.Listing)
	for _, met := range m.Limits {
		text += fmt.Sprint(", limit ", met.Limit.Count)
	}
	return text
}

func TestStandInsHideTheValueAndMeetTheSameRules(t *testing.T) {
	set, seen := testRules(t), map[string]string{}
	maker, later, otherFleet := NewMaker(set, []byte("secret")), NewMaker(set, []byte("secret")), NewMaker(set, []byte("other"))
	for _, c := range []struct{ key, value, hidden string }{
		{"api_key", "sk_live_HUSH", "HUSH"}, {"api_key", "sk_live_HUSI", "HUS"}, {"api_key", "internal_HUSH", "HUSH"},
		{"api_key", "sk_pro_HUSH", "HUSH"}, {"api_key", "sk_pro_HUSH_eu_HUSH", "HUSH"}, {"api_key", "sk_pro_" + strings.Repeat("HUSH", 200), "HUSH"},
		{"api_key", "friend_HUSH1", "HUSH"}, {"api_key", "member_HUSH2", "HUSH"}, {"api_key", "sk_pro_HUSH3", "HUSH"},
		{"api_key", "stolen_HUSH4", "HUSH"}, {"api_key", "hashed_eu_HUSH5", "HUSH"},
		{"email", "Hush@Example.com", "ush"}, {"token", "t-0123456789abcdef01234567", "0123"}, {"user", "4711", "4711"},
		{"path", "/files/report?token=HUSH", "HUSH"}, {"unknown", "HUSH", "HUSH"},
		{"api_key", "/HUSH/ab+cd==", "HUSH"}, {"path", "/files/hush.b@example.com/a", "hush"},
		{"address", "198.51.100.9", "198.51.100.9"}, {"address", "10.1.2.3", "10.1.2"}, {"address", "192.0.2.7", "192.0"}, {"address", "2001:db8::1", "db8"},
	} {
		standIn, restorer := standInOf(maker, c.key, c.value), NewRestorer(set)
		restored := restorer.Restore("api", rules.Entry{Key: c.key, Value: standIn})
		if got, want := meets(restorer.Rules(), c.key, restored), meets(set, c.key, c.value); got != want {
			t.Errorf("%.40s as %s meets %s, want %s", c.value, standIn, got, want)
		}
		if strings.Contains(standIn, c.hidden) || seen[standIn] != "" || standIn != standInOf(later, c.key, c.value) {
			t.Errorf("%.40s became %s, which shows it, is not stable, or also stands for %q", c.value, standIn, seen[standIn])
		}
		if !strings.Contains(standIn, namedMark) && standIn == standInOf(otherFleet, c.key, c.value) {
			t.Errorf("%s does not depend on the secret", standIn)
		}
		seen[standIn] = c.value
	}
	if gap := maker.Gap(); gap != "" {
		t.Error(gap)
	}
}

func TestWhatIsOneClientStaysOne(t *testing.T) {
	m := NewMaker(testRules(t), []byte("secret"))
	if a, b := standInOf(m, "email", "Ann@example.com"), standInOf(m, "email", "ann@EXAMPLE.com"); a != b {
		t.Errorf("one address became %s and %s", a, b)
	}
	network := func(value string) netip.Prefix {
		return netip.PrefixFrom(netip.MustParseAddr(standInOf(m, "address", value)), 64).Masked()
	}
	if network("2001:db8::1") != network("2001:db8::2") || network("2001:db8::1") == network("2001:db8:0:1::1") {
		t.Error("networks have changed their members")
	}
}

func TestWhatIsNoSecretStays(t *testing.T) {
	m := NewMaker(testRules(t), []byte("secret"))
	for key, value := range map[string]string{"method": "GET", "path": "/files/a", "remote_address": "192.0.2.1", rules.TicketKey: "abc", rules.AnchorKey: "2026-03-31"} {
		if got := standInOf(m, key, value); got != value {
			t.Errorf("%s=%s became %s", key, value, got)
		}
	}
}

func TestAValueThatOnlyARunTimeEntryNamesIsFoundOnceItIsExported(t *testing.T) {
	const text = "domain: api\ndescriptors: [{key: api_key, rate_limit: 1/day}]\n"
	inForce, err := testenv.Rules(t, text).With(map[string]rules.Additions{"api": {Blacklist: []rules.Item{{Group: "api_key", Value: "stolen_key"}}}})
	if err != nil {
		t.Fatal(err)
	}
	m := NewMaker(inForce, []byte("secret"))
	standIn := standInOf(m, "api_key", "stolen_key")
	restored := NewRestorer(testenv.Rules(t, text+"blacklist: {api_key: [stolen_key]}")).Restore("api", rules.Entry{Key: "api_key", Value: standIn})
	if strings.Contains(standIn, "stolen") || restored != "stolen_key" || m.Gap() == "" {
		t.Errorf("got %s, restored as %s, with the gap %q", standIn, restored, m.Gap())
	}
}
