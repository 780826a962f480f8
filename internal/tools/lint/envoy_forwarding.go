package lint

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/ruletext"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// This file is what a route does between a request and its report: how long it waits, and which headers it changes.

const defaultRouteTimeout = 15 * time.Second

// setting returns a field of the route's action. Of Istio's patches, the last one wins.
func (r *route) setting(names ...string) message {
	for _, action := range slices.Backward(r.actions) {
		if value := action.get(names...); value.present() {
			return value
		}
	}
	return message{}
}

// changerOf returns the setting that removes, rewrites or adds to the header that an entry reads, if any.
// Envoy builds a report from the headers as they were forwarded.
func (r *route) changerOf(e entry) message {
	in := e.input
	switch {
	case in.kind != headerInput:
		return message{}
	case in.name == ":path":
		return r.setting("prefix_rewrite", "regex_rewrite", "path_rewrite_policy", "path_rewrite")
	case in.name == ":authority" || in.name == "host":
		if auto := r.setting("auto_host_rewrite"); auto.present() && auto.Value != "false" {
			return auto
		}
		return r.setting("host_rewrite_literal", "host_rewrite_header", "host_rewrite_path_regex", "host_rewrite")
	}
	for _, name := range r.removedHeaders {
		if strings.EqualFold(name.Value, in.name) {
			return name
		}
	}
	for _, added := range r.addedHeaders {
		// A request without the header sends no descriptor, unless the entry can do without it.
		isHarmless := added.get("append_action").isEnum("ADD_IF_ABSENT", 1) && !e.optional && !e.hasDefault
		if name := added.get("header").get("key"); name.present() && strings.EqualFold(name.Value, in.name) && !isHarmless {
			return name
		}
	}
	return message{}
}

// A timeLimit is how long a request may last. The zero timeLimit is one that the files do not tell.
type timeLimit struct {
	length  time.Duration // 0 for as long as it likes
	setting message       // the route's action, if the length is Envoy's default
}

// streamDuration returns the `max_stream_duration` in force, which is the only bound on a whole request.
func (r *route) streamDuration(m *manager) message {
	own := r.setting("max_stream_duration").get("max_stream_duration")
	if m == nil {
		return own
	}
	return cmp.Or(own, m.maxStreamDuration)
}

// mayOutlast reports whether the files show that nothing ends a stream in less than the given time.
func (r *route) mayOutlast(length time.Duration, m *manager) bool {
	stream := r.streamDuration(m)
	if !stream.present() {
		return m != nil && len(r.actions) > 0 // otherwise the bound may be in another file
	}
	bound := readTimeLimit(stream)
	return bound.setting.present() && (bound.length == 0 || bound.length >= length)
}

// longestRequest is the lower of `timeout` and `max_stream_duration`, and so holds for a request that is uploaded at once.
// An idle timeout does not bound a stream that keeps sending.
func (r *route) longestRequest(m *manager) timeLimit {
	timeout := r.setting("timeout")
	var longest timeLimit
	switch {
	case timeout.present():
		longest = readTimeLimit(timeout)
	case len(r.actions) > 0 && r.scope == nil: // Istio sets a timeout of its own, which no patch shows
		longest = timeLimit{defaultRouteTimeout, r.actions[0]}
	}
	stream := r.streamDuration(m)
	if !stream.present() || !longest.setting.present() {
		return longest
	}
	bound := readTimeLimit(stream)
	if !bound.setting.present() || bound.length > 0 && (longest.length == 0 || bound.length < longest.length) {
		return bound
	}
	return longest
}

// readTimeLimit reads a protobuf Duration, which is `1.5s` or `{seconds: 1}`.
func readTimeLimit(m message) timeLimit {
	text := m.Value
	if m.isMapping() {
		text = cmp.Or(m.text("seconds"), "0") + "s" + cmp.Or(m.text("nanos"), "0") + "ns"
	}
	length, err := time.ParseDuration(text)
	if err != nil {
		return timeLimit{}
	}
	return timeLimit{length, m}
}

func (r *report) checkMaxHold(l *rules.Limit, on *route, m *manager) {
	effect := "gives up its slot while it runs"
	if l.Settled {
		effect = "pays both its estimate and its use"
	}
	const boundHint = "set `max_stream_duration` below `max_hold`, unless no request lasts that long"
	longest := on.longestRequest(m)
	switch maxHold := ruletext.Duration(l.MaxHold()); {
	case longest.setting.present() && longest.length == 0:
		r.note("envoy-max-hold", l.Position, boundHint,
			"a route has no timeout (%s), and a request that outlasts the max_hold of %s %s", longest.setting.position(), maxHold, effect)
	// The hold starts before the route's timeout does, and the report takes time to arrive, so an equal max_hold is too short.
	case longest.setting.present() && l.MaxHold() <= longest.length:
		r.warn("envoy-max-hold", l.Position, "raise `max_hold` above that, or set `max_stream_duration` below `max_hold`",
			"a request may last %s (%s), and one that outlasts the max_hold of %s %s", ruletext.Duration(longest.length), longest.setting.position(), maxHold, effect)
	case on.mayOutlast(l.MaxHold(), m):
		r.note("envoy-max-hold", l.Position, boundHint,
			"nothing ends a slow upload within the max_hold of %s, since a route's timeout starts after the upload, and a request that outlasts max_hold %s", maxHold, effect)
	}
}
