package store

import "github.com/weir-ratelimit/weir/pkg/bucket"

// A Kind says what sort of charge a request puts on a bucket. Its [Terms] say
// exactly how it behaves.
type Kind uint8

// The kinds of charge. Their numbers travel to the Redis script.
const (
	// Spend is the ordinary charge, which is paid only if the whole request is allowed.
	Spend Kind = iota
	// Meter is the charge of `charge: always`, which is paid whatever the verdict.
	Meter
	// Trial is a Spend that cannot refuse, as that of a shadow limit.
	Trial
	// Book enters a cost that has been decided elsewhere, so it neither refuses nor can be refused.
	Book
	// Refund gives tokens back at the client's request.
	Refund
	// Undo takes an earlier charge back, together with any debt that it caused.
	Undo
	// LateSpend enters a cost that was admitted a while ago, without the store.
	// It is never exceeded: the part that fits is paid. See [Bucket.PayLate].
	LateSpend
	// Hold is a Spend that is remembered under its request's ticket until a report ends it, or it
	// lapses. On a concurrent limit it takes a slot, and on another its cost is an estimate.
	Hold
	// TrialHold is a Hold that cannot refuse, as that of a shadow limit.
	TrialHold
	// Release reports that a request has ended. Its slot is freed, or its estimate stands.
	Release
	// Settle reports what a request has used, which replaces its estimate. See [Bucket.Replace].
	Settle
	// Vacate ends all the holds of a bucket, as part of a reset.
	Vacate
)

// Holds reports whether a charge of this kind takes or ends holds. Such a charge needs a [Holder].
func (k Kind) Holds() bool { return k >= Hold }

// EndsHolds reports whether the kind is Release, Settle or Vacate. Such a charge
// is never exceeded, and may be sent twice: with a ticket, the second does nothing.
func (k Kind) EndsHolds() bool { return k >= Release }

// Terms are one row of the table of kinds. A charge that fits is always paid
// when its request is allowed; the terms say what happens otherwise.
type Terms struct {
	PaidIfRefused  bool // when it fits, and something else refuses the request
	PaidIfExceeded bool // when it does not fit
	CanRefuse      bool // when it does not fit, the request is refused
	Depth          Depth
}

// A Depth is how far below empty a bucket may go. What lies deeper is forgiven
// when the bucket is next read, as after its limit has been cut.
type Depth uint8

// The depths. They bound a token bucket's debt; a window's ends with the window.
const (
	NoDebt      Depth = iota // at worst empty
	ShallowDebt              // up to its capacity below empty
	DeepDebt                 // up to ten times its capacity below empty
)

// kinds is the table of kinds, by which the stores in Go and in Lua both go.
var kinds = [...]struct {
	name string
	Terms
}{
	Spend:  {"spend", Terms{PaidIfRefused: false, PaidIfExceeded: false, CanRefuse: true, Depth: NoDebt}},
	Meter:  {"meter", Terms{PaidIfRefused: true, PaidIfExceeded: true, CanRefuse: true, Depth: DeepDebt}},
	Trial:  {"trial", Terms{PaidIfRefused: false, PaidIfExceeded: false, CanRefuse: false, Depth: NoDebt}},
	Book:   {"book", Terms{PaidIfRefused: true, PaidIfExceeded: true, CanRefuse: false, Depth: DeepDebt}},
	Refund: {"refund", Terms{PaidIfRefused: true, PaidIfExceeded: true, CanRefuse: false, Depth: NoDebt}},
	Undo:   {"undo", Terms{PaidIfRefused: true, PaidIfExceeded: true, CanRefuse: false, Depth: DeepDebt}},

	// A LateSpend makes no debt. But its limit may since have been raised, so it must not forgive what looks like one.
	LateSpend: {"late spend", Terms{PaidIfRefused: true, PaidIfExceeded: false, CanRefuse: false, Depth: DeepDebt}},

	// A Hold makes no debt either, but must not forgive that of a Settle.
	Hold:      {"hold", Terms{PaidIfRefused: false, PaidIfExceeded: false, CanRefuse: true, Depth: DeepDebt}},
	TrialHold: {"trial hold", Terms{PaidIfRefused: false, PaidIfExceeded: false, CanRefuse: false, Depth: DeepDebt}},
	Release:   {"release", Terms{PaidIfRefused: true, PaidIfExceeded: true, CanRefuse: false, Depth: DeepDebt}},
	Settle:    {"settle", Terms{PaidIfRefused: true, PaidIfExceeded: true, CanRefuse: false, Depth: DeepDebt}},
	Vacate:    {"vacate", Terms{PaidIfRefused: true, PaidIfExceeded: true, CanRefuse: false, Depth: DeepDebt}},
}

// String is the kind's name, in lower case.
func (k Kind) String() string { return kinds[k].name }

// A Scope says who spends from a bucket.
type Scope uint8

// The scopes.
const (
	// Regional buckets are spent from through one store alone.
	Regional Scope = iota
	// Global buckets are also spent from through other stores, whose spending
	// is booked here a moment late. So they may run into debt under any kind:
	// if that were forgiven, each store would hand out the whole limit.
	Global
)

// Terms returns the row of b's kind, with the depth that b's scope needs.
func (b *Bucket) Terms() Terms {
	terms := b.amend(kinds[b.Kind()].Terms)
	if b.Scope() == Global {
		terms.Depth = max(terms.Depth, ShallowDebt)
	}
	return terms
}

// ComesFirst reports whether b is applied before its request is judged, as a negative cost and a charge that ends holds are.
func (b *Bucket) ComesFirst() bool { return b.Cost < 0 || b.newerKind.EndsHolds() }

// Refuses reports, once Exceeded is known, whether the bucket stops its request.
func (b *Bucket) Refuses() bool { return b.Exceeded && b.Terms().CanRefuse }

// Charged reports, once Exceeded is known, whether the bucket must pay a
// positive cost, given the request's verdict.
func (b *Bucket) Charged(refused bool) bool {
	switch {
	case b.Cost <= 0, b.onlyChecks():
		return false
	case b.Exceeded:
		return b.Terms().PaidIfExceeded
	case refused:
		return b.Terms().PaidIfRefused
	}
	return true
}

func (b *Bucket) onlyChecks() bool {
	return b.Holder != nil && b.Holder.Ticket == Ticket{} && !b.Kind().EndsHolds()
}

// Advance is bucket.Limit.Advance, with no more debt than b's terms allow.
func (b *Bucket) Advance(s bucket.State, now bucket.Instant) bucket.State {
	depth := b.Terms().Depth
	if depth == ShallowDebt && b.Limit.Algorithm == bucket.TokenBucket {
		s.Spent = min(s.Spent, 2*float64(b.Limit.Capacity()))
	}
	return b.Limit.Advance(s, now, depth != NoDebt)
}

// Undo returns the charge that takes back an amount that b has paid.
// A hold is taken back whole, by a report that its request has used nothing.
func (b *Bucket) Undo(amount int64) Bucket {
	undo := Bucket{Key: b.Key, Group: b.Group, Limit: b.Limit, Cost: -amount, OnFailure: b.OnFailure}
	undo.SetKind(Undo)
	undo.SetScope(b.Scope())
	if b.Err == nil { // otherwise a fallback paid, and the store may know nothing of the charge
		undo.PaidAt = b.Now
	}
	if b.Kind().Holds() {
		undo.Cost, undo.Holder = 0, b.Holder
		undo.SetKind(Settle)
		return undo
	}
	if a := b.Limit.Algorithm; a == bucket.FixedWindow || a == bucket.SlidingWindowCounter {
		undo.Window = b.State.At
	}
	return undo
}
