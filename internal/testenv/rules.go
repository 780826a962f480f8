package testenv

import (
	"testing"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

// Rules loads one rule file from its text.
func Rules(t testing.TB, text string) *rules.Set {
	t.Helper()
	set, err := rules.Parse([]rules.File{{Path: "rules.yaml", Data: []byte(text)}}, rules.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return set
}
