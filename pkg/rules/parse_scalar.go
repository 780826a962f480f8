package rules

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weir-ratelimit/weir/internal/text/quantity"
	"github.com/weir-ratelimit/weir/internal/text/spelling"
)

// Each reader here reports a bad value itself. Its ok is false then, and for an absent field.

// text reads a scalar as it was typed, so `007` and `yes` stay what they are.
func (p *parser) text(f field) (text string, ok bool) {
	if !f.present() {
		return "", false
	}
	if f.value.Kind != yaml.ScalarNode {
		hint := "put text that holds brackets or `: ` in quotes"
		if f.name == "value" && f.value.Kind == yaml.SequenceNode {
			hint = "use `values` for a list"
		}
		p.fail(f.value, quoted(f.name)+" needs a single value here", hint)
		return "", false
	}
	return f.value.Value, true
}

// word reads text that must not be empty.
func (p *parser) word(f field) (word string, ok bool) {
	word, ok = p.text(f)
	if ok && word == "" {
		p.fail(f.value, quoted(f.name)+" has an empty value", "fill it in, or remove it")
	}
	return word, word != ""
}

// requiredWord reads a word that the mapping must have.
func (p *parser) requiredWord(m mapping, name, hint string) string {
	if !m.get(name).present() {
		p.require(m, name, hint)
	}
	word, _ := p.word(m.get(name))
	return word
}

// flag reads a YAML 1.1 boolean, as envoyproxy/ratelimit does. Absent means false.
func (p *parser) flag(f field) bool {
	text, ok := p.text(f)
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "y", "on":
		return true
	case "false", "no", "n", "off":
	default:
		if ok {
			p.fail(f.value, quoted(f.name)+" must be true or false", "")
		}
	}
	return false
}

// choice reads one of the key's choices, in any case, and returns its index.
func (p *parser) choice(f field) (index int, ok bool) {
	text, ok := p.text(f)
	if !ok {
		return 0, false
	}
	words := p.choices[f.name]
	index = slices.Index(words, strings.ToLower(strings.TrimSpace(text)))
	if index < 0 {
		p.fail(f.value, "unknown "+f.name+" "+quoted(text), spelling.Suggest(text, words))
		return 0, false
	}
	return index, true
}

// percentage reads a share above 0% and up to 100%. It is 0 if absent or bad.
func (p *parser) percentage(f field) float64 {
	text, ok := p.text(f)
	if !ok {
		return 0
	}
	number, hasSign := strings.CutSuffix(strings.TrimSpace(text), "%")
	percent, bad := quantity.ParseNumber(strings.TrimSpace(number))
	if !hasSign || bad != nil || percent <= 0 || percent > 100 {
		p.fail(f.value, quoted(f.name)+" must be a percentage above 0 and up to 100", "write it with its sign, like `80%`")
		return 0
	}
	return percent
}

// integer reads a whole number from least to most.
func (p *parser) integer(f field, least, most int64) (n int64, ok bool) {
	text, ok := p.text(f)
	if !ok {
		return 0, false
	}
	if bad := quantity.Ambiguous(strings.Trim(text, "+ ")); bad != nil {
		p.fail(f.value, bad.Msg, bad.Hint)
		return 0, false
	}
	number, bad := quantity.ParseNumber(text)
	n = int64(number)
	if bad != nil || float64(n) != number || n < least || n > most {
		p.fail(f.value, fmt.Sprintf("%s must be a whole number from %d to %d", quoted(f.name), least, most), "")
		return 0, false
	}
	return n, true
}
