package standin

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strings"

	"github.com/weir-ratelimit/weir/internal/text/naming"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A keyView is what one domain's rules make of one key's values, wherever in a descriptor they stand.
type keyView struct {
	domain   *rules.Domain // nil if the rules lack it
	key      string
	options  rules.KeyOptions
	named    map[[sha256.Size]byte]bool // the hashes of the values that the files name one by one
	patterns []*rules.Node              // that take some values but not all
	frames   map[treatment]frame
	match    rules.Match

	masksWords bool // its name does not make its values public
}

func newKeyView(d *rules.Domain, key string) *keyView {
	v := &keyView{domain: d, key: key, named: map[[sha256.Size]byte]bool{}, frames: map[treatment]frame{}}
	if d != nil {
		v.options = d.Keys[key]
	}
	v.masksWords = naming.IsSecret(v.options, key, "0")
	if d == nil {
		return v
	}
	eachItem(d, func(i item) {
		if i.key == key || strings.Contains(i.key, "*") {
			v.named[i.sum] = true
		}
	})
	eachNode(d.Nodes, func(n *rules.Node) {
		if (n.Key == key || strings.Contains(n.Key, "*")) && hasPattern(n) {
			v.patterns = append(v.patterns, n)
		}
	})
	return v
}

// isSecret spares most values the full test, which would take longer than making their stand-ins.
func (v *keyView) isSecret(value string) bool {
	mayBePathOrAddress := strings.ContainsAny(value, "/.:*")
	return v.masksWords && !mayBePathOrAddress || naming.IsSecret(v.options, v.key, value)
}

// names reports whether the files name the value, and by which hash. A `sha256:` item may be of either spelling.
func (v *keyView) names(sent, value string) (sum [sha256.Size]byte, isNamed bool) {
	if len(v.named) == 0 {
		return sum, false
	}
	if sum = sha256.Sum256([]byte(value)); !v.named[sum] && sent != value {
		sum = sha256.Sum256([]byte(sent))
	}
	return sum, v.named[sum]
}

// A treatment is all that the rules do with a value that no node names. Values with equal ones meet the same limits.
type treatment struct {
	listing  rules.Listing
	tier     string
	patterns string // the indexes of those that take it, packed
}

func (v *keyView) treatment(value string) (t treatment) {
	if v.domain == nil {
		return t
	}
	v.domain.Match([]rules.Entry{{Key: v.key, Value: value}}, &v.match)
	entries := v.match.Entries
	if len(entries) == 0 { // a reserved entry
		return t
	}
	if t.listing = v.match.Listing; len(entries) > 1 {
		t.tier = entries[0].Value
	}
	var taking []byte
	for i, n := range v.patterns {
		if n.Accepts(entries[len(entries)-1]) {
			taking = binary.AppendUvarint(taking, uint64(i))
		}
	}
	t.patterns = string(taking)
	return t
}

// An item is one value that a rule file names.
type item struct {
	key   string // may hold `*`
	sum   [sha256.Size]byte
	value string          // empty if the file has only its hash
	add   rules.Additions // for a hash, what the file does with it; the Value is left empty
}

// eachItem visits a domain's lists, tiers and nodes. It takes a pattern for a value too, which does no harm.
func eachItem(d *rules.Domain, visit func(item)) {
	listed := func(key, text string, add rules.Additions) {
		if digits, isHash := strings.CutPrefix(text, "sha256:"); isHash {
			i := item{key: key, add: add}
			_, _ = hex.Decode(i.sum[:], []byte(digits)) // the loader has checked it
			visit(i)
		} else {
			visit(item{key: key, sum: sha256.Sum256([]byte(text)), value: text})
		}
	}
	for _, i := range d.Whitelist {
		listed(i.Group, i.Value, rules.Additions{Whitelist: []rules.Item{{Group: i.Group}}})
	}
	for _, i := range d.Blacklist {
		listed(i.Group, i.Value, rules.Additions{Blacklist: []rules.Item{{Group: i.Group}}})
	}
	for _, i := range d.Tiers.Members {
		listed(d.Tiers.From, i.Value, rules.Additions{Members: []rules.Item{{Group: i.Group}}})
	}
	eachNode(d.Nodes, func(n *rules.Node) {
		if n.Selector.Kind == rules.Value || n.Selector.Kind == rules.Values {
			for _, value := range n.Selector.Values {
				visit(item{key: n.Key, sum: sha256.Sum256([]byte(value)), value: value})
			}
		}
	})
}

func eachNode(nodes []*rules.Node, visit func(*rules.Node)) {
	for _, n := range nodes {
		visit(n)
		eachNode(n.Children, visit)
	}
}

func hasPattern(n *rules.Node) bool {
	for _, value := range n.Selector.Values {
		if _, _, isPattern := n.Ends(value); isPattern {
			return true
		}
	}
	return n.Selector.Kind == rules.Regex || n.Selector.Kind == rules.CIDR
}
