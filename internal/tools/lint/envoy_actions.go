package lint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/internal/text/ruletext"
)

// An entry is what one of Envoy's actions adds to a descriptor.
type entry struct {
	key         string   // empty if the file does not tell
	values      []string // nil if it depends on the request
	optional    bool     // when it finds nothing, the descriptor is sent without it
	conditional bool     // the descriptor is sent only for the requests that it matches
	isPath      bool     // the value is the request's `:path`, with its query
	hasDefault  bool     // it has a `default_value`
	input       input
	action      message
}

// defaultKeys holds the keys of the actions that need no descriptor_key.
var defaultKeys = map[string]string{
	"source_cluster": "source_cluster", "destination_cluster": "destination_cluster",
	"remote_address": "remote_address", "masked_remote_address": "masked_remote_address",
	"generic_key": "generic_key", "header_value_match": "header_match",
	"query_parameter_value_match": "query_match", "remote_address_match": "remote_address_match",
	"query_parameters": "query_param",
}

func defaultKey(action field) string {
	for kind, key := range defaultKeys {
		if action.is(kind) {
			return key
		}
	}
	return ""
}

// isDescriptor tells an item of Envoy's `rate_limits` from other programs' lists of `actions`.
func isDescriptor(item message) bool {
	for _, action := range item.get("actions").items() {
		for _, f := range action.fields() {
			if f.value.isMapping() && (defaultKey(f) != "" || f.value.get("descriptor_key", "typed_config").present()) {
				return true
			}
		}
	}
	return false
}

// readDescriptor reads an item of `rate_limits`, or of a network filter's `descriptors`.
func readDescriptor(item message) []entry {
	var entries []entry
	for _, e := range item.get("entries").items() {
		entries = append(entries, entry{key: filledIn(e.text("key")), values: literal(e.text("value")), action: e})
	}
	for _, action := range item.get("actions").items() {
		for _, f := range action.fields() {
			e := readAction(f)
			e.key, e.action = filledIn(e.key), action
			entries = append(entries, e)
		}
	}
	if len(entries) == 0 { // such as a placeholder for the whole list
		return []entry{{action: item}}
	}
	return entries
}

func readAction(action field) entry {
	config := action.value
	if action.is("extension") {
		return readExtension(config)
	}
	return entry{
		key:         cmp.Or(config.text("descriptor_key"), defaultKey(action)),
		values:      literal(config.text("descriptor_value")),
		optional:    config.flag("skip_if_absent"),
		conditional: action.is("header_value_match", "query_parameter_value_match", "remote_address_match"),
		isPath:      action.is("request_headers") && namesPath(config),
		hasDefault:  config.text("default_value") != "",
		input:       readInput(action),
	}
}

func readExtension(config message) entry {
	typeURL, extension := config.get("typed_config").unpack()
	if strings.HasSuffix(typeURL, "Input") { // a matcher input, which is keyed by its name
		return entry{key: config.text("name"), optional: true, isPath: strings.HasSuffix(typeURL, ".HttpRequestHeaderMatchInput") && namesPath(extension)}
	}
	return entry{
		key:      extension.text("descriptor_key"),
		optional: extension.flag("skip_if_error") || extension.flag("skip_if_absent"),
		isPath:   extension.text("text") == "request.path",
	}
}

func namesPath(config message) bool { return strings.EqualFold(config.text("header_name"), ":path") }

// literal returns the one value that a text gives, or nil if it is a format string or a placeholder.
func literal(text string) []string {
	if filledIn(text) == "" || strings.Contains(text, "%") {
		return nil
	}
	return []string{text}
}

// variants returns the descriptor with and without each optional entry, or nil if it cannot tell.
func variants(entries []entry) [][]entry {
	const most = 256
	all := [][]entry{nil}
	for _, e := range entries {
		if e.key == "" || len(all) > most {
			return nil
		}
		for i, without := range all {
			if all[i] = append(slices.Clip(without), e); e.optional {
				all = append(all, without)
			}
		}
	}
	return all
}

func describe(entries []entry) string {
	steps := make([]string, len(entries))
	for i, e := range entries {
		if steps[i] = e.key; e.values != nil {
			steps[i] += "=" + ruletext.Values(e.key, e.values)
		}
	}
	return strings.Join(steps, ", ")
}
