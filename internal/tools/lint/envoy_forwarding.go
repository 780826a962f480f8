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

// changerOf returns the setting that removes or rewrites the header that an action reads, if any.
// Envoy builds a report from the headers as they were forwarded.
func (r *route) changerOf(in input) message {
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
	return message{}
}

// A timeLimit is how long a request may last. The zero timeLimit is one that the files do not tell.
type timeLimit struct {
	length  time.Duration // 0 for as long as it likes
	setting message       // the route's action, if the length is Envoy's default
}

// longestRequest is the lower of `timeout` and `max_stream_duration`. An idle timeout does not bound a stream that keeps sending.
func (r *route) longestRequest(m *manager) timeLimit {
	timeout := r.setting("timeout")
	var longest timeLimit
	switch {
	case timeout.present():
		longest = readTimeLimit(timeout)
	case len(r.actions) > 0 && r.scope == nil: // Istio sets a timeout of its own, which no patch shows
		longest = timeLimit{defaultRouteTimeout, r.actions[0]}
	}
	stream := r.setting("max_stream_duration").get("max_stream_duration")
	if m != nil {
		stream = cmp.Or(stream, m.maxStreamDuration)
	}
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

func (r *report) checkMaxHold(l *rules.Limit, longest timeLimit) {
	effect := "gives up its slot while it runs"
	if l.Settled {
		effect = "pays both its estimate and its use"
	}
	switch maxHold := ruletext.Duration(l.MaxHold()); {
	case !longest.setting.present():
	case longest.length == 0:
		r.note("envoy-max-hold", l.Position, "bound the route with `max_stream_duration`, unless no request lasts that long",
			"a route has no timeout (%s), and a request that outlasts the max_hold of %s %s", longest.setting.position(), maxHold, effect)
	case l.MaxHold() < longest.length:
		r.warn("envoy-max-hold", l.Position, "raise `max_hold`, or lower the route's `timeout`",
			"a request may last %s (%s), and one that outlasts the max_hold of %s %s", ruletext.Duration(longest.length), longest.setting.position(), maxHold, effect)
	}
}
