package rules

import (
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/internal/text/quantity"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// readLimit adds one item of `rate_limit` to the node.
func (p *parser) readLimit(d *Domain, n *Node, f field, nodeShadow bool) {
	before := len(p.problems)
	m := mapping{node: f.value, fields: []field{{name: "rate", key: f.key, value: f.value}}}
	if f.value.Kind != yaml.ScalarNode {
		var ok bool
		m, ok = p.fields(field{name: "a limit", key: f.key, value: f.value}, limitSection)
		if !ok {
			return
		}
	}
	l := d.defaultLimit()
	l.node, l.Position, l.Label = n, p.position(f.value), n.path
	l.Name, _ = p.text(m.get("name"))
	if l.Name != "" {
		l.Label = mask.Short(l.Name, maxLabelBytes)
	}
	l.Replaces = p.readReplaces(m.get("replaces"), l.Name)
	l.Shadow = p.flag(m.get("shadow_mode")) || nodeShadow
	if p.flag(m.get("unlimited")) {
		p.readUnlimited(n, m, &Unlimited{l.Name, l.Replaces, l.Shadow, l.Position})
		return
	}
	l.Message, _ = p.text(m.get("message"))
	l.Quota = l.Quota || n.QuotaMode
	l.Strict = p.flag(m.get("strict"))
	l.WarnAt = p.percentage(m.get("warn_at"))
	l.Unadvertised = m.get("advertise").present() && !p.flag(m.get("advertise"))
	scope, _ := p.choice(m.get("scope"))
	l.Global = scope == 1
	l.Penalty = p.readPenalty(m.get("penalty"))
	if i, ok := p.choice(m.get("on_failure")); ok {
		l.OnFailure = [...]store.Policy{store.Local, store.Allow, store.Deny}[i]
	}
	if m.get("concurrent").present() {
		p.readConcurrent(&l, m)
	} else if !p.refuseMiswrittenConcurrent(m) {
		p.readRateLimit(d, &l, m, before)
	}
	if len(p.problems) == before {
		p.addLimit(n, &l, f.value)
	}
}

// readRateLimit reads what is left of a limit that has a rate. before is the number of problems before the limit.
func (p *parser) readRateLimit(d *Domain, l *Limit, m mapping, before int) {
	known := p.readAlgorithm(l, m)
	p.readCharge(d, l, m)
	r := p.readRate(m)
	if known && l.Algorithm != bucket.TokenBucket && r.Count != math.Floor(r.Count) {
		p.fail(m.get("rate").value, "a "+l.Algorithm.String()+" needs a whole count", "use a longer period, or `algorithm: token_bucket`")
	}
	if len(p.problems) == before {
		l.setRate(r)
		p.doubtAlignment(l, r, m)
	}
}

// readAlgorithm also reads the keys that belong to one algorithm. It reports whether the algorithm is known.
func (p *parser) readAlgorithm(l *Limit, m mapping) bool {
	f := m.get("algorithm")
	i, known := p.choice(f)
	if known {
		l.Algorithm = [...]bucket.Algorithm{bucket.TokenBucket, bucket.FixedWindow, bucket.SlidingWindowCounter, bucket.SlidingWindowLog}[i]
	} else if !f.present() && m.get("burst").present() {
		l.Algorithm = bucket.TokenBucket // whatever the default is
	}
	known = known || !f.present()
	onlyFor := func(f field, a bucket.Algorithm) {
		if known && f.present() && l.Algorithm != a {
			p.fail(f.key, quoted(f.name)+" has no meaning for a "+l.Algorithm.String(), "remove it, or set `algorithm: "+a.String()+"`")
		}
	}
	onlyFor(m.get("burst"), bucket.TokenBucket)
	onlyFor(m.get("align"), bucket.FixedWindow)
	l.Burst, _ = p.integer(m.get("burst"), 1, bucket.MaxCount)
	if i, ok := p.choice(m.get("align")); ok {
		wanted := [...]bucket.Align{bucket.Calendar, bucket.Epoch, bucket.FirstRequest, bucket.Anchored}[i]
		l.alignment = alignment{wanted: wanted, isWritten: true, zone: l.alignment.zone}
	}
	return known
}

func (p *parser) readRate(m mapping) (r quantity.Rate) {
	short, count, unit := m.get("rate"), m.get("requests_per_unit"), m.get("unit")
	switch {
	case short.present() && (count.present() || unit.present()):
		p.fail(short.key, "`rate` cannot stand beside `requests_per_unit` or `unit`", "keep one of the two forms")
	case short.present():
		if text, ok := p.text(short); ok {
			var bad *quantity.Mistake
			r, bad = quantity.ParseRate(text)
			if bad != nil {
				p.fail(short.value, bad.Msg, bad.Hint)
			}
		}
	case unit.present():
		if name, ok := p.text(unit); ok {
			var bad *quantity.Mistake
			r.Period, bad = quantity.ParseUnit(strings.TrimSpace(name), false)
			if bad != nil {
				p.fail(unit.value, bad.Msg, bad.Hint)
			}
			r.Unit = r.Period
		}
		// A missing count is 0, as in envoyproxy/ratelimit.
		whole, isOctal := p.octalCount(count)
		if !isOctal {
			whole, _ = p.integer(count, 0, bucket.MaxCount)
		}
		r.Count = float64(whole)
	case count.present():
		p.require(m, "unit", "add one, such as `unit: minute`")
	default:
		p.require(m, "rate", quantity.RateHint+", or `unlimited: true`")
	}
	return r
}

func (p *parser) readReplaces(list field, own string) []string {
	var names []string
	for _, item := range p.items(list) {
		m, ok := p.fields(field{name: "an item of `replaces`", key: item.key, value: item.value}, replacesSection)
		if !ok {
			continue
		}
		name := p.requiredWord(m, "name", "name the limit to switch off")
		if name != "" && name == own {
			p.fail(item.value, "a limit cannot replace itself", "name another limit")
		}
		names = append(names, name)
	}
	return names
}

func (p *parser) readUnlimited(n *Node, m mapping, u *Unlimited) {
	for _, f := range m.fields {
		// envoyproxy/ratelimit accepts a count here, and a unit that is none.
		isUnit := slices.Contains(quantity.UnitNames(), strings.ToLower(f.value.Value))
		switch f.name {
		case "rate", "algorithm", "burst", "align", "charge", "message", "on_failure", "strict", "scope", "penalty", "unit", "concurrent", "max_hold", "warn_at", "advertise":
			if f.present() && (f.name != "unit" || isUnit) {
				p.fail(f.key, quoted(f.name)+" cannot stand beside `unlimited: true`", "remove one of them")
			}
		}
	}
	if n.Unlimited != nil {
		p.conflict(m.node, "the descriptor is already unlimited at "+n.Unlimited.Position.String(), "remove one of them")
		return
	}
	for _, l := range n.Limits {
		if l.Shadow == u.Shadow {
			p.conflict(m.node, "`unlimited` conflicts with the limit at "+l.Position.String(), "remove one of them")
			return
		}
	}
	n.Unlimited = u
	n.noteRule(u.Shadow)
}

func (p *parser) addLimit(n *Node, l *Limit, at *yaml.Node) {
	if u := n.Unlimited; u != nil && u.Shadow == l.Shadow {
		p.conflict(at, "the limit conflicts with `unlimited` at "+u.Position.String(), "remove one of them")
		return
	}
	for _, other := range n.Limits {
		if l.sharesBucket(other) {
			hint := "remove one, or give them different periods or algorithms"
			if l.Algorithm == bucket.Concurrent {
				hint = "keep the lower `concurrent`, since both count the same requests"
			}
			p.conflict(at, "the limit would share a bucket with the one at "+other.Position.String(), hint)
			return
		}
	}
	n.Limits = append(n.Limits, l)
	n.noteRule(l.Shadow)
}

func (n *Node) noteRule(shadow bool) {
	n.hasShadow = n.hasShadow || shadow
	n.hasEnforced = n.hasEnforced || !shadow
}
