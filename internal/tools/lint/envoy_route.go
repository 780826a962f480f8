package lint

import (
	"maps"
	"slices"
	"strings"
)

const perRouteType = ".RateLimitPerRoute"

// A route is a place where requests end up, with what it inherits.
type route struct {
	manager *manager // nil unless the route is written inside one
	table   message  // its route configuration, if the file shows it
	scope   scope
	// comesFrom is set if this route stands for others that are not in the files. It is the setting that fetches them.
	comesFrom message

	hostItems, ownItems []message // of the `rate_limits` of its virtual host, and of its own
	includesHost        bool      // by include_vh_rate_limits
	answersItself       bool      // Envoy asks nothing about a redirect or a direct response
	isOvertaken         bool      // an earlier route takes all its requests
	isLoose             bool      // it stands for one item with nothing around it, which may share a route with others
	perFilter           map[string]perFilter

	actions        []message // its `route`, of which Istio's patches may give several
	removedHeaders []message // the items of each `request_headers_to_remove` on the way to it
	addedHeaders   []message // and of each `request_headers_to_add`
}

// perFilter is what the most specific `typed_per_filter_config` says to the filter of some name.
type perFilter struct {
	config   message // a RateLimitPerRoute, or absent
	disabled bool
}

// isRoute asks for more than a field named `route`, which other programs' files have too.
func isRoute(m message, at route) bool {
	action := m.get("route")
	if !action.isMapping() && !m.get("redirect", "direct_response", "non_forwarding_action").present() {
		return false
	}
	at.enterRoute(m)
	return at.manager != nil || at.table.present() || at.hasSettings()
}

// enterHost takes in what a virtual host or a route configuration says, and reports whether it has any limits.
func (r *route) enterHost(m message) bool {
	items := r.itemsOf(m)
	r.hostItems = append(slices.Clip(r.hostItems), items...)
	r.readHeaderChanges(m)
	return r.readPerFilter(m) || len(items) > 0
}

func (r *route) enterRoute(m message) {
	action := m.get("route")
	r.ownItems = append(slices.Clip(r.ownItems), r.itemsOf(action)...)
	r.includesHost = r.includesHost || action.flag("include_vh_rate_limits")
	r.answersItself = m.get("redirect", "direct_response", "non_forwarding_action").present()
	if action.present() {
		r.actions = append(slices.Clip(r.actions), action)
	}
	r.readHeaderChanges(m)
	r.readPerFilter(m)
}

func (r *route) readHeaderChanges(m message) {
	r.removedHeaders = append(slices.Clip(r.removedHeaders), m.get("request_headers_to_remove").items()...)
	r.addedHeaders = append(slices.Clip(r.addedHeaders), m.get("request_headers_to_add").items()...)
}

// itemsOf returns a message's `rate_limits`. Outside a route configuration, that name alone may be any program's.
func (r *route) itemsOf(m message) []message {
	isEnvoys := r.table.present() || r.scope != nil
	return slices.DeleteFunc(m.get("rate_limits").items(), func(item message) bool { return !isEnvoys && !isDescriptor(item) })
}

// readPerFilter reports whether it found a RateLimitPerRoute. One of those replaces a less specific one whole.
func (r *route) readPerFilter(m message) (found bool) {
	fields := m.get("typed_per_filter_config", "per_filter_config").fields()
	if len(fields) == 0 {
		return false
	}
	own := map[string]perFilter{}
	maps.Copy(own, r.perFilter)
	for _, f := range fields {
		typeURL, config := f.value.unpack()
		isWrapped := strings.HasSuffix(f.value.text("@type"), ".FilterConfig")
		switch {
		case isWrapped && (typeURL == "" || f.value.flag("disabled")): // it only switches the filter on or off
			own[f.name] = perFilter{own[f.name].config, f.value.flag("disabled")}
		case strings.HasSuffix(typeURL, perRouteType) || typeURL == "" && filterName.MatchString(f.name):
			own[f.name], found = perFilter{config: config}, true
		}
	}
	r.perFilter = own
	return found
}

func (r *route) hasSettings() bool {
	return len(r.hostItems)+len(r.ownItems)+len(r.configuredFilters()) > 0
}

// configuredFilters returns the names under which the route has a RateLimitPerRoute.
func (r *route) configuredFilters() []string {
	var names []string
	for name, settings := range r.perFilter {
		if settings.config.present() {
			names = append(names, name)
		}
	}
	return names
}

// takesHostItems follows Envoy: a route's own `rate_limits`, of any stage, hide its virtual host's.
func (r *route) takesHostItems(perRoute message) bool {
	option := perRoute.get("vh_rate_limits")
	switch {
	case r.includesHost || option.isEnum("INCLUDE", 1):
		return true
	case option.isEnum("IGNORE", 2):
		return false
	}
	return len(r.ownItems) == 0
}

// takenPrefixes are those of earlier routes that have no other condition.
type takenPrefixes map[string]bool

func (t takenPrefixes) add(match message) {
	if prefix := match.get("prefix"); prefix.present() && len(match.fields()) == 1 {
		t[prefix.Value] = true
	}
}

// cover reports whether all the paths that a route matches are sure to be taken.
func (t takenPrefixes) cover(match message) bool {
	start := match.get("prefix", "path", "path_separated_prefix")
	text := "/" // all that is known of a regex, a template, or text in any case
	switch {
	case start.present() && !match.get("case_sensitive").present():
		text = start.Value
	case !start.present() && !match.get("safe_regex", "path_match_policy").present():
		return false
	}
	for end := range min(len(text), maxPrefixBytes) + 1 {
		if t[text[:end]] {
			return true
		}
	}
	return false
}

// maxPrefixBytes keeps the look-up of a very long path linear.
const maxPrefixBytes = 256
