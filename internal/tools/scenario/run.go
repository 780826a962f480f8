package scenario

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"

	"github.com/weir-ratelimit/weir/internal/envoy"
	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/tools/simulation"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// none is the value of a fact that does not apply.
const none = "none"

func (t test) run(set *rules.Set, dialect *envoy.Dialect) ([]Failure, error) {
	domain, err := t.domainIn(set)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.position, err)
	}
	if err := t.checkAbsentHeaders(dialect); err != nil {
		return nil, err
	}
	l := simulation.New(set, t.start)
	defer l.Close()
	open := openRequests{}
	var seen tally
	for _, s := range t.steps {
		l.Now = l.Now.Add(s.advance)
		if s.closing != nil {
			if failure := open.close(l.Limiter, s.closing); failure != nil {
				failure.LastAnswer = seen.lastAnswer()
				return []Failure{*failure}, nil
			}
		}
		if s.times == 0 {
			continue
		}
		req := &limiter.Request{Domain: domain, Descriptors: s.descriptors}
		seen = tally{}
		for range s.times {
			l.CheckInto(context.Background(), req, &seen.last)
			refused := envoy.Refuses(dialect, &seen.last)
			seen.count(refused)
			if s.keep != "" && !refused {
				open[s.keep] = append(open[s.keep], newOpenRequest(req, &seen.last))
			}
		}
		if len(s.expect) == 0 {
			continue
		}
		if seen.reply, err = envoy.Reply(dialect, req, &seen.last); err != nil {
			return nil, fmt.Errorf("%s: %w", t.position, err)
		}
		// Later steps build on this one, so their failures would only be echoes.
		if failures := seen.compare(s.expect); failures != nil {
			return failures, nil
		}
	}
	return nil, nil
}

// domainIn refuses an unknown domain: it allows everything, so a test of it would pass for the wrong reason.
func (t test) domainIn(set *rules.Set) (string, error) {
	if t.domain == "" {
		name, err := descriptor.OnlyDomain(set)
		if err != nil {
			return "", fmt.Errorf("%w; name one with `domain:`", err)
		}
		return name, nil
	}
	if set.Domain(t.domain) == nil {
		return "", fmt.Errorf("the rules have no domain %q; they have %s", t.domain, strings.Join(descriptor.Domains(set), ", "))
	}
	return t.domain, nil
}

// A tally is what the requests of one step came to.
type tally struct {
	allowed, refused, shadowRefused int
	last                            limiter.Decision
	reply                           *rls.RateLimitResponse // to the last request
}

func (t *tally) count(refused bool) {
	if refused {
		t.refused++
	} else {
		t.allowed++
	}
	sparedByServer := !refused && !t.last.Allowed() // under drop-in mode's SHADOW_MODE
	if sparedByServer || slices.ContainsFunc(t.last.Outcomes, func(o limiter.Outcome) bool { return o.Exceeded && o.Limit.Shadow }) {
		t.shadowRefused++
	}
}

func (t *tally) facts() map[string]string {
	facts := map[string]string{
		"allowed": strconv.Itoa(t.allowed), "refused": strconv.Itoa(t.refused), "shadow_refused": strconv.Itoa(t.shadowRefused),
		"reason": t.last.Reason.String(), "limit": none, "warning": none, "remaining": none, "retry_after": none,
	}
	if o := t.last.Binding; o != nil {
		facts["limit"], facts["remaining"] = o.Limit.Label, strconv.FormatInt(o.Remaining, 10)
	}
	if o := t.last.Warning(); o != nil {
		facts["warning"] = o.Limit.Label
	}
	addReplyFacts(facts, t.reply)
	facts["code"] = cmp.Or(facts[bodyFact+".error.code"], facts[bodyFact+".code"], none)
	// The header is what clients go by, rounding included.
	if wait, err := time.ParseDuration(facts[headerPrefix+"retry-after"] + "s"); err == nil {
		facts["retry_after"] = wait.String()
	}
	return facts
}

func (t *tally) compare(expected []expectation) (failures []Failure) {
	facts := t.facts()
	for _, e := range expected {
		if got, canBeExpected := valueOf(facts, e.fact); got != e.want || !canBeExpected {
			failures = append(failures, Failure{Position: e.position.String(), Fact: e.fact, Want: e.want, Got: got, LastAnswer: t.lastAnswer()})
		}
	}
	return failures
}

func (t *tally) lastAnswer() string {
	if o := t.last.Binding; o != nil {
		return fmt.Sprintf("%s, by limit %s (%s)", t.last.Reason, o.Limit.Label, o.Limit.Position)
	}
	if t.last.Reason == limiter.NoLimit {
		return t.last.Reason.String() + "; `weir explain` says why"
	}
	return t.last.Reason.String()
}
