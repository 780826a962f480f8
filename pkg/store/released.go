package store

// Programs may set and read a Bucket's deprecated fields, in stores of their
// own or in wrappers around ours. So that they and Weir can never disagree, a
// kind and a scope are kept in those very fields, and only this file knows how.
// They cannot spell the kinds from LateSpend on, which have a field of their own. A store
// that limiter.New was given never meets a LateSpend, nor the others unless it is a HoldKeeper.

// Kind returns the kind of b's charge.
func (b *Bucket) Kind() Kind {
	switch {
	case b.Cost < 0 && b.Always:
		return Undo
	case b.Cost < 0:
		return Refund
	case b.newerKind != Spend:
		return b.newerKind
	case b.Always && b.Shadow:
		return Book
	case b.Always:
		return Meter
	case b.Shadow:
		return Trial
	}
	return Spend
}

// SetKind sets the kind of b's charge. The Cost must be negative for a Refund
// or an Undo, and for no other kind.
func (b *Bucket) SetKind(kind Kind) {
	b.Always = kind == Meter || kind == Book || kind == Undo || kind.EndsHolds()
	b.Shadow = kind == Trial || kind == Book || kind == LateSpend || kind == TrialHold || kind.EndsHolds()
	b.newerKind = Spend
	if kind >= LateSpend {
		b.newerKind = kind
	}
}

// Scope returns who spends from b.
func (b *Bucket) Scope() Scope {
	if b.Shared {
		return Global
	}
	return Regional
}

// SetScope says who spends from b.
func (b *Bucket) SetScope(scope Scope) { b.Shared = scope == Global }

// amend applies the one exception that a Bucket can make to the terms of its kind.
func (b *Bucket) amend(terms Terms) Terms {
	if b.Spared && b.Cost >= 0 {
		terms.PaidIfRefused = false
	}
	return terms
}

// Revocable reports whether b, given the verdict of those that were asked with
// it, paid a cost that must go back if the request is refused elsewhere.
//
// Deprecated: use b.Paid && !b.Charged(true).
func (b *Bucket) Revocable(refused bool) bool {
	return b.Err == nil && b.Charged(refused) && !b.Charged(true)
}

// Revoke takes b's lease away, and returns the refund of all that b was charged.
//
// Deprecated: use b.Undo(b.Cost + b.Leased).
func (b *Bucket) Revoke() Bucket {
	undo := b.Undo(b.Cost + b.Leased)
	b.Leased = 0
	return undo
}
