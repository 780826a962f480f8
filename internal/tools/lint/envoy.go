package lint

import (
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

// Envoy returns what Rules does, and then how the rules differ from what Envoy
// sends. The paths are the files and folders of one deployment. It fails only
// if it cannot open a file, or cannot parse one that a path names itself.
//
// dropInHeaders names the response headers that the variables of drop-in mode turn on, if any.
func Envoy(set *rules.Set, paths, dropInHeaders []string) ([]Warning, error) {
	d, err := readDeployment(paths)
	if err != nil {
		return nil, err
	}
	c := comparison{
		deployment: d, set: set, dropInHeaders: dropInHeaders, name: "the Envoy configuration",
		reaches: map[*rules.Domain]*reach{}, descriptors: map[message]*descriptor{},
		unsent: map[message]string{}, isSending: map[message]bool{}, unknownDomains: map[message]domainUse{},
		saidHeaders: map[headerClash]bool{}, holds: newHoldCheck(),
	}
	if len(paths) == 1 {
		c.name = paths[0]
	}
	for _, domain := range set.Domains() {
		c.reaches[domain] = newReach(domain)
	}
	for r, calls := range d.calls() {
		for _, call := range calls {
			c.add(call)
		}
		c.noteWritten(r, calls)
		c.noteUnnamedTiers(calls)
		c.noteHolds(r, calls)
	}
	c.checkDomains()
	c.checkUnsent()
	for _, f := range d.filters {
		c.checkSwitchedOff(f)
	}
	for _, sent := range c.descriptors {
		c.checkDescriptor(sent)
		c.checkUnnamedTier(sent)
		c.checkReport(sent)
	}
	c.checkAnchors()
	c.report = append(c.report, c.holds.finish(d.isPartial)...)
	origins := map[*rules.Domain]valueOrigins{}
	for domain, reach := range c.reaches {
		origins[domain] = reach.origins
		if reach.isCalled && !reach.isOpen && !d.isPartial {
			c.checkReached(reach, domain.Nodes, nil)
			c.checkListReached(reach, "blacklist", domain.Blacklist)
			c.checkListReached(reach, "whitelist", domain.Whitelist)
		}
	}
	return append(checkRules(set, origins), c.sorted()...), nil
}

type comparison struct {
	*deployment
	set           *rules.Set
	name          string // of the configuration, in messages
	dropInHeaders []string

	reaches        map[*rules.Domain]*reach
	descriptors    map[message]*descriptor // those that are sent, by their item
	unsent         map[message]string      // for each item that is written, the hint to give if it is never sent
	isSending      map[message]bool        // by the filter's config
	unknownDomains map[message]domainUse
	saidHeaders    map[headerClash]bool
	saidNoFilter   bool
	holds          *holdCheck
}

// A descriptor is an item of `rate_limits` that some filter sends.
type descriptor struct {
	item    message
	entries []entry // those that are matched
	ticket  entry   // of a report
	sentTo  []destination
	isMet   bool    // it may meet a limit in some domain
	tierGap tierGap // the worst that a tier without a rule comes to

	anchor       entry
	anchorWriter writer // the least trusted of any filter that sends it, if the anchor is a header
}

func newDescriptor(item message) *descriptor {
	d := &descriptor{item: item}
	for _, e := range readDescriptor(item) {
		if e.key == rules.TicketKey && !d.isReport() {
			d.ticket = e
		}
		if e.key == rules.AnchorKey && !d.hasAnchor() {
			d.anchor = e
		}
		if !rules.IsReserved(e.key) {
			d.entries = append(d.entries, e)
		}
	}
	return d
}

// A destination is a domain that a call may go to.
type destination struct {
	*reach
	isCertain bool
}

// A domainUse is how a filter uses a domain that has no rules.
type domainUse struct {
	filter   message
	hasItems bool
}

func (c *comparison) add(call call) {
	destinations := c.destinationsOf(call)
	for _, item := range call.items {
		c.isSending[call.filter.config] = true
		if c.descriptors[item] == nil {
			c.descriptors[item] = newDescriptor(item)
		}
		sent := c.descriptors[item]
		if from := sent.anchor.input; from.kind == headerInput {
			sent.anchorWriter = max(sent.anchorWriter, call.filter.writerOf(from.name))
		}
		for _, to := range destinations {
			if !slices.Contains(sent.sentTo, to) {
				sent.sentTo = append(sent.sentTo, to)
				sent.isMet = to.send(sent.entries, to.isCertain) || sent.isMet
			}
			c.checkHeaders(call, item, to)
		}
	}
	for _, to := range destinations {
		to.isCalled = to.isCalled || call.filter.config.present() && namesDomain(call)
		if call.unseen.present() {
			to.isOpen = true
			c.checkHeaders(call, message{}, to)
		}
	}
	c.noteGaps(call)
}

func namesDomain(call call) bool { return call.domain.present() && filledIn(call.domain.Value) != "" }

func (c *comparison) destinationsOf(call call) []destination {
	if !namesDomain(call) {
		var all []destination
		for _, d := range c.set.Domains() {
			all = append(all, destination{c.reaches[d], len(c.reaches) == 1})
		}
		return all
	}
	if d := c.set.Domain(call.domain.Value); d != nil {
		return []destination{{c.reaches[d], true}}
	}
	hasItems := c.unknownDomains[call.domain].hasItems || len(call.items) > 0 || call.unseen.present()
	c.unknownDomains[call.domain] = domainUse{call.filter.config, hasItems}
	return nil
}

// noteGaps says what the files leave out of a call, so that silence is not taken for a pass.
func (c *comparison) noteGaps(call call) {
	switch {
	case call.filter.config.present() && call.unseen.present():
		c.note("envoy-unread", call.unseen.position(), "add the files that hold them, or give a /config_dump",
			"the routes of this filter were not found, so no rule of its domain is called unreached")
	case !call.filter.config.present() && len(call.items) > 0 && !c.saidNoFilter && !c.mayBeLocal(c.descriptors[call.items[0]].entries):
		c.saidNoFilter = true
		c.note("envoy-no-filter", call.items[0].position(), "add the file that holds it",
			"the filter that sends this descriptor was not found, so no rule is called unreached on its account")
	}
}

func (c *comparison) checkDomains() {
	var names []string
	for _, d := range c.set.Domains() {
		names = append(names, "`"+d.Name+"`")
	}
	for domain, use := range c.unknownDomains {
		// A filter must name a domain even if every route with descriptors names another.
		if use.hasItems || !c.isSending[use.filter] {
			c.warn("envoy-domain", domain.position(), "the rules have "+strings.Join(names[:min(len(names), 10)], ", "),
				"domain `%s` has no rules, so nothing is limited", domain.Value)
		}
	}
	for _, f := range c.filters {
		if domain := f.config.get("domain"); domain.present() && placeholder.MatchString(domain.Value) {
			c.note("envoy-unread", domain.position(), "render the template first", "the domain is a placeholder, so no rule is called unreached on its account")
		}
	}
}

func (c *comparison) checkDescriptor(sent *descriptor) {
	at := sent.item.position()
	if len(sent.sentTo) > 0 && variants(sent.entries) == nil {
		c.note("envoy-unread", at, "", "the keys of this descriptor are not known, so no rule of its domain is called unreached")
	}
	isOverride := sent.item.get("limit").present() // which needs no rule
	if sent.isMet || len(sent.sentTo) == 0 || isOverride || c.mayBeLocal(sent.entries) {
		return
	}
	hint := "compare its keys, their order and its fixed values with the rules"
	if to := sent.sentTo[0]; len(sent.sentTo) == 1 && len(to.withTier(sent.entries)[0]) > len(sent.entries) {
		hint += ", where `tier` comes before `" + to.domain.Tiers.From + "`"
	}
	c.warn("envoy-unmatched", at, hint, "descriptor `%s` meets no limit", describe(readDescriptor(sent.item)))
}
