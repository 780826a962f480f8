package explain

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/text/ruletext"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// String is the explanation for a terminal.
func (e *Explanation) String() string {
	if e.Why != "" {
		return e.Why + "\n"
	}
	var b strings.Builder
	fmt.Fprintf(&b, "domain %s, %s matching\n", descriptor.Quote(e.Domain), e.Matching)
	if e.Headers != "" {
		fmt.Fprintf(&b, "headers: %s\n", e.Headers)
	}
	if e.Body != "" {
		fmt.Fprintf(&b, "body: %s\n", e.Body)
	}
	for _, d := range e.Descriptors {
		d.write(&b)
	}
	verdict := "refused"
	if e.Allowed {
		verdict = "allowed"
	}
	fmt.Fprintf(&b, "\nwith full buckets: %s (%s)\n", verdict, e.Reason)
	if e.Holds {
		fmt.Fprintf(&b, "it holds until its report comes: the same entries, with its ticket as %s\n", rules.TicketKey)
	}
	if e.ShadowMode {
		b.WriteString("SHADOW_MODE is on, so no request is refused\n")
	}
	return b.String()
}

func (d *Descriptor) write(b *strings.Builder) {
	line := func(label string, text any) { fmt.Fprintf(b, "  %-9s %v\n", label, text) }
	fmt.Fprintf(b, "\n%s\n", d.Sent)
	if d.Report {
		line("report", "ends the request that got this ticket, and is never refused")
	}
	if d.Tier != nil && d.Tier.Position == "" {
		line("tier", d.Tier.Name+" (the default)")
	} else if d.Tier != nil {
		line("tier", d.Tier.text())
	}
	if d.Seen != d.Sent {
		line("seen as", d.Seen)
	}
	for _, hint := range d.Hints {
		line("hint", hint)
	}
	if d.List != nil {
		line("list", d.List.text())
	}
	for _, n := range d.Nodes {
		line("node", n.text()+": "+n.Outcome)
	}
	for _, l := range d.Limits {
		line("limit", l.text()+": "+l.terms())
		if d.Report {
			line("", l.effectOfReport())
		}
		if l.Window != nil {
			line("", l.Window.text())
		}
	}
	for _, key := range d.NotInBucket {
		line("bucket", descriptor.Quote(key)+" names no bucket, so all its values share what is spent")
	}
	if d.Cost != 1 && len(d.Limits) > 0 {
		line("cost", d.Cost)
	}
	if d.Why != "" {
		line("no limit", d.Why)
	}
	if d.Nearest != nil {
		line("nearest", d.Nearest.text())
	}
}

func (r Rule) text() string {
	if r.Position == "" {
		return r.Name
	}
	return r.Name + " (" + r.Position + ")"
}

func (l Limit) countsSlots() bool { return l.Algorithm == bucket.Concurrent.String() }

// asRule has as much of the limit as package ruletext puts into words.
func (l Limit) asRule() *rules.Limit {
	length := func(seconds float64) time.Duration { return time.Duration(math.Round(seconds*1000)) * time.Millisecond }
	rule := &rules.Limit{
		Limit:   bucket.Limit{Count: l.Count, Period: length(l.PeriodSeconds)},
		Settled: l.Settled, SettleWithin: length(l.MaxHoldSeconds), WarnAt: l.WarnAt, Unadvertised: l.Unadvertised,
	}
	if l.countsSlots() {
		rule.Algorithm, rule.Period = bucket.Concurrent, rule.SettleWithin
	}
	if l.Window != nil {
		rule.Align, rule.Months = bucket.Anchored, l.Window.Months
	}
	return rule
}

func (l Limit) terms() string {
	rule := l.asRule()
	terms := ruletext.Rate(rule)
	if !l.countsSlots() {
		terms += ", " + l.Algorithm
	}
	for _, term := range ruletext.PlanTerms(rule) {
		terms += ", " + term
	}
	if float64(l.Capacity) != l.Count {
		terms += fmt.Sprintf(", burst %d", l.Capacity)
	}
	if l.ChargeAlways {
		terms += ", always charged"
	}
	if rule.Holds() {
		terms += ", " + ruletext.Hold(rule)
	}
	if l.Global {
		terms += ", global"
	}
	if l.Strict {
		terms += ", strict"
	}
	if l.OnFailure != store.DefaultPolicy.String() {
		terms += ", on failure " + l.OnFailure
	}
	if l.Penalty != "" {
		terms += ", penalty " + l.Penalty
	}
	if l.Shadow {
		terms += ", in shadow mode"
	}
	return terms
}
