package control

import (
	"fmt"

	"github.com/weir-ratelimit/weir/internal/mask"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A fitter says whether entries fit one set of rules.
type fitter struct {
	set *rules.Set
}

func newFitter(set *rules.Set) *fitter { return &fitter{set: set} }

func (f *fitter) check(e *Entry) error {
	alone := map[string]rules.Additions{}
	e.addTo(alone)
	if _, err := f.set.With(alone); err != nil {
		return err
	}
	if d := f.set.Domain(e.Domain); e.Kind == Tier && e.Key != d.Tiers.From {
		return fmt.Errorf("the domain's tiers come from %q, not %q", d.Tiers.From, mask.Short(e.Key, maxDetail))
	}
	return nil
}
