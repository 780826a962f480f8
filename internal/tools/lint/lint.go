// Package lint finds rules that load but do not do what their author meant,
// alone or beside an Envoy configuration. Where it cannot tell, it is silent.
package lint

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A Warning is a likely mistake. It holds no value that may be a secret.
type Warning struct {
	Code   string // names its kind
	IsNote bool   // it may well be meant, so it fails no check
	rules.Problem
}

type report []Warning

func (r *report) warn(code string, at rules.Position, hint, format string, args ...any) {
	msg := mask.Plain(fmt.Sprintf(format, args...))
	*r = append(*r, Warning{Code: code, Problem: rules.Problem{Position: at, Msg: msg, Hint: mask.Plain(hint)}})
}

func (r *report) note(code string, at rules.Position, hint, format string, args ...any) {
	r.warn(code, at, hint, format, args...)
	(*r)[len(*r)-1].IsNote = true
}

// sorted also drops repeats, which an anchor gives once for each of its aliases.
func (r report) sorted() []Warning {
	slices.SortFunc(r, func(a, b Warning) int {
		p, q := a.Position, b.Position
		return cmp.Or(cmp.Compare(p.File, q.File), cmp.Compare(p.Line, q.Line), cmp.Compare(p.Col, q.Col), cmp.Compare(a.Msg, b.Msg))
	})
	return slices.Compact(r)
}

// Rules returns the warnings about a set, by position.
func Rules(set *rules.Set) []Warning { return checkRules(set, nil) }

func checkRules(set *rules.Set, origins map[*rules.Domain]valueOrigins) []Warning {
	var r report
	for _, p := range set.Warnings() {
		r = append(r, Warning{Code: "spelling", Problem: p})
	}
	for _, d := range set.Domains() {
		r.checkSiblings(d, d.Nodes)
		walk(d.Nodes, nil, func(path []*rules.Node) {
			r.checkSiblings(d, last(path).Children)
			r.checkListed(d, last(path))
			r.checkCatchAll(path)
			r.checkShortHolds(last(path))
			r.checkHiddenWarnings(d, last(path))
		})
		r.checkPaths(d, origins[d])
		r.checkCosts(d)
		r.checkReplaces(d)
		r.checkTiers(d)
		r.checkPlans(d, origins[d])
		r.checkBuckets(d)
	}
	return r.sorted()
}

// walk visits the path to every node, parents first. The path is reused.
func walk(nodes, path []*rules.Node, visit func(path []*rules.Node)) {
	for _, n := range nodes {
		path := append(path, n)
		visit(path)
		walk(n.Children, path, visit)
	}
}

func last(path []*rules.Node) *rules.Node { return path[len(path)-1] }

func hasRateLimit(n *rules.Node) bool { return len(n.Limits) > 0 || n.Unlimited != nil }
