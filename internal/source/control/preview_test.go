package control

import (
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

func TestAPreviewChangesNothing(t *testing.T) {
	r := inMemory().replica(t)
	stored := r.add(block("pardoned"), block("kept"), Entry{Kind: Tier, Domain: "api", Tier: "gold", Value: "promoted"})
	before, after := r.Preview(Change{
		Add:    []Entry{block("new"), {Kind: Tier, Domain: "api", Tier: "pro", Value: "promoted"}},
		Remove: []string{stored[0].ID, "unknown"},
	})
	expect(t, "before is what is in force", before, r.rules.Load())
	for key, want := range map[string][2]bool{"pardoned": {true, false}, "kept": {true, true}, "new": {false, true}} {
		got := [2]bool{r.blocks(key), match(after, "api_key", key).Listing == rules.Blacklisted}
		expect(t, key+" is blocked, before and after", got, want)
	}
	expect(t, "the capacity before", r.capacity("promoted"), 10)
	expect(t, "the capacity after", match(after, "api_key", "promoted").Limits[0].Limit.Capacity(), 100)
}

func TestNewestFirstGoesOnWhileEntriesChange(t *testing.T) {
	r := inMemory().replica(t)
	added := r.add(members(2*pieceRows+1, "customer")...)
	brief := block("brief")
	brief.Expires = time.Now().Add(time.Hour)
	r.add(brief)
	r.ahead.Store(int64(2 * time.Hour))

	next := len(added) - 1
	for e := range r.NewestFirst {
		expect(t, "the next entry", e.ID, added[next].ID)
		if next--; next%100 == 0 {
			r.remove(*e)
			r.add(block("later"))
		}
	}
	expect(t, "entries left out", next+1, 0)
}
