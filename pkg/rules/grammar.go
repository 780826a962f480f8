package rules

import (
	"slices"
	"strings"

	"github.com/weir-ratelimit/weir/internal/text/spelling"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

// A section is a kind of mapping whose keys are fixed.
type section uint8

const (
	topSection section = iota
	nodeSection
	limitSection
	tiersSection
	keySection
	penaltySection
	replacesSection
)

// A sectionSyntax says where a section stands, and which keys it takes.
type sectionSyntax struct {
	where string
	keys  []string
}

// A grammar declares every key of the rule language. The loader accepts no others.
type grammar [replacesSection + 1]sectionSyntax

func newGrammar() *grammar {
	return &grammar{
		topSection: {"at the top level", []string{
			"domain", "descriptors", "name", "matching", "headers", "body", "timezone", "shard_by",
			"keys", "tiers", "whitelist", "allowlist", "blacklist", "denylist",
		}},
		nodeSection: {"in a descriptor, beside `key`", []string{
			"key", "value", "values", "regex", "cidr", "rate_limit", "descriptors", "cost",
			"share_threshold", "shadow_mode", "quota_mode", "detailed_metric", "value_to_metric", "metadata",
		}},
		limitSection: {"inside `rate_limit`", []string{
			"rate", "requests_per_unit", "unit", "unlimited", "name", "replaces",
			"concurrent", "max_hold",
			"algorithm", "burst", "align", "charge", "shadow_mode", "message", "on_failure", "strict", "scope", "penalty",
			"warn_at", "advertise",
		}},
		tiersSection:    {"inside `tiers`", []string{"from", "default", "members"}},
		keySection:      {"under a key in `keys`", []string{"normalize", "ipv4_prefix", "ipv6_prefix", "secret", "in_bucket"}},
		penaltySection:  {"inside `penalty`", []string{"after", "within", "ban", "max_ban"}},
		replacesSection: {"in an item of `replaces`", []string{"name"}},
	}
}

// newChoices declares the words of each key that takes one of a few. Readers rely on their order.
func newChoices() map[string][]string {
	headers, _ := headerChoices()
	return map[string][]string{
		"matching":  {"exact", "hierarchical"},
		"headers":   headers,
		"body":      bodyChoices(),
		"normalize": {"path", "lowercase"},
		"algorithm": {
			bucket.TokenBucket.String(), bucket.FixedWindow.String(),
			bucket.SlidingWindowCounter.String(), bucket.SlidingWindowLog.String(),
		},
		"align":      {bucket.Calendar.String(), bucket.Epoch.String(), bucket.FirstRequest.String(), bucket.Anchored.String()},
		"charge":     {"allowed", "always", "settled"},
		"scope":      {"region", "global"},
		"on_failure": {store.Local.String(), store.Allow.String(), store.Deny.String()},
	}
}

// explain returns the message and hint for a key that the section does not take.
func (g *grammar) explain(in section, key string) (msg, hint string) {
	// Nearer sections come first: a key is most often off by one level.
	others := []section{limitSection, nodeSection, topSection, tiersSection, keySection, penaltySection}
	for _, s := range others {
		if slices.Contains(g[s].keys, key) {
			return "misplaced key " + quoted(key), "it belongs " + g[s].where
		}
	}
	msg = "unknown key " + quoted(key)
	if key != "" && '0' <= key[0] && key[0] <= '9' {
		return msg, "a comma ends a value inside { }, so write numbers like 1000 or 1.5"
	}
	if in == topSection && strings.HasPrefix(key, "x-") {
		return msg, "an `x-` key is only for defining anchors"
	}
	if in == limitSection && key == "settled" {
		return msg, "write `charge: settled`"
	}
	if spelling.Nearest(key, g[in].keys) == "" {
		if in == limitSection && meansConcurrent(key) {
			return msg, concurrentHint
		}
		firstWord, _, _ := strings.Cut(key, "_")
		for _, word := range []string{key, firstWord} {
			for _, s := range others {
				switch near := spelling.Nearest(word, g[s].keys); {
				case near == "":
				case s == in:
					return msg, spelling.Suggest(near, g[in].keys)
				default:
					return msg, "did you mean `" + near + "`, which belongs " + g[s].where + "?"
				}
			}
		}
	}
	return msg, spelling.Suggest(key, g[in].keys)
}
