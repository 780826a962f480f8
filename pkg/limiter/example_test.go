package limiter_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A refused request costs its tenant nothing.
func ExampleLimiter_Take() {
	l, err := limiter.Open(limiter.Config{}) // set Redis.URL to share the buckets
	if err != nil {
		log.Fatal(err)
	}
	defer l.Close()

	for range 3 {
		d, err := l.Take(context.Background(),
			limiter.Demand{Key: "user:ann", Limit: limiter.Per(2, time.Hour)},
			limiter.Demand{Key: "tenant:acme", Limit: limiter.Per(100, 24*time.Hour), Cost: 10},
		)
		if err != nil {
			log.Fatal(err)
		}
		wait, _ := d.RetryAfter()
		fmt.Println(d.Allowed(), d.Statuses[1].Binding.Remaining, wait.Round(10*time.Minute))
	}
	// Output:
	// true 90 0s
	// true 80 0s
	// false 80 30m0s
}

func ExampleLimiter_Check() {
	// rules.Load reads a file or a folder.
	set, err := rules.Parse([]rules.File{{Path: "jobs.yaml", Data: []byte(`
domain: jobs
blacklist: {user: [mallory]}
descriptors:
  - {key: user, rate_limit: 1/hour}
`)}}, rules.Options{})
	if err != nil {
		log.Fatal(err)
	}
	l, err := limiter.Open(limiter.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer l.Close()
	l.SetRules(set)

	for _, user := range []string{"ann", "ann", "mallory"} {
		d := l.Check(context.Background(), limiter.Request{
			Domain:      "jobs",
			Descriptors: []limiter.Descriptor{{Entries: []rules.Entry{{Key: "user", Value: user}}}},
		})
		fmt.Println(user, d.Reason)
	}
	// Output:
	// ann within_limit
	// ann over_limit
	// mallory blacklisted
}
