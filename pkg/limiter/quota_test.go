package limiter

import (
	"testing"

	"github.com/weir-ratelimit/weir/pkg/store"
)

func TestWhatASpentQuotaRefusesIsNotChargedInOtherRegions(t *testing.T) {
	b := newBench(t, `
descriptors:
  - {key: quota, quota_mode: true, rate_limit: 1/day}
  - {key: world, rate_limit: {rate: 10/day, scope: global}}`)
	var reported int64
	b.onTake = func(req store.Request) {
		for _, charge := range req.Buckets {
			if charge.Shared && (charge.Cost < 0 || charge.Charged(req.Refused())) {
				reported += charge.Cost
			}
		}
	}
	for range 5 {
		b.ask("quota=1 world=1")
	}
	if reported != 1 {
		t.Errorf("one request passed, and %d are reported", reported)
	}
}
