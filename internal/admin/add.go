package admin

import (
	"context"
	"errors"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/source/control"
)

func (a *api) addEntries(ctx context.Context, c call, in wire.AddRequest) (wire.Entries, error) {
	if err := checkBulk(in.Reason, in.Caution, "entries", len(in.Entries)); err != nil {
		return wire.Entries{}, err
	}
	r, found := a.newReview(ctx), &objections{noun: "entry", items: len(in.Entries)}
	check := control.NewChecker(r.rules)
	change := control.Change{Reason: in.Reason}
	added := map[control.Target]placed{}
	for i, wanted := range in.Entries {
		e, err := a.newEntry(wanted)
		if _, isCallers := errors.AsType[*failure](err); err != nil && !isCallers {
			return wire.Entries{}, err
		}
		if err == nil {
			err = check(e)
		}
		if err != nil {
			found.mistake(i, err)
			continue
		}
		if wanted.Raise {
			r.raiseFromHolder(&e)
		}
		doubts := r.doubtsOf(e, wanted)
		if i == 0 && len(in.Entries) > 1 && headingDoubts(wanted.Value) != nil {
			doubts = headingDoubts(wanted.Value) // it explains whatever else is odd about the line
		}
		found.doubt(i, doubts...)
		about := control.TargetOf(r.rules, &e)
		if earlier, isRepeated := added[about]; isRepeated {
			found.doubt(i, replacementDoubts(change.Add[earlier.inChange], e)...)
			change.Add[earlier.inChange] = e
		} else {
			added[about] = placed{inRequest: i, inChange: len(change.Add)}
			change.Add = append(change.Add, e)
		}
	}
	a.replaceOlder(r, &change, added, found)
	return a.conclude(ctx, c, r, change, found, in.Caution)
}

// placed says where an entry stands in the request, and in the change, which has no repeats.
type placed struct{ inRequest, inChange int }

func (r *review) doubtsOf(e control.Entry, wanted wire.NewEntry) []string {
	if e.Kind == control.Override {
		return append(r.overrideDoubts(e, wanted.Ref != "", wanted.Raise), raiseDoubts(r.rules, e, wanted.Multiplier)...)
	}
	return r.itemDoubts(e, wanted.Ref != "")
}

// replaceOlder has the change remove the entries whose targets it takes over.
func (a *api) replaceOlder(r *review, change *control.Change, added map[control.Target]placed, found *objections) {
	for _, e := range change.Add {
		for _, old := range a.Control.WithTargetOf(e) {
			change.Remove = append(change.Remove, old.ID)
			found.doubt(added[control.TargetOf(r.rules, &e)].inRequest, replacementDoubts(old, e)...)
		}
	}
}

// conclude refuses a change that adds entries, previews it, or makes it.
func (a *api) conclude(ctx context.Context, c call, r *review, change control.Change, found *objections, caution wire.Caution) (wire.Entries, error) {
	preview, err := found.settle(caution)
	if err != nil {
		return wire.Entries{}, err
	}
	if caution.DryRun {
		if err := a.checkEntriesRead(); err != nil {
			return wire.Entries{}, err
		}
		a.previewChange(r, change, &preview)
		return wire.Entries{Entries: []wire.Entry{}, Total: len(change.Add), Preview: preview}, nil
	}
	answer, err := a.apply(ctx, c, change)
	answer.Preview = preview
	return answer, err
}
