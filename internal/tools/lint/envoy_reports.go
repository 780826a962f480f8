package lint

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

// This file says what can be wrong with the report of one hold.

const (
	defaultNamespace = "envoy.filters.http.ratelimit"
	costHint         = "give it a `hits_addend` with what was used, in the `rate_limits` of the filter or of a RateLimitPerRoute; Envoy ignores it in a route's own"
)

// A hold is a request's meeting with a limit that holds.
type hold struct {
	request sending
	meeting
}

func (d *descriptor) isReport() bool { return d.ticket.action.present() }

func (d *descriptor) isOnStreamDone() bool { return d.item.flag("apply_on_stream_done") }

// needsTicket reports whether Envoy drops the report of a request that has got no ticket.
func (d *descriptor) needsTicket() bool {
	return d.ticket.input.kind == metadataInput && !d.ticket.hasDefault
}

// cost returns the descriptor's `hits_addend`, if it has one that Envoy sends.
func (s sending) cost() message {
	if !s.call.sendsCosts {
		return message{}
	}
	return s.item.get("hits_addend")
}

// namespace is where the filter puts Weir's metadata, or empty if the files do not tell.
func (f filter) namespace() string {
	if !f.config.present() {
		return ""
	}
	return filledIn(cmp.Or(f.config.text("metadata_namespace"), defaultNamespace))
}

// ticketAction is the action that sends back the ticket that the filter has got.
func (f filter) ticketAction() string {
	return "`metadata: {descriptor_key: " + rules.TicketKey + ", metadata_key: {key: " + cmp.Or(f.namespace(), defaultNamespace) + ", path: [{key: ticket}]}}`"
}

// check returns what is wrong with a hold's wiring. The strays are the reports that end no hold, and it may blame one of them.
func (x *exchange) check(held hold, strays []sending) (found report, blamed *descriptor) {
	var flaws []report
	for _, s := range x.reports {
		if reached, ok := s.inBucketOf(held.meeting); ok {
			flaws = append(flaws, x.flawOf(held, s, reached))
		}
	}
	if len(flaws) > 0 {
		// One sound report is enough, as where one frees the slot and another tells the cost.
		found = slices.MinFunc(flaws, func(a, b report) int { return gravity(a) - gravity(b) })
		found.checkMaxHold(held.limit, &x.route, held.request.call.filter.manager)
		return found, nil
	}
	for _, s := range strays {
		if s.to.reach == held.request.to.reach && sharesKey(s.entries, held.entries) {
			found.warn("envoy-report", s.item.position(), "give both the same actions in the same order, and add only the ticket",
				"report `%s` misses the bucket of limit `%s`, since its entries or their sources are not those of its request (%s)",
				describe(s.entries), held.limit.Label, held.request.item.position())
			return found, s.descriptor
		}
	}
	found.warnUnreported(held)
	return found, nil
}

// gravity ranks a flaw, which is no finding or one.
func gravity(flaw report) int {
	switch {
	case len(flaw) == 0:
		return 0
	case flaw[0].IsNote:
		return 1
	}
	return 2
}

func sharesKey(some, others []entry) bool {
	return slices.ContainsFunc(some, func(e entry) bool {
		return slices.ContainsFunc(others, func(other entry) bool { return e.key == other.key })
	})
}

func (r *report) warnUnreported(held hold) {
	f := held.request.call.filter
	hint := "add the same descriptor with `apply_on_stream_done: true` and the action " + f.ticketAction()
	if !f.isHTTP() {
		hint = "only the HTTP filter can send reports, so use a plain rate here"
	}
	effect := "each slot stays taken for its max_hold"
	if held.limit.Settled {
		effect = "its estimates are never settled"
	}
	r.warn("envoy-hold", held.request.item.position(), hint, "descriptor `%s` can meet limit `%s` (%s) with no report, so %s",
		describe(held.request.entries), held.limit.Label, held.limit.Position, effect)
}

// responseFormat matches a cost that is missing if no answer comes, and lateFormat one that some filter must have set.
var (
	responseFormat = regexp.MustCompile(`^%(RESP|RESPONSE_HEADER|TRAILER|RESPONSE_TRAILER)\(`)
	lateFormat     = regexp.MustCompile(`^%(DYNAMIC_METADATA|FILTER_STATE)\(`)
)

