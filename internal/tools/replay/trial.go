package replay

import (
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/envoy"
	"github.com/weir-ratelimit/weir/internal/traffic/recording"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// A trial counts what one candidate does with the calls.
type trial struct {
	Candidate
	player  *Player
	dialect *envoy.Dialect
	limits  map[limitID]*limitTally
	client  client // of one limit

	allowed, noLimit, noDomain, blacklisted int64
	unreportedHolds                         int64 // of requests for which the recording has no ticket
	refused, newlyRefused, newlyAllowed     victims
	refusals                                timeline
}

// A limitID is the same for a limit and for its copies under an override.
type limitID struct {
	node      *rules.Node
	line, col int
}

type limitTally struct {
	domain   string
	limit    *rules.Limit
	requests int64
	clients  map[clientID]int64
	refused  victims
	hurt     map[clientID]bool
	peaks    map[store.Key]Peak
}

func newTrial(c Candidate, o Options) *trial {
	return &trial{Candidate: c, player: NewPlayer(c.Rules), dialect: o.Dialect, client: client{keys: o.ClientKeys}, limits: map[limitID]*limitTally{}}
}

func (t *trial) play(c *recording.Call, who *client) (isRefused bool) {
	d := t.player.Play(c)
	if d == nil { // it mixed a request with a report that these rules would not have caused
		t.allowed++
		return false
	}
	for i := range d.Outcomes {
		if o := &d.Outcomes[i]; !IsRepeat(d, i) && !d.Statuses[o.Descriptor].Report {
			t.countOutcome(c, o, who)
		}
	}
	switch {
	case d.Domain == nil:
		t.noDomain++
	case d.Reason == limiter.NoLimit && len(d.Outcomes) == 0 && !slices.ContainsFunc(d.Statuses, isUnlimited):
		t.noLimit++
	case d.Reason == limiter.Blacklisted:
		t.blacklisted++
	case d.Hold != nil && c.Ticket == "":
		t.unreportedHolds++
	}
	if isRefused = envoy.Refuses(t.dialect, d); isRefused {
		t.refused.add(who, c.Line)
		t.refusals.add(c.Time, 1)
	} else {
		t.allowed++
		t.refusals.add(c.Time, 0)
	}
	return isRefused
}

func isUnlimited(s limiter.Status) bool { return s.Unlimited }

// IsRepeat reports whether an earlier outcome of the decision has the same bucket, which the engine charges only once.
func IsRepeat(d *limiter.Decision, index int) bool {
	for i := range index {
		if d.Outcomes[i].Key == d.Outcomes[index].Key {
			return true
		}
	}
	return false
}

// playReport counts no request, but what a report says was used belongs to its bucket's peak.
func (t *trial) playReport(c *recording.Call) {
	d := t.player.Play(c)
	if d == nil {
		return
	}
	for i := range d.Outcomes {
		if o := &d.Outcomes[i]; !IsRepeat(d, i) && o.Limit.Algorithm != bucket.Concurrent {
			t.tallyOf(c, o.Limit).notePeak(c.Time, o)
		}
	}
}

// countOutcome blames a client of the limit's own entries. A limit that all share has none, and blames the request's.
func (t *trial) countOutcome(c *recording.Call, o *limiter.Outcome, who *client) {
	tally := t.tallyOf(c, o.Limit)
	if o.Exceeded {
		tally.hurt[who.id] = true
	}
	entries := c.Descriptors[o.Descriptor].Entries
	if own := entries[:min(o.Depth, len(entries))]; !slices.Equal(own, who.entries) { // most often they are the request's client
		if t.client.set(c.Domain, own); len(t.client.entries) > 0 {
			who = &t.client
		}
	}
	tally.requests++
	tally.clients[who.id]++
	tally.notePeak(c.Time, o)
	if o.Exceeded {
		tally.refused.add(who, c.Line)
	}
}

func (t *trial) tallyOf(c *recording.Call, l *rules.Limit) *limitTally {
	id := limitID{l.Node(), l.Position.Line, l.Position.Col}
	tally := t.limits[id]
	if tally == nil {
		tally = &limitTally{domain: c.Domain, limit: asWritten(l), clients: map[clientID]int64{}, hurt: map[clientID]bool{}, peaks: map[store.Key]Peak{}}
		t.limits[id] = tally
	}
	return tally
}

// asWritten returns the file's own limit, for one whose rate a request may have overridden.
func asWritten(l *rules.Limit) *rules.Limit {
	if l.Node() != nil {
		for _, written := range l.Node().Limits {
			if written.Position == l.Position {
				return written
			}
		}
	}
	return l
}

func (l *limitTally) notePeak(at time.Time, o *limiter.Outcome) {
	peak := l.peaks[o.Key]
	switch {
	case l.limit.Algorithm != bucket.Concurrent:
		peak.Add(at.UnixNano()/int64(l.limit.Period), o.Cost)
	case o.Exceeded:
		peak.Most = max(peak.Most, o.Spent+o.Cost)
	default:
		peak.Most = max(peak.Most, o.Spent)
	}
	l.peaks[o.Key] = peak
}
