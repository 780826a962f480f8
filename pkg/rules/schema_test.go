package rules

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/weir-ratelimit/weir/internal/text/quantity"
	"github.com/weir-ratelimit/weir/internal/text/yamldoc"
	"github.com/weir-ratelimit/weir/schema"
)

// A schemaPart is as much of a JSON Schema as names keys and words.
type schemaPart struct {
	Description             string
	Enum                    []string
	AnyOf                   []schemaPart
	Properties, Definitions map[string]schemaPart
}

func (s schemaPart) words() []string {
	words := s.Enum
	for _, option := range s.AnyOf {
		words = append(words, option.words()...)
	}
	return words
}

func TestSchemaHasTheLoadersKeysAndWords(t *testing.T) {
	var root schemaPart
	if err := json.Unmarshal([]byte(schema.Rules()), &root); err != nil {
		t.Fatal(err)
	}
	defined := root.Definitions
	parts := map[section]schemaPart{
		topSection: root, nodeSection: defined["descriptor"], limitSection: defined["limit"],
		tiersSection: defined["tiers"], keySection: defined["keyOptions"], replacesSection: defined["replaced"],
		penaltySection: defined["penalty"],
	}
	choices := newChoices()
	choices["unit"] = quantity.UnitNames()
	for s, syntax := range newGrammar() {
		properties := parts[section(s)].Properties
		if got, want := slices.Sorted(maps.Keys(properties)), slices.Sorted(slices.Values(syntax.keys)); !slices.Equal(got, want) {
			t.Errorf("%s the schema has %v, the loader %v", syntax.where, got, want)
		}
		for key, property := range properties {
			if got := property.words(); !slices.Equal(got, choices[key]) {
				t.Errorf("%s: the schema has %v, the loader %v", key, got, choices[key])
			}
			if property.Description == "" {
				t.Errorf("%s has no description", key)
			}
		}
	}
}

// schemaValidator returns a function that holds each document of a file to the schema.
func schemaValidator(t *testing.T) func(data []byte) error {
	t.Helper()
	compiled, err := jsonschema.NewCompiler().Compile("../../schema/rules.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return func(data []byte) error {
		docs, err := yamldoc.Documents(data)
		if err != nil {
			return err
		}
		for _, doc := range docs {
			var value any
			if err := doc.Decode(&value); err != nil {
				return err
			}
			if err := compiled.Validate(value); err != nil {
				return err
			}
		}
		return nil
	}
}

func TestShippedRulesMeetTheSchema(t *testing.T) {
	validate := schemaValidator(t)
	files, err := Read("../../rules")
	if err != nil {
		t.Fatal(err)
	}
	examples, _ := Read("../../examples") // they hold other YAML too
	for _, f := range examples {
		if strings.Contains(filepath.ToSlash(f.Path), "/rules") {
			files = append(files, f)
		}
	}
	for _, f := range files {
		if err := validate(f.Data); err != nil {
			t.Errorf("%s: %v", f.Path, err)
		}
	}
}

func TestSchemaAndLoaderAgree(t *testing.T) {
	validate := schemaValidator(t)
	for keys, valid := range map[string]bool{
		"value: 7, shadow_mode: yes":                                                    true,
		"rate_limit: [100 per minute, {rate: 5/10s}]":                                   true,
		"rate_limit: {requests_per_unit: '5', unit: MINUTES}":                           true,
		"rate_limit: {requests_per_unit: 5, unit: minuet}":                              false,
		"rate_limit: {rate: 1/day, burst: 0}":                                           false,
		"rate_limit: 100":                                                               false,
		"rate_limit: {rate: 1/s, penalty: {after: 5, within: 1m, ban: 1h30m}}":          true,
		"rate_limit: {rate: 1/s, penalty: {after: 5, within: 1m}}":                      false,
		"rate_limit: {rate: 1/s, penalty: {after: 0, within: 1m, ban: 1m}}":             false,
		"rate_limit: {rate: 1/s, penalty: {after: 5, within: 60, ban: 1m}}":             false,
		"rate_limit: {concurrent: '3', max_hold: 1h30m, on_failure: deny}":              true,
		"rate_limit: [{concurrent: 0}, {rate: 1/s, charge: settled, max_hold: 2 days}]": true,
		"rate_limit: {concurrent: -1}":                                                  false,
		"rate_limit: {concurrent: 1.5}":                                                 false,
		"rate_limit: {concurrent: 1000001}":                                             false,
		"rate_limit: {concurrent: many}":                                                false,
		"rate_limit: {concurrent: 3, max_hold: 300}":                                    false,
		"rate_limit: {rate: 1/s, algorithm: concurrent}":                                false,
		"rate_limit: 3 at once":                                                         false,
		"burst: 1":                                                                      false,
		"value: [a]":                                                                    false,
		"shadow_mode: maybe":                                                            false,
		"descriptors: [{value: a}]":                                                     false,
	} {
		text := "domain: t\ndescriptors: [{key: a, " + keys + "}]"
		_, loadErr := parseText(text)
		if schemaErr := validate([]byte(text)); (loadErr == nil) != valid || (schemaErr == nil) != valid {
			t.Errorf("%s: want valid=%t; the loader says %v, the schema %v", keys, valid, loadErr, schemaErr)
		}
	}
}
