package lint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

// checkAnchors looks at each descriptor that may meet a limit with `align: anchor`.
func (c *comparison) checkAnchors() {
	var found report
	isEverSent := false
	for _, sent := range c.descriptors {
		isEverSent = isEverSent || sent.hasAnchor()
	}
	for _, sent := range c.descriptors {
		for _, m := range c.anchoredMeetings(sent) {
			const hint = "add an action with `descriptor_key: " + rules.AnchorKey + "` that reads the billing day from a verified token"
			const missing = "this descriptor has no " + rules.AnchorKey + ", so limit `%s` (%s) does not renew on the billing day"
			switch {
			case sent.hasAnchor():
				found.checkAnchor(sent)
			case sent.isReport() && !m.limit.ChargeAlways: // its request has opened the window
			case isEverSent && !m.isSure:
				found.note("envoy-anchor", sent.item.position(), hint, missing, m.limit.Label, m.limit.Position)
			default:
				found.warn("envoy-anchor", sent.item.position(), hint, missing, m.limit.Label, m.limit.Position)
			}
		}
	}
	c.report = append(c.report, firstOfEachPlace(found)...)
}

func (d *descriptor) hasAnchor() bool { return d.anchor.key != "" }

func (c *comparison) anchoredMeetings(sent *descriptor) (all []meeting) {
	for _, to := range sent.sentTo {
		if to.isCertain {
			all = append(all, c.holds.met[sentTo{sent, to.reach}].anchored...)
		}
	}
	return all
}

func (r *report) checkAnchor(sent *descriptor) {
	const hint, harm = "take it from the metadata of a verified token", "and a client who can choose its anchor can refill its quota"
	anchor := sent.anchor
	at := anchor.action.position()
	isHeader, isQuery := anchor.input.kind == headerInput, anchor.input.kind == defaultKeys["query_parameters"]
	switch {
	case isQuery:
		r.warn("envoy-anchor", at, hint, "the anchor comes from the query, %s", harm)
	case isHeader && sent.anchorWriter == theClient:
		r.warn("envoy-anchor", at, hint, "the anchor comes from the header `%s`, which no filter before this one sets, %s", anchor.input.name, harm)
	case (isHeader || anchor.input.kind == metadataInput) && !anchor.optional && !anchor.hasDefault && !sent.isReport():
		r.warn("envoy-anchor", at, "set `skip_if_absent: true`, so that such a request follows the calendar",
			"for a request without an anchor Envoy drops the whole descriptor, which then meets no limit")
	case isHeader && sent.anchorWriter == someFilter:
		r.note("envoy-anchor", at, "make sure that a filter always replaces or removes the client's own", "the anchor comes from the header `%s`, %s", anchor.input.name, harm)
	}
}

// A writer is who may have given a request's header its value. The greater is the less trusted.
type writer int

const (
	aVerifiedToken writer = iota
	someFilter            // or the client; the files do not tell
	theClient
)

// leavesHeaders matches the types of the common filters that write no request header of the user's choice.
var leavesHeaders = regexp.MustCompile(`\.(RateLimit|LocalRateLimit|Cors|RBAC|Buffer|Compressor|HealthCheck|GrpcWeb)$`)

// writerOf looks at the filters that run before this one.
func (f filter) writerOf(header string) writer {
	if f.manager == nil || f.manager.mutatesHeaders {
		return someFilter
	}
	found := theClient
	for _, earlier := range f.manager.httpFilters {
		if earlier == f.chainEntry {
			break
		}
		switch typeURL, config := earlier.get("typed_config").unpack(); {
		case strings.HasSuffix(typeURL, ".JwtAuthentication"):
			if copiesClaimTo(config, header) {
				return aVerifiedToken
			}
		case !leavesHeaders.MatchString(typeURL):
			found = someFilter
		}
	}
	return found
}

func copiesClaimTo(jwt message, header string) bool {
	return slices.ContainsFunc(jwt.get("providers").fields(), func(provider field) bool {
		return slices.ContainsFunc(provider.value.get("claim_to_headers").items(), func(claim message) bool {
			return strings.EqualFold(claim.text("header_name"), header)
		})
	})
}
