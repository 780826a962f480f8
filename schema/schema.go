// Package schema holds the JSON Schema of rule files, for editors.
package schema

import _ "embed"

//go:embed rules.schema.json
var rules string

// Rules returns the schema as JSON.
func Rules() string { return rules }
