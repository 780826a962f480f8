// Package simulation is the real engine on a store in memory, with a clock that its user sets.
package simulation

import (
	"time"

	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store/memory"
)

// A Simulation decides as one replica would at the time Now. All its buckets start full.
type Simulation struct {
	*limiter.Limiter
	Now time.Time
}

// New returns a Simulation, which must be closed.
func New(set *rules.Set, start time.Time) *Simulation {
	s := &Simulation{Now: start}
	s.Limiter = limiter.New(memory.New(memory.Options{Now: func() time.Time { return s.Now }}))
	s.SetRules(set)
	return s
}
