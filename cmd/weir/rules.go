package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/ruletext"
	"github.com/weir-ratelimit/weir/internal/text/terminal"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

func newRulesCommand() *cobra.Command {
	r := newRemote(&cobra.Command{
		Use:     "rules",
		Short:   "Show the rules in force, with their hits",
		Example: "  weir rules\n  weir rules --search '#3fa91c'",
	}).withDomainFilter().withOptionalRows("most rows to show, up to 1000 (default 5000)")
	return report(r, "/rules", func(p *terminal.Page, answer *wire.Rules) {
		p.Linef("rules %s", answer.Hash)
		p.Linef("hits %s", describeCoverage(answer.Coverage))
		for _, text := range answer.ReloadErrors {
			p.Linef("the latest rules were rejected, and earlier ones stay in force, on %s", text)
		}
		omitted := 0
		for _, d := range answer.Domains {
			p.Gap()
			p.Linef("domain %s: %s matching, %d whitelisted and %d blacklisted in the files", d.Name, d.Matching, d.Whitelist, d.Blacklist)
			if d.TiersFrom != "" {
				p.Linef("tiers from %s: %s", d.TiersFrom, strings.Join(d.Tiers, ", "))
			}
			if len(d.NotInBucket) > 0 {
				p.Linef("not in buckets: %s", strings.Join(d.NotInBucket, ", "))
			}
			terminal.Table(p, "NODE LIMIT RATE ALLOWED REFUSED RULE", "", treeRows(d.Nodes, "", answer.Sampled), func(row []any) []any { return row })
			terminal.Table(p, "HOLDS MAX_HOLD TAKEN ENDED LAPSED LATE UNHELD RULE", "", holdRows(d.Nodes), func(row []any) []any { return row })
			omitted += d.Omitted
		}
		if answer.Total == 0 {
			p.Gap()
			p.Linef("%s", r.orNoMatch("no descriptors"))
		}
		r.layRest(p, answer.Total-omitted, answer.Total)
	})
}

// hitCount marks a count that is only a lower bound or an estimate. A sample may
// miss a rarely met limit altogether.
func hitCount(n uint64, incomplete, sampled bool) string {
	switch {
	case incomplete && n == 0:
		return unknown
	case incomplete:
		return fmt.Sprintf("%d+", n)
	case sampled:
		return fmt.Sprintf("~%d", n)
	}
	return fmt.Sprint(n)
}

// treeRows has a row for each limit, and one for each node without any.
func treeRows(nodes []wire.Node, indent string, sampled bool) (rows [][]any) {
	for _, n := range nodes {
		name := indent + n.Name
		if n.Cost != nil {
			name += fmt.Sprintf(" (cost %d)", *n.Cost)
		}
		if n.Unlimited {
			rows = append(rows, []any{name, "", "unlimited", "", "", n.Position})
		} else if len(n.Limits) == 0 {
			rows = append(rows, []any{name, "", "", "", "", n.Position})
		}
		for _, l := range n.Limits {
			l.Rate += planTerms(l.PlanTerms)
			if l.Settled {
				l.Rate += " (settled)"
			}
			if l.Shadow {
				l.Rate += " (shadow)"
			}
			rows = append(rows, []any{name, l.Limit, l.Rate, hitCount(l.Allowed, l.Incomplete, sampled), hitCount(l.Refused, l.Incomplete, sampled), n.Position})
		}
		rows = append(rows, treeRows(n.Children, indent+"  ", sampled)...)
	}
	return rows
}

// planTerms is what follows a limit's rate, in the words of weir explain.
func planTerms(t wire.PlanTerms) string {
	l := rules.Limit{WarnAt: t.WarnAt, Unadvertised: t.Unadvertised}
	if t.Anchored {
		l.Align = bucket.Anchored
	}
	if terms := ruletext.PlanTerms(&l); len(terms) > 0 {
		return " (" + strings.Join(terms, ", ") + ")"
	}
	return ""
}

// holdRows has a row for each limit that holds.
func holdRows(nodes []wire.Node) (rows [][]any) {
	for _, n := range nodes {
		for _, l := range n.Limits {
			if h := l.Holds; h != nil {
				rows = append(rows, []any{l.Limit, wholeSeconds(l.MaxHoldSeconds), h.Taken, h.Ended, h.Lapsed, h.Late, h.Unheld, n.Position})
			}
		}
		rows = append(rows, holdRows(n.Children)...)
	}
	return rows
}
