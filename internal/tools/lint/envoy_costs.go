package lint

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file says what can be wrong with the `hits_addend` of a request, whatever limit it meets.

var (
	// headerFormat captures the header that a cost is read from.
	headerFormat = regexp.MustCompile(`^%(?:REQ|REQUEST_HEADER)\(([^?)]+)`)
	stateFormat  = regexp.MustCompile(`^%FILTER_STATE\(([^:)]+)`)
	// headerSetter matches the types of the filters that may set a header which their config does not show, or shows only in part.
	headerSetter = regexp.MustCompile(`\.(ext_authz|ext_proc|jwt_authn|lua|wasm|golang|dynamic_modules|composite|header_mutation)\.|ExtensionWithMatcher$`)
)

func (r *report) checkSentCost(s sending) {
	cost := s.cost()
	if !cost.present() || len(s.rates)+len(s.holding) == 0 {
		return
	}
	format := filledIn(strings.TrimSpace(cost.text("format")))
	switch {
	case responseFormat.MatchString(format):
		r.warn("envoy-cost", cost.position(), "send an estimate here, and what was used in a report with `apply_on_stream_done: true`",
			"this `hits_addend` reads the response before there is one, so Envoy always drops descriptor `%s`, and it limits nothing", describe(s.entries))
	case cost.flag("is_negative_hits"): // a refund need not fit, and nobody gains by losing one
	case format != "":
		r.checkCostSource(s, format)
	default:
		r.checkFixedCost(s)
	}
}

// checkCostSource finds a cost that some requests may lack. Envoy sends no descriptor for those.
func (r *report) checkCostSource(s sending, format string) {
	const (
		hint    = "use a fixed `number`, or have an earlier filter always set the value; a route's `request_headers_to_add` comes too late"
		dropped = "Envoy drops descriptor `%s` when its `hits_addend` finds no number, so "
	)
	at, entries := s.cost().position(), describe(s.entries)
	earlier, isKnown := s.call.filter.earlierFilters()
	if key := stateFormat.FindStringSubmatch(format); key != nil {
		if source := stateSource(earlier, key[1]); source != "" {
			format = source
		}
	}
	switch header := headerFormat.FindStringSubmatch(format); {
	case header != nil && setsNumber(earlier, header[1]):
	case header != nil && isKnown && !slices.ContainsFunc(earlier, maySetHeaders):
		r.warn("envoy-cost", at, hint, dropped+"a client escapes its limits by leaving out the header `%s`, and can also name any cost", entries, header[1])
	case header != nil:
		r.note("envoy-cost", at, hint, dropped+"a client escapes its limits unless an earlier filter always overwrites the header `%s`", entries, header[1])
	case lateFormat.MatchString(format) || strings.HasPrefix(format, "%CEL(") && strings.Contains(format, "request.headers"):
		r.note("envoy-cost", at, hint, dropped+"a request that lacks the value escapes its limits", entries)
	}
}

// earlierFilters returns the items of `http_filters` that run before the filter, if the files show them.
func (f filter) earlierFilters() (earlier []message, isKnown bool) {
	if f.manager == nil {
		return nil, false
	}
	i := slices.Index(f.manager.chain, f.chainEntry)
	if i < 0 {
		return nil, false
	}
	return f.manager.chain[:i], true
}

// maySetHeaders is also true of a filter whose type the files do not tell.
func maySetHeaders(chainEntry message) bool {
	typeURL, _ := chainEntry.get("typed_config").unpack()
	return typeURL == "" || headerSetter.MatchString(typeURL)
}

// settingsOf returns a list in the configs of all the filters that are switched on.
func settingsOf(chain []message, path ...string) (settings []message) {
	for _, chainEntry := range chain {
		_, config := chainEntry.get("typed_config").unpack()
		for _, name := range path {
			config = config.get(name)
		}
		if !chainEntry.flag("disabled") {
			settings = append(settings, config.items()...)
		}
	}
	return settings
}

// stateSource returns the format from which a set_filter_state filter fills the key, if one does.
func stateSource(chain []message, key string) string {
	for _, setting := range slices.Backward(settingsOf(chain, "on_request_headers")) {
		if setting.text("object_key") == key {
			return strings.TrimSpace(setting.get("format_string").get("text_format_source").text("inline_string"))
		}
	}
	return ""
}

// setsNumber reports whether a header_mutation filter overwrites the header with a fixed number.
// A mere default is not enough, since a client could still send text that is no number.
func setsNumber(chain []message, name string) bool {
	return slices.ContainsFunc(settingsOf(chain, "mutations", "request_mutations"), func(mutation message) bool {
		added := mutation.get("append")
		_, err := strconv.ParseUint(added.get("header").text("value"), 10, 64)
		return err == nil && strings.EqualFold(added.get("header").text("key"), name) && added.get("append_action").isEnum("OVERWRITE_IF_EXISTS_OR_ADD", 2)
	})
}

// checkFixedCost finds a `number` that a limit has no room for.
func (r *report) checkFixedCost(s sending) {
	cost, err := strconv.ParseInt(s.cost().text("number"), 10, 64)
	if err != nil || s.item.get("limit").present() { // an override has a room of its own
		return
	}
	for _, m := range s.rates {
		l := m.limit
		if l.Count == 0 || cost <= l.Capacity() {
			continue
		}
		say := r.warn
		if !m.isSure || s.mayLift {
			say = r.note
		}
		say("cost-above-burst", s.cost().position(), "raise the limit or its burst, or lower the `hits_addend`",
			"limit `%s` (%s) holds at most %d, so a request that costs %d never fits", l.Label, l.Position, l.Capacity(), cost)
	}
}
