// Package replay runs a recording through the engine, and says whom each set of rules would refuse.
//
// A Player decides the calls (player.go). A trial counts what one set of rules does with them (trial.go), and
// the Report (report.go) is what is left of that at the end. Its tables (tables.go) are shown in three ways.
package replay

import (
	"io"
	"slices"

	"github.com/weir-ratelimit/weir/internal/envoy"
	"github.com/weir-ratelimit/weir/internal/traffic/recording"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A Candidate is a set of rules, under the name by which the user knows it.
type Candidate struct {
	Name  string
	Rules *rules.Set
}

// Options say what to compare.
type Options struct {
	Candidates []Candidate
	// Against is what the candidates are compared with. If nil, that is the verdicts in the recording.
	Against *Candidate
	Dialect *envoy.Dialect // nil for `weir serve`
	Reveal  bool           // clients' values are not masked

	ClientKeys recording.ClientKeys
}

// A run is the state of one replay.
type run struct {
	Options
	trials   []*trial // one for each candidate
	baseline *trial   // nil without Against
	clients  map[clientID]int64
	requests timeline
	client   client

	reports, recordedRefusals int64
	countedBy                 []string // the first few keys that have named clients
}

// Run reads the recording once. Its memory grows with the clients, and not with the calls.
func Run(r io.Reader, o Options) (*Report, error) {
	state := &run{Options: o, clients: map[clientID]int64{}, client: client{keys: o.ClientKeys}}
	for _, c := range o.Candidates {
		state.trials = append(state.trials, newTrial(c, o))
	}
	if o.Against != nil {
		state.baseline = newTrial(*o.Against, o)
	}
	defer func() {
		for _, t := range state.allTrials() {
			t.player.Close()
		}
	}()
	summary, err := recording.Read(r, state.play)
	if err != nil {
		return nil, err
	}
	return state.report(summary), nil
}

func (r *run) allTrials() []*trial {
	if r.baseline == nil {
		return r.trials
	}
	return append([]*trial{r.baseline}, r.trials...)
}

func (r *run) noteClientKeys() {
	const mostKeys = 5
	for _, e := range r.client.entries {
		if len(r.countedBy) < mostKeys && !slices.Contains(r.countedBy, e.Key) {
			r.countedBy = append(r.countedBy, e.Key)
		}
	}
}

func (r *run) play(c *recording.Call) {
	if recording.IsReport(&c.Request) {
		r.reports++
		for _, t := range r.allTrials() {
			t.playReport(c)
		}
		return
	}
	r.client.set(c.Domain, r.ClientKeys.BestDescriptor(&c.Request))
	r.clients[r.client.id]++
	r.requests.add(c.Time, 1)
	r.noteClientKeys()
	if c.Refused {
		r.recordedRefusals++
	}
	wasRefused := c.Refused
	if r.baseline != nil {
		wasRefused = r.baseline.play(c, &r.client)
	}
	for _, t := range r.trials {
		switch isRefused := t.play(c, &r.client); {
		case isRefused && !wasRefused:
			t.newlyRefused.add(&r.client, c.Line)
		case wasRefused && !isRefused:
			t.newlyAllowed.add(&r.client, c.Line)
		}
	}
}
