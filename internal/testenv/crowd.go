package testenv

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// A Crowd is seeded traffic of ordinary clients and scrapers.
type Crowd struct {
	Seed               uint64
	Ordinary, Scrapers int
	Length             time.Duration
	// Entries gives a call's one descriptor as key, value, key, value. The default is api_key and endpoint.
	// Scrapers have the numbers below 0.
	Entries func(client int, dice *rand.Rand) []string
	// Pace multiplies an ordinary client's traffic. The default is 1.
	Pace func(client int) float64
}

// CrowdKey is a client's API key.
func CrowdKey(client int) string {
	if client < 0 {
		return fmt.Sprintf("sk_scraper_%016x", uint64(client)*0x9e3779b97f4a7c15)
	}
	return fmt.Sprintf("sk_live_%016x", uint64(client+1)*0x9e3779b97f4a7c15)
}

// Recording returns the calls as JSON Lines. Ordinary clients differ tenfold, and send in
// bursts, as a page does that loads its parts. A scraper sends ten calls a second.
func (c Crowd) Recording() string {
	type call struct {
		at     float64
		client int
	}
	dice := rand.New(rand.NewPCG(c.Seed, 0))
	var calls []call
	for client := -c.Scrapers; client < c.Ordinary; client++ {
		pause, burst := 60*math.Exp(0.5*dice.NormFloat64()), 8
		if client < 0 {
			pause, burst = 0.1, 1
		} else if c.Pace != nil {
			pause /= c.Pace(client)
		}
		for at := dice.Float64() * min(pause, c.Length.Seconds()/2); at < c.Length.Seconds(); at += pause * dice.ExpFloat64() {
			for i := range 1 + dice.IntN(burst) {
				calls = append(calls, call{min(at+0.05*float64(i), c.Length.Seconds()), client})
			}
		}
	}
	slices.SortStableFunc(calls, func(a, b call) int { return cmp.Compare(a.at, b.at) })
	var text strings.Builder
	for _, one := range calls {
		entries := []string{"api_key", CrowdKey(one.client), "endpoint", fmt.Sprint("/items/", dice.IntN(1000))}
		if c.Entries != nil {
			entries = c.Entries(one.client, dice)
		}
		text.WriteString(RecordedCall(time.Duration(one.at*1e3)*time.Millisecond, "", entries...))
	}
	return text.String()
}

// RecordedCall is a line of a recording, so long after 09:00 on 2026-03-10, for the domain api.
// more is further JSON fields, each after a comma.
func RecordedCall(after time.Duration, more string, entries ...string) string {
	var pairs []string
	for pair := range slices.Chunk(entries, 2) {
		pairs = append(pairs, fmt.Sprintf(`{"key":%q,"value":%q}`, pair[0], pair[1]))
	}
	at := time.Date(2026, 3, 10, 9, 0, 0, 0, time.UTC).Add(after)
	return fmt.Sprintf(`{"time":%q,"domain":"api","descriptors":[{"entries":[%s]}]%s}`+"\n", at.Format(time.RFC3339Nano), strings.Join(pairs, ","), more)
}
