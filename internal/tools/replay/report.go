package replay

import (
	"cmp"
	"slices"

	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/internal/text/naming"
	"github.com/weir-ratelimit/weir/internal/text/ruletext"
	"github.com/weir-ratelimit/weir/internal/traffic/recording"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A Report is the result of a replay. Its JSON is what `weir replay --json` prints.
type Report struct {
	// These are the first candidate's.
	Allowed int64 `json:"allowed"`
	Refused int64 `json:"refused"`

	Requests   int64             `json:"requests"`
	Reports    int64             `json:"reports"` // calls that tell of a request's end, and are no request
	Clients    int               `json:"clients"`
	CountedBy  []string          `json:"client_keys"`
	Recording  recording.Summary `json:"recording"`
	Candidates []Result          `json:"candidates"`
	Against    *Result           `json:"against,omitempty"`
	Notes      []string          `json:"notes"` // what the replay cannot know

	recordedRefusals int64
	requests         timeline
}

// A Result is what one set of rules did.
type Result struct {
	Rules       string        `json:"rules"`
	Allowed     int64         `json:"allowed"`
	Refused     Affected      `json:"refused"`
	Blacklisted int64         `json:"blacklisted"` // among the refused
	NoLimit     int64         `json:"no_limit"`    // among the allowed, those that no rule covers
	Limits      []LimitResult `json:"limits"`      // those that were met, the one that refused most first

	// These are nil if there is nothing to compare with.
	NewlyRefused *Affected `json:"newly_refused,omitempty"`
	NewlyAllowed *Affected `json:"newly_allowed,omitempty"`

	refusals timeline
}

// A LimitResult is what one limit did. A request that several limits refuse counts for each.
type LimitResult struct {
	Domain   string   `json:"domain"`
	Limit    string   `json:"limit"`
	Rate     string   `json:"rate"`
	Shadow   bool     `json:"shadow,omitempty"` // its refusals did not happen
	Position string   `json:"position,omitempty"`
	Requests int64    `json:"requests"`
	Clients  int      `json:"clients"`
	Refused  Affected `json:"refused"`
	Peaks    Spread   `json:"peaks"` // of its buckets, in one of its periods

	// Hurt counts the report's own clients that it refused. Those may be many more: all the keys behind one address.
	Hurt int `json:"-"`

	limit *rules.Limit
	peaks []int64 // in rising order
}

// Affected says to how many requests and clients something happened, and to which clients most.
type Affected struct {
	Requests int64    `json:"requests"`
	Clients  int      `json:"clients"`
	Most     []Client `json:"most"`
}

// A Client is one that was affected.
type Client struct {
	Name     string `json:"client"`
	Requests int64  `json:"requests"`
	Of       int64  `json:"of"`   // all its requests
	Line     int    `json:"line"` // of the first that was affected, where its values stand whole
}

func (r *run) report(summary recording.Summary) *Report {
	report := &Report{
		Requests: summary.Calls - r.reports, Reports: r.reports, Clients: len(r.clients), CountedBy: r.countedBy, Recording: summary,
		recordedRefusals: r.recordedRefusals, requests: r.requests, Notes: r.notes(summary),
	}
	name := r.namer(summary.Status != nil && summary.Status.Pseudonyms)
	// A recording that was made from a log has no verdicts to compare with.
	hasBaseline := r.baseline != nil || summary.Status != nil || r.recordedRefusals > 0
	for _, t := range r.trials {
		result := r.result(t, name)
		if hasBaseline {
			result.NewlyRefused, result.NewlyAllowed = new(t.newlyRefused.affected(r.clients, name)), new(t.newlyAllowed.affected(r.clients, name))
		}
		report.Candidates = append(report.Candidates, result)
	}
	if r.baseline != nil {
		report.Against = new(r.result(r.baseline, name))
	}
	report.Allowed, report.Refused = report.Candidates[0].Allowed, report.Candidates[0].Refused.Requests
	return report
}

func (r *run) result(t *trial, name func(*victim) string) Result {
	result := Result{
		Rules: t.Name, Allowed: t.allowed, Refused: t.refused.affected(r.clients, name),
		Blacklisted: t.blacklisted, NoLimit: t.noLimit + t.noDomain, Limits: []LimitResult{}, refusals: t.refusals,
	}
	for _, tally := range t.limits {
		result.Limits = append(result.Limits, tally.result(name))
	}
	slices.SortFunc(result.Limits, func(a, b LimitResult) int {
		return cmp.Or(cmp.Compare(b.Refused.Requests, a.Refused.Requests), cmp.Compare(b.Requests, a.Requests),
			cmp.Compare(a.Position, b.Position), cmp.Compare(a.Limit, b.Limit))
	})
	return result
}

func (l *limitTally) result(name func(*victim) string) LimitResult {
	result := LimitResult{
		Domain: l.domain, Limit: l.limit.Label, Rate: ruletext.Rate(l.limit), Shadow: l.limit.Shadow,
		Requests: l.requests, Clients: len(l.clients), Refused: l.refused.affected(l.clients, name), Hurt: len(l.hurt), limit: l.limit,
	}
	if l.limit.Node() != nil {
		result.Position = l.limit.Position.String()
	}
	for _, p := range l.peaks {
		result.peaks = append(result.peaks, p.Most)
	}
	slices.Sort(result.peaks)
	result.Peaks = SpreadOf(result.peaks)
	return result
}

// namer masks a value if any of the rules would. Stand-ins need no mask.
func (r *run) namer(hasStandIns bool) func(*victim) string {
	const longestName = 200
	return func(v *victim) string {
		if len(v.entries) == 0 {
			return "(requests that name no client)"
		}
		shown := slices.Clone(v.entries)
		for i, e := range shown {
			if !r.Reveal && !hasStandIns {
				shown[i].Value = naming.VisiblePart(r.keyOptions(v.domain, e.Key), e.Key, e.Value)
			}
		}
		return mask.Short(descriptor.Format(shown), longestName)
	}
}

func (r *run) keyOptions(domain, key string) (options rules.KeyOptions) {
	for _, t := range r.allTrials() {
		if d := t.Rules.Domain(domain); d != nil {
			options.Secret, options.NotSecret = options.Secret || d.Keys[key].Secret, options.NotSecret || d.Keys[key].NotSecret
		}
	}
	return options
}
