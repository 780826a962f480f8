package tracing

import (
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdk "go.opentelemetry.io/otel/sdk/trace"

	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store/memory"
)

// described returns a line with the attributes of a decision's span, and one for each of its events.
func described(t *testing.T, d limiter.Decision) string {
	_, span := sdk.NewTracerProvider(sdk.WithSampler(sdk.AlwaysSample())).Tracer("test").Start(t.Context(), spanName)
	describe(span, &d)
	line := func(name string, attributes []attribute.KeyValue) string {
		set := attribute.NewSet(attributes...)
		return strings.ReplaceAll(name+" "+set.Encoded(attribute.DefaultEncoder())+"\n", "ratelimit.", "")
	}
	text := line("span", span.(sdk.ReadOnlySpan).Attributes())
	for _, event := range span.(sdk.ReadOnlySpan).Events() {
		text += line(event.Name, event.Attributes)
	}
	return text
}

func TestSpansSayWhatIsHeldAndSettled(t *testing.T) {
	const text = "{domain: api, descriptors: [{key: user, rate_limit: [{name: at-once, concurrent: 3}, {name: tokens, rate: 100/year, charge: settled}]}]}"
	set, err := rules.Parse([]rules.File{{Path: "api.yaml", Data: []byte(text)}}, rules.Options{})
	if err != nil {
		t.Fatal(err)
	}
	l := limiter.New(memory.New(memory.Options{}))
	defer l.Close()
	l.SetRules(set)
	check := func(cost uint64, more ...rules.Entry) limiter.Decision {
		sent := limiter.Descriptor{Entries: append(more, rules.Entry{Key: "user", Value: "ann"}), Cost: cost, HasCost: true}
		return l.Check(t.Context(), limiter.Request{Domain: "api", Descriptors: []limiter.Descriptor{sent}})
	}
	request := check(40)
	report := check(25, rules.Entry{Key: rules.TicketKey, Value: request.Hold.Ticket()})
	const want = `span allowed=true,degraded=false,descriptors=1,domain=api,limit=tokens,reason=within_limit,remaining=60
hold event=taken,limit=at-once,slots_in_use=1
hold estimate=40,event=taken,limit=tokens
span degraded=false,descriptors=1,domain=api,report=true
report event=ended,limit=at-once,slots_in_use=0
report charged=-15,event=ended,limit=tokens
`
	if got := described(t, request) + described(t, report); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
