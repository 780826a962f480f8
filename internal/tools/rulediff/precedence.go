package rulediff

import (
	"net/netip"
	"regexp"
	"strings"

	"github.com/weir-ratelimit/weir/internal/text/address"
	"github.com/weir-ratelimit/weir/internal/text/normalize"
	"github.com/weir-ratelimit/weir/internal/text/ruletext"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A rival is a node or a tier's member whose place in the file may decide a match.
type rival struct {
	subject
	phrase   ruletext.Phrase
	outcome  string // the order of rivals with the same one does not matter
	key      string
	oldPlace int
	claims   []claim
}

// A claim is an exact value, or what is known of the values that a pattern or range takes.
type claim struct {
	pattern        bool
	prefix, suffix string // an exact value is all prefix
	network        netip.Prefix
}

func textClaim(prefix, suffix string, isPattern bool) claim {
	return claim{pattern: isPattern, prefix: prefix, suffix: suffix}
}

func memberClaim(options rules.KeyOptions, value string) claim {
	if network, ok := address.ParseItem(value); ok {
		return claim{pattern: !network.IsSingleIP(), network: network}
	}
	return textClaim(normalize.Steps{Path: options.Path}.Ends(value))
}

// nodeClaims returns nil for a node that wins or loses wherever it stands.
func nodeClaims(options rules.KeyOptions, n *rules.Node) (claims []claim) {
	kind := n.Selector.Kind
	if strings.Contains(n.Key, "*") {
		return []claim{{pattern: true}}
	}
	for _, value := range n.Selector.Values {
		c := textClaim(n.Ends(value))
		switch kind {
		case rules.Regex:
			c = claim{pattern: true}
			if compiled, err := regexp.Compile(value); err == nil {
				c.prefix, _ = compiled.LiteralPrefix()
			}
			if options.Path || options.Lowercase {
				c.prefix = "" // it matches other spellings too
			}
		case rules.CIDR:
			c = claim{pattern: true, network: memberClaim(options, value).network}
		}
		if c.pattern || kind == rules.Values {
			claims = append(claims, c)
		}
	}
	return claims
}

// contests errs towards yes.
func (a claim) contests(b claim) bool {
	switch {
	case !a.pattern || !b.pattern:
		return a == b // an exact value wins over a pattern in any order
	case a.network.IsValid() && b.network.IsValid():
		return a.network.Overlaps(b.network)
	}
	return (strings.HasPrefix(a.prefix, b.prefix) || strings.HasPrefix(b.prefix, a.prefix)) &&
		(strings.HasSuffix(a.suffix, b.suffix) || strings.HasSuffix(b.suffix, a.suffix))
}

func (a rival) contests(b rival) bool {
	if a.key != b.key && !strings.Contains(a.key+b.key, "*") || a.outcome != "" && a.outcome == b.outcome {
		return false
	}
	for _, x := range a.claims {
		for _, y := range b.claims {
			if x.contests(y) {
				return true
			}
		}
	}
	return false
}

// comparePrecedence takes rivals in their new order. Sorting them back by
// insertion swaps exactly the pairs whose order changed.
func comparePrecedence(rivals []rival) {
	budget := 5_000_000
	for i := range rivals {
		said := false
		for j := i; j > 0 && rivals[j-1].oldPlace > rivals[j].oldPlace; j-- {
			first, second := rivals[j-1], rivals[j]
			if budget -= len(first.claims) * len(second.claims); budget < 0 {
				first.say(Reordered, "too many patterns changed places to compare; where two overlap, the first wins")
				return
			}
			if !said && first.contests(second) {
				said = true
				first.showing(second.phrase).say(Reordered, "%s now wins over %s where both match", first.phrase.Text, second.phrase.Text)
			}
			rivals[j-1], rivals[j] = second, first
		}
	}
}
