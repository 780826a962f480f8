package rules

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// FuzzParse checks that any text loads or gets Problems with positions, and
// that what loads can match any entries, given as key,value,key,value.
func FuzzParse(f *testing.F) {
	examples, _ := filepath.Glob("../../examples/*/rules/*.yaml") // only a bad pattern fails
	for _, path := range append(examples, "../../rules/api.yaml") {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text), "api_key,sk_pro_1,endpoint,/a/../export?%zz,remote_address,::ffff:10.0.0.1")
	}
	f.Add("domain: a\ndescriptors:\n- &n {key: k, regex: 'v+', cost: 2, rate_limit: [1.5/10s]}\n- {key: j, cidr: ['::/0'], descriptors: [*n]}\n---\ndomain: a\n", "j,::1,k,vv")
	f.Add("domain: a\ndescriptors: [{<<: {key: k}, value: a*b, rate_limit: {unit: day, requests_per_unit: 0}}]", "k,a\xffb")

	f.Fuzz(func(t *testing.T, text, descriptor string) {
		set, err := parseText(text)
		if err != nil {
			checkPositions(t, err)
			return
		}
		var entries []Entry
		for pair := range slices.Chunk(strings.SplitN(descriptor, ",", 32), 2) {
			entries = append(entries, Entry{Key: pair[0], Value: pair[len(pair)-1]})
		}
		var m Match
		for _, domain := range set.Domains() {
			for n := range len(entries) + 1 {
				domain.Match(entries[:n], &m)
				for _, met := range m.Limits {
					if met.Limit == nil || met.Depth > len(m.Entries) {
						t.Fatalf("%v met %+v", m.Entries, met)
					}
					m.AppendIdentity(nil, met)
					m.ShardValue(met)
				}
			}
			domain.Trace(entries)
		}
	})
}

func checkPositions(t *testing.T, err error) {
	t.Helper()
	problems, _ := errors.AsType[Problems](err)
	if len(problems) == 0 {
		t.Fatalf("not Problems: %v", err)
	}
	for _, p := range problems {
		if p.Position.File == "" || p.Position.Line < 1 || p.Position.Col < 1 || p.Msg == "" {
			t.Fatalf("no position or no message: %s", p)
		}
	}
}
