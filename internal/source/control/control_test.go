package control

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/internal/text/naming"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

func TestBadEntriesAreRefused(t *testing.T) {
	r := inMemory().replica(t)
	for want, e := range map[string]Entry{
		"no domain":       {Kind: Blacklist, Domain: "other", Key: "k", Value: "v"},
		"64 hex digits":   block("sha256:12"),
		"4096 bytes":      block(strings.Repeat("x", MaxValue+1)),
		"UTF-8":           block("\xff"),
		"no limit named":  {Kind: Override, Domain: "api", Limit: "basik", Multiplier: 2},
		"in the past":     {Kind: Override, Domain: "api", Limit: "basic", Multiplier: 2, Expires: time.Unix(1, 0)},
		"only a grant":    {Kind: Grant, Domain: "api", Limit: "basic", Multiplier: 2},
		"tiers come from": {Kind: Tier, Domain: "api", Key: "user", Tier: "pro", Value: "v"},
		"does not load":   {Kind: Rollback, Files: filesOf("descriptors: 3")},
		"unknown kind":    {Kind: "greylist"},
	} {
		_, err := r.Apply(t.Context(), Change{Add: []Entry{block("fine"), e}})
		if !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "entry 2") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	expect(t, "entries", len(r.Entries()), 0)
}

func blocks(n int, prefix string) (entries []Entry) {
	for i := range n {
		entries = append(entries, block(fmt.Sprint(prefix, i)))
	}
	return entries
}

func TestOneChangeIsBounded(t *testing.T) {
	r := inMemory().replica(t)
	for name, entries := range map[string][]Entry{"too large": blocks(2200, strings.Repeat("x", 4000)), "too many": blocks(maxChangeEntries+1, "k")} {
		_, err := r.Apply(t.Context(), Change{Add: entries})
		expect(t, name, errors.Is(err, ErrFull) && strings.Contains(err.Error(), "in parts"), true)
	}
}

func members(n int, prefix string) (entries []Entry) {
	for i := range n {
		entries = append(entries, Entry{Kind: Tier, Domain: "api", Tier: "pro", Value: fmt.Sprint(prefix, i)})
	}
	return entries
}

func TestAFullStoreSaysSoAndStillTakesBlocks(t *testing.T) {
	r := inMemory().replica(t)
	r.bound = usage{entries: 10, bytes: 1 << 20}
	isRefused := func(entries ...Entry) bool {
		_, err := r.Apply(t.Context(), Change{Add: entries})
		return errors.Is(err, ErrFull)
	}
	first := r.add(members(7, "a")...)[0]
	expect(t, "the problem at 70%", r.Status().NearlyFull, "")
	r.add(members(1, "b")...)
	expect(t, "the problem at 80%", strings.Contains(r.Status().NearlyFull, "tier entries is 80% full (8 of 10 entries"), true)
	r.add(members(2, "c")...)
	expect(t, "one more member is refused", isRefused(members(1, "d")...), true)
	_, err := r.Apply(t.Context(), Change{Add: members(1, "replacing"), Remove: []string{first.ID}})
	r.check(err)

	r.add(Entry{Kind: Rollback, Files: filesOf(baseRules + "# older")})
	r.add(blocks(10, "k")...)
	expect(t, "a block holds", r.blocks("k9"), true)
	expect(t, "a block beyond their own bound is refused", isRefused(block("more")), true)

	r.bound = usage{entries: 100, bytes: 4096}
	expect(t, "too many bytes are refused", isRefused(block(strings.Repeat("x", MaxValue))), true)
}

func TestLookUpsByIDAndByTarget(t *testing.T) {
	r := inMemory().replica(t)
	user := func(value string) Entry { return Entry{Kind: Blacklist, Domain: "api", Key: "user", Value: value} }
	override := Entry{Kind: Override, Domain: "api", Entries: []rules.Entry{{Key: "user", Value: "Ann"}}, Multiplier: 2}
	added := r.add(user("Ann"), user("bob"), user("ANN"), override)
	ids := func(entries ...Entry) (all string) {
		for _, e := range entries {
			all += e.ID + " "
		}
		return all
	}
	expect(t, "any spelling", ids(r.WithTargetOf(user("aNN"))...), ids(added[0], added[2]))
	override.Entries = []rules.Entry{{Key: "user", Value: "ann"}}
	expect(t, "an override", ids(r.WithTargetOf(override)...), ids(added[3]))
	found, _ := r.Entry(added[1].ID)
	expect(t, "by id", found.Value, "bob")

	r.remove(added[0])
	_, present := r.Entry(added[0].ID)
	expect(t, "a removed id", present, false)
	expect(t, "after a removal", ids(r.WithTargetOf(user("ann"))...), ids(added[2]))
	r.SetFiles(parse(strings.Replace(baseRules, "keys: {user: {normalize: lowercase}}", "", 1)))
	expect(t, "once case counts", ids(r.WithTargetOf(user("ann"))...), "")
}

func TestEntriesExpire(t *testing.T) {
	r, brief := inMemory().replica(t).run(time.Hour), block("brief")
	brief.Expires = time.Now().Add(time.Hour)
	r.add(brief, block("lasting"))
	r.ahead.Store(int64(time.Hour))
	testenv.Eventually(t, "the expiry", func() bool { return !r.blocks("brief") })
	expect(t, "the lasting entry", r.blocks("lasting"), true)
}

