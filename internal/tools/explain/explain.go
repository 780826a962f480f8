// Package explain says what the rules do with a request, and why.
//
// It asks the real matcher and limiter, and spends nothing. An Explanation
// repeats the request's own values, but of the rules it shows only positions
// and masked paths, so it reveals no other client.
package explain

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir-ratelimit/weir/internal/envoy"
	"github.com/weir-ratelimit/weir/internal/text/address"
	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/text/ruletext"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store/memory"
)

// An Explanation is what a request meets when every bucket is full.
type Explanation struct {
	Domain      string       `json:"domain"`
	Matching    string       `json:"matching,omitempty"` // empty for an unknown domain
	Headers     string       `json:"headers,omitempty"`  // the style, unless it is the default
	Body        string       `json:"body,omitempty"`     // likewise
	Matched     bool         `json:"matched"`            // a list decides, or every descriptor meets a rule
	Allowed     bool         `json:"allowed"`
	ShadowMode  bool         `json:"shadow_mode,omitempty"` // the server allows every request
	Reason      string       `json:"reason"`
	Holds       bool         `json:"holds,omitempty"` // it keeps a slot or an estimate until its report
	Why         string       `json:"why,omitempty"`   // for an unknown domain
	Descriptors []Descriptor `json:"descriptors"`
}

// A Descriptor is what one descriptor of the request meets.
type Descriptor struct {
	Sent    string   `json:"sent"`
	Seen    string   `json:"seen"`             // after `keys` and `tiers`
	Report  bool     `json:"report,omitempty"` // it has the entry weir.ticket, and Limits are those that it touches
	List    *Rule    `json:"list,omitempty"`
	Tier    *Rule    `json:"tier,omitempty"` // the default tier has no position
	Nodes   []Node   `json:"nodes"`
	Limits  []Limit  `json:"limits"`
	Cost    int64    `json:"cost"` // what the rules multiply the request's cost by
	Matched bool     `json:"matched"`
	Why     string   `json:"why,omitempty"` // no limit applies
	Nearest *Rule    `json:"nearest,omitempty"`
	Hints   []string `json:"hints,omitempty"` // about values that should be addresses, and the anchor

	NotInBucket []string `json:"not_in_bucket,omitempty"` // the keys of its entries that choose rules, but name no bucket
}

// A Rule is a place in the rules.
type Rule struct {
	Name     string `json:"name"`
	Position string `json:"position,omitempty"`
}

// A Node accepted its entry.
type Node struct {
	Rule
	Depth   int    `json:"depth"`
	Outcome string `json:"outcome"`
}

// A Limit applies to the descriptor.
type Limit struct {
	Rule
	Count          float64 `json:"count"`
	PeriodSeconds  float64 `json:"period_seconds"` // 0 for a concurrent limit
	Capacity       int64   `json:"capacity"`
	Algorithm      string  `json:"algorithm"`
	Shadow         bool    `json:"shadow"`
	ChargeAlways   bool    `json:"charge_always"`
	Settled        bool    `json:"settled,omitempty"`
	MaxHoldSeconds float64 `json:"max_hold_seconds,omitempty"`
	Strict         bool    `json:"strict"`
	Global         bool    `json:"global"`
	OnFailure      string  `json:"on_failure"`
	Penalty        string  `json:"penalty,omitempty"`
	WarnAt         float64 `json:"warn_at,omitempty"` // a percentage
	Unadvertised   bool    `json:"unadvertised,omitempty"`
	Window         *Window `json:"window,omitempty"` // under `align: anchor`
}

// An Explainer has the settings of explanations. The zero Explainer is for someone who can read the rule files.
type Explainer struct {
	Dialect *envoy.Dialect // in which the server answers; may be nil
	// Mask is for a reader who may not see the rules' values. It writes them in the nodes' names.
	Mask func(key, value string) string
	Now  time.Time // at which anchored windows are shown; zero means the present
}

// Request explains req by the rules.
func (x Explainer) Request(ctx context.Context, set *rules.Set, req limiter.Request) *Explanation {
	if x.Now.IsZero() {
		x.Now = time.Now()
	}
	l := limiter.New(memory.New(memory.Options{}))
	defer l.Close()
	l.SetRules(set)
	d := l.Check(ctx, withFullReports(ctx, l, req))
	e := &Explanation{Domain: req.Domain, Allowed: !envoy.Refuses(x.Dialect, &d), Reason: d.Reason.String(), Descriptors: []Descriptor{}}
	e.ShadowMode = x.Dialect != nil && x.Dialect.Shadow
	e.Holds = d.Hold != nil
	if d.Report {
		e.Reason = reportReason
	}
	if d.Domain == nil {
		e.Why = whyUnknown(set, req.Domain)
		return e
	}
	e.Matching, e.Matched = "exact", true
	if d.Domain.Hierarchical {
		e.Matching = "hierarchical"
	}
	if d.Domain.Headers != ruletext.DefaultHeaders(d.Domain) {
		e.Headers = d.Domain.Headers.String()
	}
	if d.Domain.Body != rules.JSONBody {
		e.Body = d.Domain.Body.String()
	}
	for i, sent := range req.Descriptors {
		e.Descriptors = append(e.Descriptors, x.describe(&d, i, sent))
		e.Matched = e.Matched && e.Descriptors[i].Matched
	}
	return e
}

