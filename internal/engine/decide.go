// Package engine decides requests. [Engine.Decide] lists the stages that a
// request goes through, and [Open] the layers of stores in the third of them.
// docs/architecture.md follows one request through both.
package engine

import (
	"context"

	"github.com/weir-ratelimit/weir/internal/engine/allornothing"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// A Call is one request on its way through the stages.
type Call struct {
	Request Request // what is asked
	Plan    Plan    // which buckets that concerns
	Verdict Verdict // what the answer is
}

// A Batch is calls that are decided together, and the working memory for that.
// A Batch that is used again allocates nothing. It is not safe for concurrent use.
type Batch struct {
	Calls []Call

	translator Translator
	planner    planner
	charges    []store.Request // of the calls that have any
	undoer     allornothing.Undoer
}

// NewBatch returns an empty batch.
func NewBatch(translator Translator) *Batch { return &Batch{translator: translator} }

// Decide gives each call of a batch its verdict, even if the store fails.
// Every stage runs for the whole batch before the next one starts.
func (e *Engine) Decide(ctx context.Context, b *Batch) {
	// 1. Plan: look in the lists, find the limits, and name their buckets (plan.go).
	b.plan()
	// 2. Refuse the requests that meet a banned bucket (bans.go).
	e.applyBans(b)
	// 3. Settle: have the layers of stores decide and pay the charges (open.go).
	e.settle(ctx, b)
	// 4. Undo what was paid for requests that were refused after all (package allornothing).
	e.undoRefused(ctx, b)
	// 5. Tell other replicas and regions what has been spent (package fleet).
	e.report(b)
	// 6. Verdict: read how each limit stands, and pick the one that binds (verdict.go).
	//    An allowed request that holds something gets its ticket (holds.go).
	b.conclude()
	// 7. Count each refusal towards its limit's penalty (bans.go).
	e.countRefusals(b)
}

func (b *Batch) plan() {
	for i := range b.Calls {
		b.planner.plan(&b.Calls[i], b.translator)
	}
}

func (e *Engine) settle(ctx context.Context, b *Batch) {
	b.collectCharges()
	if len(b.charges) > 0 {
		e.layers.Take(ctx, b.charges)
	}
}

func (e *Engine) undoRefused(ctx context.Context, b *Batch) {
	for i := range b.Calls {
		if plan := &b.Calls[i].Plan; !plan.banned && b.translator.Refuses(plan) {
			plan.Charges.AlreadyRefused = true
		}
	}
	b.collectCharges()
	b.undoer.UndoRefused(ctx, e.layers, b.charges)
}

func (e *Engine) report(b *Batch) {
	if e.onTake == nil {
		return
	}
	for _, charges := range b.charges {
		e.onTake(charges)
	}
}

func (b *Batch) conclude() {
	for i := range b.Calls {
		call := &b.Calls[i]
		if !call.Plan.banned {
			b.read(call)
		}
		call.conclude()
		if call.Plan.holds {
			call.issueTicket()
		}
	}
}

func (b *Batch) read(call *Call) {
	call.Plan.ReadStandings()
	b.translator.Standings(&call.Plan)
	call.noteStore()
	if call.Plan.holds {
		call.readHolds()
	}
}

func (b *Batch) collectCharges() {
	b.charges = b.charges[:0]
	for i := range b.Calls {
		if charges := b.Calls[i].Plan.Charges; len(charges.Buckets) > 0 {
			b.charges = append(b.charges, charges)
		}
	}
}
