package standin

import (
	"strings"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A Restorer makes the stand-ins of named values meet the items of one set of rules.
type Restorer struct {
	rules *rules.Set
	items map[namedIn][]item // filled when the first such stand-in comes
	added map[addedFor]bool
}

type namedIn struct{ domain, token string }

type addedFor struct {
	domain string
	rules.Entry
}

// NewRestorer returns a Restorer for the rules.
func NewRestorer(set *rules.Set) *Restorer { return &Restorer{rules: set, added: map[addedFor]bool{}} }

// Rules returns the rules to decide by. They change as Restore meets the stand-ins of `sha256:` items.
func (r *Restorer) Rules() *rules.Set { return r.rules }

// Restore returns the value that the rules name, if the entry's stands for one, or else the entry's own.
// Where the rules have only the value's hash, it adds the stand-in beside that.
func (r *Restorer) Restore(domain string, e rules.Entry) string {
	at := strings.Index(e.Value, namedMark)
	if at < 0 || len(e.Value) < at+len(namedMark)+tokenDigits {
		return e.Value
	}
	items := r.itemsFor(domain, e.Value[at:at+len(namedMark)+tokenDigits])
	for _, i := range items {
		if i.value != "" {
			return i.value
		}
	}
	if len(items) > 0 && !r.added[addedFor{domain, e}] {
		r.added[addedFor{domain, e}] = true
		for _, i := range items {
			if i.key == e.Key {
				r.add(domain, i.add, e.Value)
			}
		}
	}
	return e.Value
}

func (r *Restorer) add(domain string, like rules.Additions, value string) {
	with := func(items []rules.Item) (out []rules.Item) {
		for _, i := range items {
			out = append(out, rules.Item{Group: i.Group, Value: value})
		}
		return out
	}
	add := rules.Additions{Whitelist: with(like.Whitelist), Blacklist: with(like.Blacklist), Members: with(like.Members)}
	r.rules = r.rules.Amend(nil, []rules.Amendment{{Additions: add, Domain: domain, Rank: int64(len(r.added))}})
}

func (r *Restorer) itemsFor(domain, token string) []item {
	if r.items == nil {
		r.items = map[namedIn][]item{}
		for _, d := range r.rules.Domains() {
			eachItem(d, func(i item) {
				in := namedIn{d.Name, namedToken(i.sum)}
				r.items[in] = append(r.items[in], i)
			})
		}
	}
	return r.items[namedIn{domain, token}]
}
