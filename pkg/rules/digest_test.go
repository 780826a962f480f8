package rules

import (
	"testing"

	"github.com/weir-ratelimit/weir/pkg/bucket"
)

func TestDigestFollowsContentNotNames(t *testing.T) {
	const (
		narrow = "domain: api\ndescriptors: [{key: path, value: /a*, rate_limit: 1/day}]"
		wide   = "domain: api\ndescriptors: [{key: path, value: /*, rate_limit: 9/day}]"
		other  = "domain: web"
	)
	load := func(files map[string]string) *Set {
		set, err := Load(folder(t, files), Options{})
		if err != nil {
			t.Fatal(err)
		}
		return set
	}
	first := load(map[string]string{"a.yaml": narrow, "b.yaml": wide, "c.yaml": other})
	for why, c := range map[string]struct {
		files map[string]string
		equal bool
	}{
		"other names":                    {map[string]string{"x.yml": narrow, "y/y.yaml": wide, "z.yaml": other}, true},
		"domains in another order":       {map[string]string{"b.yaml": narrow, "c.yaml": wide, "a.yaml": other}, true},
		"another pattern comes first":    {map[string]string{"b.yaml": narrow, "a.yaml": wide, "c.yaml": other}, false},
		"a file is missing":              {map[string]string{"a.yaml": narrow, "c.yaml": other}, false},
		"the same names with other text": {map[string]string{"a.yaml": narrow, "b.yaml": wide, "c.yaml": other + "\nheaders: none"}, false},
	} {
		set := load(c.files)
		if (set.Digest() == first.Digest()) != c.equal || set.Hash() == first.Hash() {
			t.Errorf("%s: digests %s and %s, hashes %s and %s", why, first.Digest(), set.Digest(), first.Hash(), set.Hash())
		}
	}
}

func TestDigestFollowsTheWayOfCounting(t *testing.T) {
	files := []File{{"a.yaml", []byte("domain: api\ndescriptors: [{key: k, rate_limit: 1/day}]")}}
	seen := map[string]bool{}
	for _, opts := range []Options{{}, {DefaultAlgorithm: bucket.FixedWindow}, {Compat: &Compat{}}, {Compat: &Compat{CalendarMonths: true}}} {
		set, _ := Parse(files, opts)
		if seen[set.Digest()] {
			t.Errorf("under %+v the rules count otherwise, but have the same digest", opts)
		}
		seen[set.Digest()] = true
	}
}