// flawOf returns the first reason why a report with the right entries would not end the hold.
func (x *exchange) flawOf(held hold, s sending, reached meeting) (flaw report) {
	if flaw.checkTicket(held, s, x.requests); len(flaw) > 0 {
		return flaw
	}
	for _, e := range reached.entries {
		if setting := x.changerOf(e); setting.present() {
			flaw.warn("envoy-report", e.action.position(), "copy the header into metadata before this filter, as with header_to_metadata, and have both descriptors read that",
				"a report reads `%s` after the route has removed, rewritten or added to it (%s), so it can miss the bucket of limit `%s`", e.input.name, setting.position(), held.limit.Label)
			return flaw
		}
	}
	const (
		secondReport = "send a second report with no `hits_addend`"
		dropped      = "Envoy drops this report when its `hits_addend` finds no number, as after a disconnect, and the slot of limit `%s` then stays taken"
	)
	at, l := s.item.position(), held.limit
	switch format := s.cost().text("format"); {
	case l.Settled && !s.cost().present():
		flaw.warn("envoy-report", at, costHint, "no report on limit `%s` has a cost, so its estimates are never settled", l.Label)
	case l.Settled && s.item.get("limit").present() != held.request.item.get("limit").present():
		flaw.warn("envoy-report", at, "give both the same `limit`",
			"only one of this report and its request (%s) has an override, so they may reach different buckets", held.request.item.position())
	case l.Settled:
	case responseFormat.MatchString(format):
		flaw.warn("envoy-report", at, secondReport, dropped, l.Label)
	case lateFormat.MatchString(format):
		flaw.note("envoy-report", at, secondReport, dropped, l.Label)
	}
	return flaw
}

// checkTicket finds a report that does not bring back the ticket of the hold.
func (r *report) checkTicket(held hold, s sending, requests []sending) {
	f, in, at := held.request.call.filter, s.ticket.input, s.ticket.action.position()
	hint := "use the action " + f.ticketAction()
	isRight := in.name == f.namespace()+":ticket" || f.namespace() == "" && strings.HasSuffix(in.name, ":ticket")
	overwrites := func(other sending) bool {
		g := other.call.filter
		return len(other.holding) > 0 && f.manager != nil && g.manager == f.manager && g.config != f.config && f.namespace() != "" && g.namespace() == f.namespace()
	}
	switch {
	case in.kind == textInput:
		r.warn("envoy-report", at, hint, "fixed text is no ticket, so this report ends no hold of limit `%s`", held.limit.Label)
	case in.kind != metadataInput:
		r.note("envoy-report", at, hint, "it is not known whether this action finds the ticket")
	case !isRight:
		r.warn("envoy-report", at, hint, "the ticket is not in the metadata `%s`, so this report ends no hold of limit `%s`", in.name, held.limit.Label)
	case slices.ContainsFunc(requests, overwrites):
		r.warn("envoy-report", at, "give each filter a `metadata_namespace` of its own, and read each ticket from there",
			"two filters put their tickets in the metadata `%s`, so the second overwrites the first", in.name)
	}
}

// checkReport finds what is wrong with a report on any route.
func (r *report) checkReport(sent *descriptor) {
	switch {
	case !sent.isReport():
	case !sent.isOnStreamDone():
		r.warn("envoy-report", sent.item.position(), "add `apply_on_stream_done: true`",
			"a descriptor with `%s` is a report, but this one is sent before its request has a ticket", rules.TicketKey)
	case sent.ticket.optional && sent.needsTicket():
		r.warn("envoy-report", sent.ticket.action.position(), "remove `skip_if_absent`",
			"when there is no ticket, as after a refusal, this report is sent without `%s` and counts as a new request", rules.TicketKey)
	}
}

// checkTicketless looks at a descriptor that is sent when the stream ends, and is no report.
func (r *report) checkTicketless(s sending) {
	at, cost := s.item.position(), s.cost()
	switch {
	case !s.to.isCertain || cost.flag("is_negative_hits"):
	case slices.ContainsFunc(s.holding, func(m meeting) bool { return m.isSure }):
		r.warn("envoy-report", at, "add the action "+s.call.filter.ticketAction(),
			"without `%s` this descriptor is a new request, which takes a hold and ends none", rules.TicketKey)
	// In drop-in mode every window is charged always, and the config may still have to serve envoyproxy/ratelimit.
	case s.always && !s.plain && cost.present() && s.to.domain.Compat == nil:
		r.note("envoy-report", at, "add the action `generic_key: {descriptor_key: "+rules.TicketKey+", descriptor_value: none}`",
			"without `%s` this usage is counted as a request, and as a refusal if it does not fit", rules.TicketKey)
	}
}

// explainIdle says why a report does nothing on any route.
func (r *report) explainIdle(s sending) {
	switch at := s.item.position(); {
	case !s.always:
		// It is wise to have Envoy send reports before the rules need them.
		r.note("envoy-report", at, "", "report `%s` does nothing yet, since no request on its routes holds anything by these entries", describe(s.entries))
	case !s.cost().present():
		r.warn("envoy-report", at, costHint, "report `%s` has no cost, so it charges nothing", describe(s.entries))
	default:
		r.warn("envoy-report", at, "give its ticket `default_value: none`",
			"Envoy never sends report `%s`, since a limit with `charge: always` gives no ticket", describe(s.entries))
	}
}
