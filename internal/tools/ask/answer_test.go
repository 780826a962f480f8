package ask

import (
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/envoy"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store/memory"
)

func TestWhatOnlyTheMetadataTellsIsShown(t *testing.T) {
	const text = `{domain: t, headers: none, descriptors: [{key: k, rate_limit: [
  {name: quota, rate: 2/day, warn_at: 50%}, {name: trial, rate: 0/hour, shadow_mode: true}]}]}`
	set, err := rules.Parse([]rules.File{{Path: "r", Data: []byte(text)}}, rules.Options{})
	if err != nil {
		t.Fatal(err)
	}
	l := limiter.New(memory.New(memory.Options{}))
	defer l.Close()
	l.SetRules(set)
	req := limiter.Request{Domain: "t", Descriptors: []limiter.Descriptor{{Entries: []rules.Entry{{Key: "k", Value: "a"}}}}}
	d := l.Check(t.Context(), req)
	reply, err := envoy.Reply(nil, &req, &d)
	if err != nil {
		t.Fatal(err)
	}
	const want = "  limit quota has reached its warn_at\n  limit trial would have refused, but is in shadow mode\n"
	if got := decode(req, reply).String(); !strings.HasSuffix(got, want) {
		t.Errorf("the answer is\n%s", got)
	}
}
