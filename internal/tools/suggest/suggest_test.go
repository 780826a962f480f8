package suggest

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/internal/tools/lint"
	"github.com/weir-ratelimit/weir/internal/tools/replay"
	"github.com/weir-ratelimit/weir/internal/traffic/recording"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

func propose(text string, o Options) (*Proposal, error) {
	o.Open = func(string) (io.Reader, error) { return strings.NewReader(text), nil }
	return Rules(o)
}

// suggested also holds the proposal to `weir check --strict`, and to showing no key.
func suggested(t *testing.T, text string, o Options) (*Proposal, *rules.Set) {
	t.Helper()
	p, err := propose(text, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("\n%s", p.Text)
	set := testenv.Rules(t, string(p.Text))
	if warnings := lint.Rules(set); len(warnings) > 0 || strings.Contains(string(p.Text), "sk_") {
		t.Errorf("the file shows a key, or has the warnings %v", warnings)
	}
	return p, set
}

// refusedShares returns the shares of the scrapers' and of the others' calls that the rules refuse.
func refusedShares(t *testing.T, text string, set *rules.Set) (scrapers, others float64) {
	t.Helper()
	player := replay.NewPlayer(set)
	defer player.Close()
	sent, refused := map[bool]float64{}, map[bool]float64{}
	if _, err := recording.Read(strings.NewReader(text), func(c *recording.Call) {
		isScraper := strings.Contains(fmt.Sprint(c.Descriptors), "scraper")
		if sent[isScraper]++; !player.Play(c).Allowed() {
			refused[isScraper]++
		}
	}); err != nil {
		t.Fatal(err)
	}
	t.Logf("refused %v of %v", refused, sent)
	return refused[true] / sent[true], refused[false] / sent[false]
}

func expectScrapersStopped(t *testing.T, text string, set *rules.Set) {
	t.Helper()
	if scrapers, others := refusedShares(t, text, set); scrapers < 0.8 || others > 0.002 {
		t.Errorf("refused %.3f of the scrapers' calls and %.4f of the others'", scrapers, others)
	}
}

func TestScrapersAreRefusedAndOthersAreNot(t *testing.T) {
	crowd := testenv.Crowd{Seed: 1, Ordinary: 500, Scrapers: 2, Length: 3 * time.Minute}
	today := crowd.Recording()
	_, set := suggested(t, today, Options{RefuseClients: 0.01})
	expectScrapersStopped(t, today, set)
	crowd.Seed++
	expectScrapersStopped(t, crowd.Recording(), set)
}

func TestTiersGetALimitEachAndOtherKeysNone(t *testing.T) {
	tierOf := func(client int) string {
		switch {
		case client == 0:
			return "enterprise"
		case client%4 == -1, client%4 == 1:
			return "pro"
		}
		return "free"
	}
	text := testenv.Crowd{
		Ordinary: 200, Scrapers: 2, Length: 3 * time.Minute,
		Pace: func(client int) float64 {
			return map[string]float64{"free": 0.5, "pro": 2, "enterprise": 1}[tierOf(client)]
		},
		Entries: func(client int, dice *rand.Rand) []string {
			return []string{"nonce", fmt.Sprint(dice.Uint64()), "method", []string{"GET", "POST"}[dice.IntN(2)], "path", fmt.Sprint("/", dice.IntN(50)),
				"tier", tierOf(client), "device", testenv.CrowdKey(client)}
		},
	}.Recording()
	_, set := suggested(t, text, Options{RefuseClients: 0.01})
	expectScrapersStopped(t, text, set)
	rateOf := func(tier string) float64 {
		var m rules.Match
		set.Domain("api").Match([]rules.Entry{{Key: "nonce"}, {Key: "method"}, {Key: "path"}, {Key: "tier", Value: tier}, {Key: "device"}}, &m)
		return m.Limits[0].Limit.Count / m.Limits[0].Limit.Period.Minutes()
	}
	if free, pro := rateOf("free"), rateOf("pro"); free >= pro || rateOf("enterprise") != pro || rateOf("unseen") != pro {
		t.Errorf("free has %v a minute, pro %v, enterprise %v and an unseen tier %v", free, pro, rateOf("enterprise"), rateOf("unseen"))
	}
}

func TestMoreAbusersThanMayBeRefusedAreNamed(t *testing.T) {
	text := testenv.Crowd{Ordinary: 60, Scrapers: 2, Length: 2 * time.Minute}.Recording()
	p, set := suggested(t, text, Options{RefuseClients: 0.01})
	if scrapers, others := refusedShares(t, text, set); scrapers+others > 0 || len(p.Warnings) != 1 || !strings.Contains(p.Warnings[0], "--refuse-clients 4%") {
		t.Errorf("refused %v and %v, with the warnings %q", scrapers, others, p.Warnings)
	}
	_, set = suggested(t, text, Options{RefuseClients: 0.04})
	expectScrapersStopped(t, text, set)
	_, set = suggested(t, text, Options{RefuseClients: 0.04, Shadow: true})
	if scrapers, _ := refusedShares(t, text, set); scrapers > 0 {
		t.Error("a shadow limit refuses")
	}
}

func TestASharedAddressLoosensOnlyItsOwnLimit(t *testing.T) {
	text := testenv.Crowd{Ordinary: 300, Scrapers: 1, Length: 2 * time.Minute, Entries: func(client int, _ *rand.Rand) []string {
		address := fmt.Sprintf("2001:db8:%x::1", max(client+2, 0))
		if client >= 100 {
			address = "192.0.2.1"
		}
		return []string{"api_key", testenv.CrowdKey(client), "remote_address", address}
	}}.Recording()
	text = strings.ReplaceAll(text, `,{"key":"remote_address"`, `]},{"entries":[{"key":"remote_address"`)
	p, set := suggested(t, text, Options{RefuseClients: 0.02})
	expectScrapersStopped(t, text, set)
	if len(p.Warnings) != 1 || !strings.Contains(p.Warnings[0], "--client-key remote_address") {
		t.Errorf("got the warnings %q", p.Warnings)
	}
	if p, _ := suggested(t, text, Options{RefuseClients: 0.02, ClientKeys: []string{"remote_address"}}); len(p.Warnings) > 0 {
		t.Errorf("got the warnings %q", p.Warnings)
	}
}

func TestOneOutlierAmongAFew(t *testing.T) {
	if got := countOutliers([]int64{20, 20, 22, 25, 9000}); got != 1 {
		t.Errorf("got %d", got)
	}
}

func TestOddKeysAndSeveralDomainsLoad(t *testing.T) {
	text := testenv.Crowd{Ordinary: 60, Length: 2 * time.Minute, Entries: func(client int, _ *rand.Rand) []string {
		return []string{"plan", []string{"null", "007", "no"}[client%3], "a: \"b\"\n#", fmt.Sprintf("2001:db8:%x::1", client)}
	}}.Recording()
	_, set := suggested(t, text+strings.ReplaceAll(text, `"api"`, `"true"`), Options{})
	if len(set.Domains()) != 2 || set.Domain("true").Keys["a: \"b\"\n#"].IPv6Prefix != 64 {
		t.Errorf("got %v", set.Domains())
	}
}

func TestTooLittleTraffic(t *testing.T) {
	for want, crowd := range map[string]testenv.Crowd{
		"the calls span":        {Ordinary: 500, Length: 10 * time.Second},
		"fewer than 20 clients": {Ordinary: 5, Scrapers: 1, Length: time.Minute},
		"fewer than 200":        {Ordinary: 22, Length: 40 * time.Second},
		"no key names clients":  {Ordinary: 100, Length: time.Minute, Entries: func(int, *rand.Rand) []string { return []string{"generic_key", "all"} }},
		"hardly any value":      {Ordinary: 100, Length: time.Minute, Entries: func(_ int, d *rand.Rand) []string { return []string{"user", fmt.Sprint(d.Uint64())} }},
	} {
		if _, err := propose(crowd.Recording(), Options{}); !errors.Is(err, ErrTooLittle) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
