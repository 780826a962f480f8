package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/weir-ratelimit/weir/internal/text/bounded"
	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/text/yamldoc"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

const (
	maxTimes = 10_000_000
	// maxFileBytes has room for maxNodes values of a usual length.
	maxFileBytes = 32 << 20
)

func read(file string) ([]test, error) {
	data, err := bounded.ReadFile(file, maxFileBytes)
	if _, ok := errors.AsType[*bounded.TooLargeError](err); ok {
		return nil, fmt.Errorf("%s: %w; split it", file, err)
	}
	if err != nil {
		return nil, err
	}
	return parse(file, data)
}

func parse(file string, data []byte) ([]test, error) {
	p := &parser{file: file, budget: yamldoc.NewBudget(maxNodes)}
	documents := p.decode(data)
	if p.problems != nil {
		return nil, p.problems
	}
	var tests []test
	for _, root := range documents {
		if root.Tag != "!!null" {
			tests = append(tests, p.document(root)...)
		}
	}
	if len(tests) == 0 && p.problems == nil {
		p.fail(&yaml.Node{Line: 1, Column: 1}, "the file holds no tests; start it with `tests:`")
	}
	if p.problems == nil {
		return tests, nil
	}
	slices.SortStableFunc(p.problems, func(a, b rules.Problem) int { return cmp.Compare(a.Position.Line, b.Position.Line) })
	return nil, slices.Compact(p.problems)
}

func (p *parser) document(n *yaml.Node) (tests []test) {
	f := p.fields(n, "a test file", "domain", "start", "tests")
	if f == nil {
		return nil
	}
	// This day starts a week, a month and a year, so every calendar window in UTC is fresh.
	defaults := test{start: time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)}
	p.setting(f, &defaults)
	for _, item := range p.items(n, f["tests"], "tests") {
		tests = append(tests, p.test(item, defaults))
	}
	return tests
}

// setting reads what a file says for all its tests, or a test for itself.
func (p *parser) setting(f map[string]*yaml.Node, t *test) {
	if n := f["domain"]; n != nil {
		t.domain = p.text(n, "domain")
	}
	if n := f["start"]; n != nil {
		t.start = p.instant(n, "start")
	}
}

func (p *parser) test(n *yaml.Node, t test) test {
	before := len(p.problems)
	f := p.fields(n, "a test", "name", "domain", "start", "steps")
	if f == nil {
		return t
	}
	if f["name"] == nil {
		p.fail(n, "`name` is missing")
	} else {
		t.name = p.text(f["name"], "name")
	}
	t.position = p.position(n)
	p.setting(f, &t)
	p.kept = map[string]int{}
	for _, item := range p.items(n, f["steps"], "steps") {
		t.steps = append(t.steps, p.step(item))
	}
	if len(p.problems) == before && !slices.ContainsFunc(t.steps, func(s step) bool { return len(s.expect) > 0 }) {
		p.fail(n, "the test expects nothing, so it cannot fail; add `expect` to a step")
	}
	return t
}

func (p *parser) step(n *yaml.Node) step {
	f := p.fields(n, "a step", "send", "times", "cost", "refund", "override", "keep", "expect", "advance", "close", "used")
	s := step{times: 1}
	switch {
	case f == nil:
		return s
	case f["advance"] != nil && len(f) == 1:
		return step{advance: p.duration(f["advance"], "advance")}
	case f["advance"] != nil:
		p.fail(f["advance"], "`advance` must be a step of its own")
		return s
	case f["close"] != nil:
		return step{closing: p.closing(f)}
	case f["send"] == nil:
		p.fail(n, "a step needs `send`, `advance` or `close`")
		return s
	case f["used"] != nil:
		p.fail(f["used"], "`used` belongs in a later step with `close`; give this one a name with `keep`")
	}
	items := []*yaml.Node{f["send"]}
	if f["send"].Kind == yaml.SequenceNode {
		items = p.items(n, f["send"], "send")
	}
	defaults := p.charge(f, limiter.Descriptor{})
	for _, item := range items {
		s.descriptors = append(s.descriptors, p.descriptor(item, defaults))
	}
	if f["times"] != nil {
		s.times = p.number(f["times"], "times", 1, maxTimes)
	}
	if f["keep"] != nil {
		s.keep = p.keep(f["keep"], s)
	}
	if f["expect"] != nil {
		s.expect = p.expectations(f["expect"], s.times)
	}
	return s
}

func (p *parser) descriptor(n *yaml.Node, d limiter.Descriptor) limiter.Descriptor {
	if n.Kind != yaml.ScalarNode {
		f := p.fields(n, "a descriptor that is not key=value text", "descriptor", "cost", "refund", "override")
		if f["descriptor"] == nil {
			p.fail(n, "`descriptor` is missing")
			return d
		}
		d, n = p.charge(f, d), f["descriptor"]
	}
	var err error
	if d.Entries, err = descriptor.Parse(n.Value); err != nil {
		p.fail(n, "%s", err)
	}
	return d
}

// charge reads what a step says for all its descriptors, or a descriptor for itself.
func (p *parser) charge(f map[string]*yaml.Node, d limiter.Descriptor) limiter.Descriptor {
	if n := f["cost"]; n != nil {
		d.Cost, d.HasCost = p.number(n, "cost", 0, bucket.MaxCount), true
	}
	if n := f["refund"]; n != nil {
		d.Refund = p.boolean(n, "refund")
	}
	if n := f["override"]; n != nil {
		var err error
		if d.Override, err = descriptor.ParseOverride(n.Value); err != nil {
			p.fail(n, "%s", err)
		}
	}
	return d
}
