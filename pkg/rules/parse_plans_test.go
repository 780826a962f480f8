package rules

import (
	"errors"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/pkg/bucket"
)

func TestSettingsForPlans(t *testing.T) {
	d := domain(t, "headers: GitHub\nbody: problem\nkeys: {plan: {in_bucket: false}, customer: {in_bucket: true}}")
	if d.Headers != XRateLimitHeaders|GitHubHeaders || d.Body != ProblemBody || !d.Keys["plan"].NotInBucket || d.Keys["customer"].NotInBucket {
		t.Errorf("the headers are %s, the body is %s, and the keys are %+v", d.Headers, d.Body, d.Keys)
	}
	type read struct {
		align        bucket.Align
		months       int
		warnAt       float64
		unadvertised bool
	}
	const anchored = "algorithm: fixed_window, align: anchor, "
	for text, want := range map[string]read{
		anchored + "rate: 9/month":                        {align: bucket.Anchored, months: 1},
		anchored + "unit: year, requests_per_unit: 9":     {align: bucket.Anchored, months: 12},
		anchored + "rate: 9/5 months":                     {align: bucket.Anchored, months: 5},
		anchored + "rate: 9/30d":                          {align: bucket.Anchored},
		"rate: 9/day, warn_at: 87.5 %, advertise: false":  {warnAt: 87.5, unadvertised: true},
		"concurrent: 9, warn_at: '100%', advertise: true": {warnAt: 100},
		"rate: 9/day, warn_at: , advertise: ":             {},
	} {
		l := domain(t, "descriptors: [{key: a, rate_limit: {"+text+"}}]").Nodes[0].Limits[0]
		if got := (read{l.Align, l.Months, l.WarnAt, l.Unadvertised}); got != want {
			t.Errorf("%s is %+v, want %+v", text, got, want)
		}
	}
}

func TestMistakesInSettingsForPlans(t *testing.T) {
	limit := func(text string) string { return "descriptors: [{key: a, rate_limit: {" + text + "}}]" }
	const badShare = "`warn_at` must be a percentage above 0 and up to 100; write it with its sign"
	for text, want := range map[string]string{
		limit("rate: 9/day, warn_at: 80"):                                                   badShare,
		limit("rate: 9/day, warn_at: 0.8"):                                                  badShare,
		limit("rate: 9/day, warn_at: 0%"):                                                   badShare,
		limit("rate: 9/day, warn_at: 101%"):                                                 badShare,
		limit("rate: 9/day, warn_at: NaN%"):                                                 badShare,
		limit("rate: 9/day, advertise: never"):                                              "`advertise` must be",
		limit("rate: 9/day, advertize: false"):                                              "did you mean `advertise`?",
		limit("unlimited: true, warn_at: 80%"):                                              "`warn_at` cannot stand beside `unlimited: true`",
		limit("rate: 9/day, align: anchor"):                                                 "fixed_window",
		limit("rate: 9/day, algorithm: fixed_window, align: anchored"):                      "did you mean `anchor`?",
		limit("rate: 9/day, in_bucket: false"):                                              "under a key in `keys`",
		"keys: {plan: {in_bucket: maybe}}":                                                  "`in_bucket` must be",
		"body: problems":                                                                    "did you mean `problem`?",
		"body: none\n---\ndomain: t\nbody: problem":                                         "`body`",
		"keys: {plan: {in_bucket: false}}\n---\ndomain: t\nkeys: {plan: {in_bucket: true}}": "`in_bucket`",
	} {
		_, err := parseText("domain: t\n" + text)
		if problems, _ := errors.AsType[Problems](err); len(problems) != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v; want one problem, with %q", text, err, want)
		}
	}
}
