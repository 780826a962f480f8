package lint

import (
	"slices"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A holdCheck pairs the requests on each route that may hold something with the reports that end them.
// Since it knows which limits each request meets, it also checks their costs.
type holdCheck struct {
	met map[sentTo]*meetings

	findings  report
	doubtful  []doubt                  // findings that count only if their limit is wired well nowhere
	wiredWell map[*rules.Limit]bool    // on some route
	takesSlot map[*rules.Limit]bool    // some descriptor that meets it may have a cost
	costsZero map[*rules.Limit]message // a descriptor that meets it, and never has
	isUseful  map[*descriptor]bool     // of reports: it may do something, or a finding says why not
	idle      map[*descriptor]sending  // the other reports

	loose []sending // see route.isLoose
}

type sentTo struct {
	*descriptor
	*reach
}

// A sending is a descriptor on its way to a domain.
type sending struct {
	*descriptor
	*meetings
	call call
	to   destination
}

type doubt struct {
	Warning
	limit *rules.Limit
}

func newHoldCheck() *holdCheck {
	return &holdCheck{
		met: map[sentTo]*meetings{}, wiredWell: map[*rules.Limit]bool{}, takesSlot: map[*rules.Limit]bool{},
		costsZero: map[*rules.Limit]message{}, isUseful: map[*descriptor]bool{}, idle: map[*descriptor]sending{},
	}
}

// noteHolds looks at all the calls of one request, since one filter may report what another has taken.
func (c *comparison) noteHolds(r route, calls []call) {
	h := c.holds
	var all []sending
	for _, call := range calls {
		for _, to := range c.destinationsOf(call) {
			for _, item := range call.items {
				key := sentTo{c.descriptors[item], to.reach}
				if h.met[key] == nil {
					h.met[key] = to.meetingsOf(key.entries)
				}
				all = append(all, sending{key.descriptor, h.met[key], call, to})
			}
		}
	}
	if r.isLoose {
		h.loose = append(h.loose, all...)
	} else {
		h.checkRoute(exchangeOn(r, all))
	}
}

// An exchange is what Envoy sends for one request on a route.
type exchange struct {
	route
	requests, reports []sending
	afterwards        []sending // sent when the stream ends, but with no ticket

	hasUnknownRequest, hasUnknownReport bool
	mayHoldNothing                      bool // even if it meets a limit that holds
}

func exchangeOn(r route, all []sending) *exchange {
	x := &exchange{route: r, mayHoldNothing: r.comesFrom.present()}
	for _, s := range all {
		isUnknown := variants(s.entries) == nil
		switch {
		case s.isReport():
			x.reports = append(x.reports, s)
			x.hasUnknownReport = x.hasUnknownReport || isUnknown
		case s.isOnStreamDone():
			x.afterwards = append(x.afterwards, s)
			x.hasUnknownReport = x.hasUnknownReport || isUnknown
		case isUnknown || !s.to.isCertain:
			x.hasUnknownRequest = true
		default:
			x.requests = append(x.requests, s)
			x.mayHoldNothing = x.mayHoldNothing || s.mayLift
		}
	}
	return x
}

func (h *holdCheck) checkRoute(x *exchange) {
	for _, s := range x.afterwards {
		h.findings.checkTicketless(s)
	}
	var strays []sending
	for _, s := range x.reports {
		if x.hasUnknownRequest || !s.to.isCertain || x.isEndedBy(s) || x.isChargedBy(s) {
			h.isUseful[s.descriptor] = true
		} else {
			h.idle[s.descriptor] = s
			strays = append(strays, s)
		}
	}
	for _, request := range x.requests {
		h.findings.checkSentCost(request)
		for _, m := range request.holding {
			if h.holdsSomething(request, m.limit) && !x.hasUnknownReport {
				h.checkHold(x, hold{request, m}, strays)
			}
		}
	}
}

// isEndedBy reports whether the report reaches a bucket in which the request may hold something.
func (x *exchange) isEndedBy(report sending) bool {
	return slices.ContainsFunc(x.requests, func(request sending) bool {
		return slices.ContainsFunc(request.holding, func(m meeting) bool {
			_, ok := report.inBucketOf(m)
			return ok
		})
	})
}

// isChargedBy reports whether the report is sent, and has a cost for a limit with `charge: always`.
func (x *exchange) isChargedBy(report sending) bool {
	hasTicket := slices.ContainsFunc(x.requests, func(request sending) bool { return len(request.holding) > 0 })
	return report.always && report.cost().present() && (hasTicket || !report.needsTicket())
}

// holdsSomething is false of a refund, and of a cost of 0 on a concurrent limit.
func (h *holdCheck) holdsSomething(request sending, l *rules.Limit) bool {
	switch cost := request.cost(); {
	case cost.flag("is_negative_hits"):
		return false
	case l.Algorithm == bucket.Concurrent && cost.text("number") == "0":
		h.costsZero[l] = cost
		return false
	}
	h.takesSlot[l] = true
	return true
}

func (h *holdCheck) checkHold(x *exchange, held hold, strays []sending) {
	found, blamed := x.check(held, strays)
	if blamed != nil {
		h.isUseful[blamed] = true
	}
	if !slices.ContainsFunc(found, func(w Warning) bool { return !w.IsNote }) {
		h.wiredWell[held.limit] = true
	}
	for _, w := range found {
		if held.isSure && !x.mayHoldNothing {
			h.findings = append(h.findings, w)
		} else {
			h.doubtful = append(h.doubtful, doubt{w, held.limit})
		}
	}
}

// finish returns one finding of a kind for each place. isPartial says that some settings were not read.
func (h *holdCheck) finish(isPartial bool) (found report) {
	h.checkRoute(exchangeOn(route{}, h.loose))
	for _, d := range h.doubtful {
		d.IsNote = d.IsNote || h.wiredWell[d.limit] || isPartial
		h.findings = append(h.findings, d.Warning)
	}
	for l, cost := range h.costsZero {
		if !h.takesSlot[l] && !isPartial {
			found.warn("envoy-hold", cost.position(), "send these entries with a cost of 1 or more, or give the limit a descriptor of its own",
				"a cost of 0 takes no slot, so limit `%s` bounds nothing", l.Label)
		}
	}
	for sent, s := range h.idle {
		if !h.isUseful[sent] && sent.isMet && !isPartial {
			found.explainIdle(s)
		}
	}
	return append(found, firstOfEachPlace(h.findings)...)
}

// firstOfEachPlace prefers a warning to a note. One descriptor may meet many limits, and one limit many routes.
func firstOfEachPlace(all report) (few report) {
	type place struct {
		code string
		at   rules.Position
	}
	said := map[place]bool{}
	for _, isNote := range []bool{false, true} {
		for _, w := range all {
			if p := (place{w.Code, w.Position}); w.IsNote == isNote && !said[p] {
				said[p], few = true, append(few, w)
			}
		}
	}
	return few
}
