package scenario

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// This file is about requests that last: a step keeps them under a name, and a later one closes them.

// maxKept bounds the tickets that one step has to remember.
const maxKept = 100_000

// A closing is a step that ends kept requests, oldest first.
type closing struct {
	name     string
	count    int       // 0 for all that are open
	used     []*uint64 // none, one for all descriptors, or one for each; a nil item reports no cost
	position rules.Position
}

// keep reads the name under which a step keeps its requests.
func (p *parser) keep(n *yaml.Node, s step) string {
	name := p.text(n, "keep")
	if name == "" {
		return ""
	}
	if s.times > maxKept {
		p.fail(n, "a step can keep at most %d requests; lower `times`", maxKept)
	}
	if earlier, ok := p.kept[name]; ok && earlier != len(s.descriptors) {
		p.fail(n, "%#.40q already names requests with another number of descriptors; choose another name", name)
	}
	p.kept[name] = len(s.descriptors)
	return name
}

// closing reads a step that has `close`.
func (p *parser) closing(f map[string]*yaml.Node) *closing {
	for _, key := range slices.Sorted(maps.Keys(f)) {
		switch key {
		case "close", "times", "used":
		case "cost":
			p.fail(f[key], "`cost` cannot stand beside `close`; give what the request has used as `used`")
		default:
			p.fail(f[key], "`%s` cannot stand beside `close`, which takes only `times` and `used`; put it in a step with `send`", key)
		}
	}
	n := f["close"]
	c := &closing{name: p.text(n, "close"), position: p.position(n)}
	descriptors, isKept := p.kept[c.name]
	if !isKept && c.name != "" {
		p.fail(n, "no earlier step of this test keeps %#.40q; %s", c.name, p.keptNames())
	}
	if f["times"] != nil {
		c.count = int(p.number(f["times"], "times", 1, maxTimes))
	}
	switch used := f["used"]; {
	case used == nil:
	case used.Kind != yaml.SequenceNode:
		c.used = []*uint64{p.used(used)}
	case isKept && len(used.Content) != descriptors:
		p.fail(used, "`used` must be one number, or a list with an item for each descriptor of %#.40q, which has %d", c.name, descriptors)
	default:
		for _, item := range p.items(n, used, "used") {
			c.used = append(c.used, p.used(item))
		}
	}
	return c
}

func (p *parser) keptNames() string {
	if len(p.kept) == 0 {
		return "add `keep` with that name to the step that sends the request"
	}
	return fmt.Sprintf("the names so far are %.200s", strings.Join(slices.Sorted(maps.Keys(p.kept)), ", "))
}

func (p *parser) used(n *yaml.Node) *uint64 {
	if n.Value == none {
		return nil
	}
	return new(p.number(n, "used", 0, bucket.MaxCount))
}

// An openRequest was allowed, and has not been closed.
type openRequest struct {
	*limiter.Request
	ticket        string // empty if it holds nothing
	chargesReport bool   // it met a limit that charges what was used, with or without a ticket
}

func newOpenRequest(req *limiter.Request, d *limiter.Decision) openRequest {
	chargesReport := slices.ContainsFunc(d.Outcomes, func(o limiter.Outcome) bool { return o.Limit.Settled || o.Limit.ChargeAlways })
	return openRequest{req, d.Hold.Ticket(), chargesReport}
}

// openRequests are those of one test by their name, oldest first.
type openRequests map[string][]openRequest

// close sends the reports. Having too few open requests is a failure and no error, since the rules decide how many there are.
func (open openRequests) close(l *limiter.Limiter, c *closing) *Failure {
	requests := open[c.name]
	if least := max(c.count, 1); len(requests) < least {
		return &Failure{
			Position: c.position.String(), Fact: "the count of open `" + c.name + "` requests",
			Want: "at least " + strconv.Itoa(least), Got: strconv.Itoa(len(requests)),
		}
	}
	count := cmp.Or(c.count, len(requests))
	hasUse := slices.ContainsFunc(c.used, func(cost *uint64) bool { return cost != nil })
	for _, r := range requests[:count] {
		if hasUse && r.ticket == "" && !r.chargesReport {
			return &Failure{
				Position: c.position.String(), Fact: "what a `" + c.name + "` request holds",
				Got: "nothing", Want: "an estimate for `used` to replace; it met no limit with `charge: settled` or `charge: always`",
			}
		}
		l.Check(context.Background(), r.report(c.used))
	}
	open[c.name] = requests[count:]
	return nil
}

// report is what Envoy sends when the request ends: the same descriptors, each with the ticket.
func (r openRequest) report(used []*uint64) limiter.Request {
	report := limiter.Request{Domain: r.Domain}
	for i, sent := range r.Descriptors {
		ticket := rules.Entry{Key: rules.TicketKey, Value: cmp.Or(r.ticket, none)}
		d := limiter.Descriptor{Entries: append(slices.Clip(sent.Entries), ticket), Override: sent.Override}
		if len(used) > 0 {
			if cost := used[min(i, len(used)-1)]; cost != nil {
				d.Cost, d.HasCost = *cost, true
			}
		}
		report.Descriptors = append(report.Descriptors, d)
	}
	return report
}
