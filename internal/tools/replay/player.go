package replay

import (
	"context"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/tools/simulation"
	"github.com/weir-ratelimit/weir/internal/traffic/recording"
	"github.com/weir-ratelimit/weir/internal/traffic/standin"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A Player decides recorded calls by one set of rules.
type Player struct {
	engine   *simulation.Simulation
	restorer *standin.Restorer
	tickets  tickets
	decision limiter.Decision
}

// NewPlayer returns a Player, which must be closed.
func NewPlayer(set *rules.Set) *Player {
	return &Player{engine: simulation.New(set, time.Time{}), restorer: standin.NewRestorer(set)}
}

// Close frees the buckets.
func (p *Player) Close() { _ = p.engine.Close() } // a store in memory cannot fail

// Play decides a call at its time. The decision is good until the next call. It is nil
// for the report on a request that these rules refused, since Envoy would not have sent that.
func (p *Player) Play(c *recording.Call) *limiter.Decision {
	req, isSent := p.translate(c)
	if !isSent {
		return nil
	}
	p.engine.Now = c.Time
	p.engine.CheckInto(context.Background(), &req, &p.decision)
	if c.Ticket != "" {
		p.tickets.note(c, &p.decision)
	}
	return &p.decision
}

// translate gives a call this replay's tickets, and the values for its stand-ins. Other players share the call, so it is not changed.
func (p *Player) translate(c *recording.Call) (req limiter.Request, isSent bool) {
	req, isCopy, reported := c.Request, false, ""
	for i, d := range c.Descriptors {
		for j, e := range d.Entries {
			value := p.restorer.Restore(c.Domain, e)
			if e.Key == rules.TicketKey {
				if value, isSent = p.tickets.find(e.Value); !isSent {
					return req, false
				}
				reported = e.Value
			}
			if value == e.Value {
				continue
			}
			if !isCopy {
				req.Descriptors, isCopy = cloneDescriptors(c.Descriptors), true
			}
			req.Descriptors[i].Entries[j].Value = value
		}
	}
	p.tickets.forget(reported)
	if set := p.restorer.Rules(); set != p.engine.Rules() {
		p.engine.SetRules(set)
	}
	return req, true
}

func cloneDescriptors(descriptors []limiter.Descriptor) []limiter.Descriptor {
	clones := slices.Clone(descriptors)
	for i := range clones {
		clones[i].Entries = slices.Clone(clones[i].Entries)
	}
	return clones
}

// tickets maps those of the recording to those of the replay. It keeps
// two generations, so that the tickets whose reports never come are forgotten.
type tickets struct {
	recent, older map[string]replayedTicket
	begun         time.Time // of the recent generation
	longestHold   time.Duration
}

type replayedTicket struct {
	text      string
	isRefused bool
}

func (t *tickets) note(c *recording.Call, d *limiter.Decision) {
	for _, o := range d.Outcomes {
		t.longestHold = max(t.longestHold, o.Limit.MaxHold())
	}
	if t.recent == nil || c.Time.Sub(t.begun) > max(t.longestHold, 10*time.Minute) {
		t.older, t.recent, t.begun = t.recent, map[string]replayedTicket{}, c.Time
	}
	t.recent[c.Ticket] = replayedTicket{d.Hold.Ticket(), !d.Allowed()}
}

// find leaves a ticket as it is if its request came before the recording.
func (t *tickets) find(recorded string) (replayed string, isReported bool) {
	found, ok := t.recent[recorded]
	if !ok {
		found, ok = t.older[recorded]
	}
	switch {
	case found.isRefused:
		t.forget(recorded)
		return "", false
	case !ok || found.text == "":
		return recorded, true
	}
	return found.text, true
}

func (t *tickets) forget(recorded string) {
	delete(t.recent, recorded)
	delete(t.older, recorded)
}