func (x Explainer) describe(d *limiter.Decision, index int, sent limiter.Descriptor) Descriptor {
	t := d.Domain.Trace(sent.Entries)
	out := Descriptor{
		Sent: descriptor.Format(sent.Entries), Seen: descriptor.Format(t.Entries),
		Nodes: []Node{}, Limits: []Limit{}, Cost: t.Cost, Matched: !d.Statuses[index].Unmatched, Report: d.Statuses[index].Report,
	}
	for _, e := range sent.Entries {
		if d.Domain.LacksAddress(e) {
			out.Hints = append(out.Hints, fmt.Sprintf("the value of %s is not an address, so ranges and prefixes miss it; %s", descriptor.Quote(e.Key), address.Hint))
		}
	}
	if t.Tier != "" {
		out.Tier = &Rule{Name: t.Tier}
	}
	if t.Member != nil {
		out.Tier.Position = placeOf(t.Member)
	}
	var applied []*rules.Limit
	for _, o := range d.Outcomes {
		if o.Descriptor == index {
			applied, out.Limits = append(applied, o.Limit), append(out.Limits, x.limitOf(o.Limit))
		}
	}
	out.Hints = append(out.Hints, anchorHints(sent.Entries, applied)...)
	for _, e := range t.Entries {
		if len(applied) > 0 && d.Domain.Keys[e.Key].NotInBucket {
			out.NotInBucket = append(out.NotInBucket, e.Key)
		}
	}
	listed := !out.Report && (d.Reason == limiter.Whitelisted || d.Reason == limiter.Blacklisted)
	if !listed {
		for _, step := range t.Steps {
			out.Nodes = append(out.Nodes, Node{x.ruleOf(step.Node, t.Entries), step.Depth, outcome(d.Domain, t, step, applied, out.Report)})
		}
	}
	switch {
	case t.Listed != nil && !out.Report:
		out.List = &Rule{"whitelist", placeOf(t.Listed)}
		if t.Listing == rules.Blacklisted {
			out.List.Name = "blacklist"
		}
		out.Why = fmt.Sprintf("%s is on the %s, and lists decide the whole request", descriptor.Quote(t.Listed.Group), out.List.Name)
	case listed:
		out.Why = "another descriptor is on a list, and lists decide the whole request"
	case !out.Matched:
		out.Why, out.Nearest = x.whyUnmatched(d.Domain, t)
	case d.Statuses[index].Unlimited:
		out.Why = "it meets `unlimited: true`"
	case len(applied) == 0 && out.Report:
		out.Why = "a report touches only limits with `concurrent`, `charge: settled` or `charge: always`"
	case len(applied) == 0:
		out.Why = "another rule `replaces` every limit that it meets"
	}
	return out
}

func placeOf(item *rules.Item) string {
	if item.Position.Line == 0 {
		return "added at run time"
	}
	return item.Position.String()
}

func (x Explainer) ruleOf(n *rules.Node, entries []rules.Entry) Rule {
	return Rule{x.nameOf(n, entries), n.Position.String()}
}

// nameOf writes the way to a node. Of a node's many values, those among the entries come first.
func (x Explainer) nameOf(n *rules.Node, entries []rules.Entry) string {
	if x.Mask == nil {
		return n.Path()
	}
	style := ruletext.Style{Show: x.Mask, Wanted: func(e rules.Entry) bool { return slices.Contains(entries, e) }}
	name := style.Node(n).Text
	if n.Parent() == nil {
		return name
	}
	return x.nameOf(n.Parent(), entries) + "/" + name
}

func (x Explainer) limitOf(l *rules.Limit) Limit {
	out := Limit{
		Rule: Rule{Name: l.Label}, Count: l.Count, PeriodSeconds: l.Period.Seconds(), Capacity: l.Capacity(),
		Algorithm: l.Algorithm.String(), Shadow: l.Shadow, ChargeAlways: l.ChargeAlways,
		Strict: l.Strict, Global: l.Global, OnFailure: l.OnFailure.String(), Penalty: ruletext.Penalty(l.Penalty),
	}
	out.Settled, out.MaxHoldSeconds = l.Settled, l.MaxHold().Seconds()
	out.WarnAt, out.Unadvertised, out.Window = l.WarnAt, l.Unadvertised, windowAt(l, x.Now)
	if l.Algorithm == bucket.Concurrent {
		out.PeriodSeconds = 0
	}
	if l.Position.Line > 0 { // an override may have none
		out.Position = l.Position.String()
	}
	return out
}