func TestAnEntryThatStopsFittingIsKeptAndFlagged(t *testing.T) {
	r := inMemory().replica(t)
	r.add(Entry{Kind: Override, Domain: "api", Limit: "basic", Multiplier: 3}, block("k"))
	r.SetFiles(parse(strings.Replace(baseRules, "basic", "renamed", 1)))
	expect(t, "the problem", r.Entries()[0].Problem, `the domain has no limit named "basic"`)
	expect(t, "misfits", r.Status().Misfits, 1)
	expect(t, "the other entry", r.blocks("k"), true)
	r.SetFiles(parse(baseRules))
	expect(t, "misfits once it fits again", r.Status().Misfits, 0)
	expect(t, "capacity", r.capacity("any"), 30)
}

func TestTheAuditLogWritesRatesAndClientsAsTablesDo(t *testing.T) {
	r := inMemory().replica(t)
	r.add(Entry{Kind: Override, Domain: "api", Entries: []rules.Entry{{Key: "api_key", Value: "sk_1"}}, Count: 20, Period: time.Hour})
	detail, _, _ := strings.Cut(must(r.Audit(t.Context(), 0, 1))[0].Details[0], " (")
	expect(t, "the record", detail, "override api_key="+naming.New(r.Secret, r.Files).Value("api", "api_key", "sk_1")+" to 20/hour")
}

func TestMetricsShowTheStoresState(t *testing.T) {
	r := inMemory().replica(t)
	scrape := func() (values []float64) { // entries, the fill of blocks and of the rest, misfits, restores, up, unseen
		registry := prometheus.NewPedanticRegistry()
		registry.MustRegister(r.Metrics()...)
		for _, family := range must(registry.Gather()) {
			for _, m := range family.Metric {
				values = append(values, m.GetGauge().GetValue()+m.GetCounter().GetValue())
			}
		}
		return values
	}
	r.bound.entries = 4
	r.add(block("k"))
	r.noteContact(nil)
	expect(t, "when all is well", fmt.Sprint(scrape()), "[1 0.25 0 0 0 1 0]")
	r.restore(nil)
	r.sync()
	r.SetFiles(parse("{domain: other, descriptors: [{key: k, rate_limit: 1/day}]}"))
	r.noteContact(ErrUnavailable)
	expect(t, "after a loss, a reload and a failure", fmt.Sprint(scrape()), "[1 0.25 0 1 1 0 0]")
}

// Replicas of different releases share a store. A change here needs a new format.
func TestStoredFormats(t *testing.T) {
	const document = `{"format":1,"generation":"2026-01-01T00:00:00Z","revision":7,"secret":"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=",` +
		`"entries":[{"id":"a","created":"2026-01-03T00:00:00Z","kind":"grant","domain":"api","expires":"2026-01-04T00:00:00Z","author":"ann","reason":"why",` +
		`"key":"k","tier":"t","value":"v","entries":[{"Key":"api_key","Value":"x"}],"limit":"l","count":1.5,"period":1000000000,"multiplier":2,"extra":3,` +
		`"files":[{"Path":"a.yaml","Data":"eA=="}],"hash":"h","against":"g"}],"removed":{"b":"2026-01-03T00:00:00Z"},"horizon":"2026-01-02T00:00:00Z"}`
	expect(t, "the document", string(must(json.Marshal(must(decodeDocument([]byte(document)))))), document)
	for _, data := range []string{
		`{"entry":{"id":"a","created":"2026-01-03T00:00:00Z","kind":"blacklist","domain":"api","key":"k","value":"v"},"rank":1767398400000000001}`,
		`{"removal":{"id":"b","at":"2026-01-03T00:00:00Z"}}`,
		`{"head":{"format":2,"generation":"2026-01-01T00:00:00Z","secret":"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=",` +
			`"revision":7,"stamp":"s","horizon":"2026-01-02T00:00:00Z","trimmed":3,"imported":"6-X"}}`,
	} {
		expect(t, "a row", string(must(json.Marshal(must(decodeRow(row{1, []byte(data)})).rowContent))), data)
	}
	const record = `{"format":1,"time":"1970-01-01T00:00:00Z","author":"ann","action":"add","domain":"api","details":["what"],"count":30,"reason":"why",` +
		`"items":[{"domain":"api","client":"k=v","ref":"r","what":"blacklist"}],"nonce":"N","whole_bytes":9}`
	expect(t, "a record", string(must(json.Marshal(rawRecord{text: []byte(record)}.decode()))), record)

	server := testenv.StartRedis(t)
	open := onRedis(t, server.URL, "weir:")
	open.replica(t).sync()
	expect(t, "an idle Weir's keys", server.Do("keys", "*"), "weir:1:c{control}:log")
	server.Do("hset", "weir:1:c{control}:state", "stamp", "s", "document", `{"format":2,"entries":"other"}`)
	expect(t, "a newer document is refused", errors.Is(open.replica(t).Load(t.Context()), ErrNewer), true)
	server.Do("del", "weir:1:c{control}:state")
	server.Do("zadd", "weir:1:c{control}:log", 9, `9 {"head":{"format":3}}`)
	expect(t, "a newer log is refused", errors.Is(open.replica(t).Load(t.Context()), ErrNewer), true)
}
