// Package suggest proposes limits that fit the clients of a recording.
//
// It reads the recording several times. The first reading finds the shapes of descriptor and the keys that
// name clients (survey.go), which give a tree of rules without numbers (tree.go). The engine then sorts the
// calls into that tree's buckets, whose peaks give each limit its rate and burst (measure.go, choose.go).
// A replay checks the result, which is loosened until few enough clients are refused (spare.go), and write.go prints it with its evidence.
package suggest

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/tools/replay"
	"github.com/weir-ratelimit/weir/internal/traffic/recording"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// Below these, a limit would say more about chance than about the clients.
const (
	leastClients  = 20
	leastRequests = 200
	leastSpan     = 30 * time.Second
)

// ErrTooLittle says that the recording gives no ground for any limit.
var ErrTooLittle = errors.New("there is too little traffic to suggest a limit")

// Options say what to suggest.
type Options struct {
	// Open starts a reading of the recording, and says what that is for.
	Open          func(purpose string) (io.Reader, error)
	RefuseClients float64 // the largest share of clients that may be refused, from 0 to 1
	Shadow        bool
	// ClientKeys say whose share that is. By default it is that of the clients whom the limits are for.
	ClientKeys recording.ClientKeys
}

// A Proposal is a rule file, and what its user should hear at once.
type Proposal struct {
	Text     []byte
	Warnings []string
}

// A job is the state of one suggestion.
type job struct {
	Options
	summary recording.Summary
	domains []*domainTree
	limits  []*limit
	check   *replay.Report // of the last choice of numbers
}

// Rules returns a proposal that a replay has shown to refuse no more clients than allowed.
func Rules(o Options) (*Proposal, error) {
	j := &job{Options: o}
	if err := j.plan(); err != nil {
		return nil, err
	}
	if err := j.measurePeaks(); err != nil {
		return nil, err
	}
	for _, l := range j.limits {
		l.startSparing(j.budget(len(l.demands)))
	}
	for tries, canLoosen := 1, true; canLoosen; tries++ {
		if err := j.try(); err != nil {
			return nil, err
		}
		if j.check.Candidates[0].Refused.Clients <= j.budget(j.check.Clients) {
			return &Proposal{Text: j.write(final), Warnings: j.warnings()}, nil
		}
		canLoosen = j.loosen(tries)
	}
	return nil, fmt.Errorf("even limits that fit every client leave %d refused, by the requests' own `limit` overrides or their costs; raise --refuse-clients",
		j.check.Candidates[0].Refused.Clients)
}

func (j *job) plan() error {
	s := newSurvey()
	if err := j.read("finding the clients", s.add); err != nil {
		return err
	}
	j.domains, j.limits = s.trees()
	switch {
	case j.summary.Span() < leastSpan:
		return fmt.Errorf("%w: the calls span %v; record for %v at the least, and better for ten minutes of a busy time", ErrTooLittle, j.summary.RoundedSpan(), leastSpan)
	case len(j.limits) == 0:
		var reasons []string
		for _, d := range j.domains {
			reasons = append(reasons, d.omitted...)
		}
		return fmt.Errorf("%w; record for longer, or with a larger sample\n  %s", ErrTooLittle, strings.Join(reasons[:min(len(reasons), mostOmissions)], "\n  "))
	}
	return nil
}

// read passes on each call that is a request.
func (j *job) read(purpose string, visit func(*recording.Call)) error {
	r, err := j.Open(purpose)
	if err != nil {
		return err
	}
	j.summary, err = recording.Read(r, func(c *recording.Call) {
		if !recording.IsReport(&c.Request) {
			visit(c)
		}
	})
	return err
}

// budget is how many of so many clients may be refused.
func (j *job) budget(clients int) int { return int(j.RefuseClients*float64(clients) + 1e-9) }

// try chooses numbers that leave out each limit's busiest buckets, as many as it spares, and replays them.
func (j *job) try() error {
	for _, l := range j.limits {
		l.chooseRate(j.window())
	}
	if err := j.measureBursts(); err != nil {
		return err
	}
	for _, l := range j.limits {
		l.chooseBurst()
	}
	for _, l := range j.limits {
		l.matchSiblings()
	}
	set, err := j.parse(enforced)
	if err != nil {
		return err
	}
	r, err := j.Open("checking by replay")
	if err != nil {
		return err
	}
	if j.check, err = replay.Run(r, replay.Options{Candidates: []replay.Candidate{{Name: "these rules", Rules: set}}, ClientKeys: j.clientKeys()}); err != nil {
		return err
	}
	if len(j.check.CountedBy) == 0 {
		return errors.New("no request has a key that --client-key names")
	}
	for _, l := range j.limits {
		l.noteResult(j.check.Candidates[0].Limits)
	}
	return nil
}

func (j *job) clientKeys() (names recording.ClientKeys) {
	if len(j.ClientKeys) > 0 {
		return j.ClientKeys
	}
	for _, d := range j.domains {
		for _, k := range d.keys {
			if k.namesClients() {
				names = append(names, k.name)
			}
		}
	}
	return names
}

func (j *job) parse(s stage) (*rules.Set, error) {
	set, err := rules.Parse([]rules.File{{Path: "suggested.yaml", Data: j.write(s)}}, rules.Options{})
	if err != nil {
		return nil, fmt.Errorf("the recording's keys give rules that do not load: %w", err)
	}
	return set, nil
}
