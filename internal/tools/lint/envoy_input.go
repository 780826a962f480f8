package lint

import (
	"cmp"
	"strings"
)

// An input is where an action gets its value. The zero input is one that the file does not tell.
type input struct{ kind, name string }

// The kinds of input that several actions share, or that a check asks for. Any other is named by its action's default key.
const (
	textInput     = "text"
	headerInput   = "header"
	metadataInput = "metadata"
)

func readInput(action field) input {
	config := action.value
	var in input
	switch {
	case config.get("descriptor_value").present():
		if literal(config.text("descriptor_value")) != nil {
			in = input{textInput, config.text("descriptor_value")}
		}
	case action.is("request_headers"):
		in = input{headerInput, strings.ToLower(config.text("header_name"))}
	case action.is("metadata", "dynamic_metadata"):
		in = input{metadataInput, metadataName(config)}
	case action.is("masked_remote_address"):
		in = input{defaultKey(action), cmp.Or(config.text("v4_prefix_mask_len"), "32") + "/" + cmp.Or(config.text("v6_prefix_mask_len"), "128")}
	default:
		in = input{defaultKey(action), config.text("query_parameter_name")}
	}
	if placeholder.MatchString(in.name) {
		return input{}
	}
	return in
}

// metadataName writes the key and the path of a `metadata` action as Envoy's formats do: "namespace:key".
func metadataName(config message) string {
	key := config.get("metadata_key")
	name := key.text("key")
	for _, step := range key.get("path").items() {
		name += ":" + step.text("key")
	}
	if source := config.get("source"); source.present() && !source.isEnum("DYNAMIC", 0) {
		name += " of " + source.Value
	}
	return name
}

// differsFrom reports whether the two cannot be relied on to give one value.
func (in input) differsFrom(other input) bool {
	mayBeCopy := in.kind != other.kind && (in.kind == metadataInput || other.kind == metadataInput)
	return in.kind != "" && other.kind != "" && !mayBeCopy && in.asReceived() != other.asReceived()
}

// originalOf maps the headers in which Envoy keeps what it has rewritten, and one that has two names.
var originalOf = map[string]string{
	"x-envoy-original-path": ":path", "x-envoy-original-host": ":authority", "x-forwarded-host": ":authority", "host": ":authority",
}

func (in input) asReceived() input {
	if in.kind == headerInput {
		in.name = cmp.Or(originalOf[in.name], in.name)
	}
	return in
}
