package limiter_test

import (
	"context"
	"fmt"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/limiter"
)

// One export at a time.
func ExampleHold_Done() {
	l, _ := limiter.Open(limiter.Config{})
	defer l.Close()
	export := limiter.Demand{Name: "exports", Key: "acme", Limit: limiter.Concurrent(1, 10*time.Minute)}

	first, _ := l.Take(context.Background(), export)
	second, _ := l.Take(context.Background(), export)
	fmt.Println(first.Allowed(), second.Allowed(), second.Binding.Limit.Name)

	first.Hold.Done()
	third, _ := l.Take(context.Background(), export)
	defer third.Hold.Done()
	fmt.Println(third.Allowed())
	// Output:
	// true false exports
	// true
}

// A call to a model may use 4,000 tokens, and turns out to use 250.
func ExampleHold_Settle() {
	l, _ := limiter.Open(limiter.Config{})
	defer l.Close()
	call := limiter.Demand{Key: "acme", Limit: limiter.Per(10_000, bucket.Year), Cost: 4000, SettleWithin: 5 * time.Minute}

	first, _ := l.Take(context.Background(), call)
	fmt.Println(first.Binding.Remaining)
	first.Hold.Settle(250)

	second, _ := l.Take(context.Background(), call)
	fmt.Println(second.Binding.Remaining)
	// Output:
	// 6000
	// 5750
}

// Somebody else's API allows one call in 20 ms.
func ExampleLimiter_Wait() {
	l, _ := limiter.Open(limiter.Config{})
	defer l.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	for page := range 3 {
		if _, err := l.Wait(ctx, limiter.Demand{Key: "their API", Limit: limiter.Per(1, 20*time.Millisecond)}); err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println("fetch page", page)
	}
	// Output:
	// fetch page 0
	// fetch page 1
	// fetch page 2
}
