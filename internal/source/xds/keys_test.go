package xds

import (
	"strings"
	"testing"

	rlsconf "github.com/envoyproxy/go-control-plane/ratelimit/config/ratelimit/v3"

	"github.com/weir-ratelimit/weir/internal/testenv/xdsenv"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

func TestRuleKeysReachEveryLimitThatCounts(t *testing.T) {
	config := xdsenv.PerKey("api", 1)
	config.Descriptors[0].Descriptors = []*rlsconf.RateLimitDescriptor{
		{Key: "trial", RateLimit: xdsenv.Yearly(1), ShadowMode: true},
		{Key: "free", RateLimit: &rlsconf.RateLimitPolicy{Unlimited: true}},
	}
	text, err := RuleKeys{Charge: "always", Headers: "none"}.ruleText(config)
	if err != nil || strings.Count(string(text), `charge: "always"`) != 2 || !strings.Contains(string(text), `headers: "none"`) {
		t.Errorf("got %v and\n%s", err, text)
	}
	if _, err := rules.Parse([]rules.File{{Path: "api.yaml", Data: text}}, rules.Options{}); err != nil {
		t.Error(err)
	}
}

func TestEveryStyleOfHeadersCanBeChosen(t *testing.T) {
	for _, style := range []string{"x-ratelimit", "ietf", "both-12", "github"} {
		if err := (RuleKeys{Headers: style}).Check(); err != nil {
			t.Errorf("%s: %v", style, err)
		}
	}
}

func TestAWrongRuleKeyNamesTheRightOnes(t *testing.T) {
	for keys, want := range map[RuleKeys]string{{Charge: "alway"}: "always", {Headers: "non"}: "none"} {
		if err := keys.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q named", keys, err, want)
		}
	}
}
