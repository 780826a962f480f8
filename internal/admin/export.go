package admin

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/internal/text/address"
	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// An exportedDomain is a document that merges with the domain's other files.
type exportedDomain struct {
	Domain    string                  `yaml:"domain"`
	Whitelist map[string][]*yaml.Node `yaml:"whitelist,omitempty"`
	Blacklist map[string][]*yaml.Node `yaml:"blacklist,omitempty"`
	Tiers     exportedTiers           `yaml:"tiers,omitempty"`
}

type exportedTiers struct {
	From    string                  `yaml:"from,omitempty"`
	Members map[string][]*yaml.Node `yaml:"members,omitempty"`
}

func (a *api) export(_ context.Context, c call) (wire.Export, error) {
	if c.domain != "" {
		if _, err := a.domain(c.domain); err != nil {
			return wire.Export{}, err
		}
	}
	if err := a.checkEntriesRead(); err != nil {
		return wire.Export{}, err
	}
	out, byDomain := wire.Export{LeftOut: []wire.LeftOut{}, Stale: a.freshness().Stale}, map[string][]control.Entry{}
	for _, e := range a.Control.Entries() {
		if e.Kind != control.Rollback && c.inDomain(e.Domain) {
			byDomain[e.Domain] = append(byDomain[e.Domain], e)
		}
	}
	domains := where(a.Limiter.Rules().Domains(), func(d *rules.Domain) bool { return c.inDomain(d.Name) })
	var documents []string
	for i, d := range domains {
		// An empty file would keep the rules from loading, so there is always one document.
		if isLastChance := i == len(domains)-1 && len(documents) == 0; len(byDomain[d.Name]) == 0 && !isLastChance {
			continue
		}
		text, err := exportDomain(d, byDomain[d.Name], &out)
		if err != nil {
			return wire.Export{}, err
		}
		documents = append(documents, text)
		delete(byDomain, d.Name)
	}
	var orphans strings.Builder
	for _, name := range slices.Sorted(maps.Keys(byDomain)) {
		for _, e := range byDomain[name] {
			orphans.WriteString(leaveOut(&out, e, "the rules no longer have its domain"))
		}
	}
	out.YAML = orphans.String() + strings.Join(documents, "---\n")
	if out.Stale {
		out.YAML = "# The control store does not answer, so these entries are as last read.\n" + out.YAML
	}
	return out, nil
}

// exportDomain returns a domain's document, and counts its entries in the export.
func exportDomain(d *rules.Domain, entries []control.Entry, out *wire.Export) (string, error) {
	type groups = map[string][]*yaml.Node
	doc := exportedDomain{d.Name, groups{}, groups{}, exportedTiers{Members: groups{}}}
	var text strings.Builder
	clashes := unexportableMembers(d, entries)
	for _, e := range entries {
		if why := cmp.Or(whyNotInFiles(e), clashes[e.ID]); why != "" {
			text.WriteString(leaveOut(out, e, why))
			continue
		}
		out.Exported++
		switch e.Kind {
		case control.Whitelist:
			doc.Whitelist[e.Key] = append(doc.Whitelist[e.Key], exportItem(d, e))
		case control.Blacklist:
			doc.Blacklist[e.Key] = append(doc.Blacklist[e.Key], exportItem(d, e))
		default:
			doc.Tiers.From, doc.Tiers.Members[e.Tier] = d.Tiers.From, append(doc.Tiers.Members[e.Tier], exportItem(d, e))
		}
	}
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(doc); err != nil {
		return "", err
	}
	err := encoder.Close()
	return text.String(), err
}

func whyNotInFiles(e control.Entry) string {
	switch {
	case e.Value == "":
		return "a rule file has no overrides or grants"
	case e.Problem != "":
		return "it does not fit the rules, and has no effect"
	case !e.Expires.IsZero():
		return "it expires, and in a file it would last for good"
	}
	return ""
}

// leaveOut counts an entry that is not exported, and returns the comment that says so.
func leaveOut(out *wire.Export, e control.Entry, why string) string {
	at := slices.IndexFunc(out.LeftOut, func(group wire.LeftOut) bool { return group.Why == why })
	if at < 0 {
		at = len(out.LeftOut)
		out.LeftOut = append(out.LeftOut, wire.LeftOut{Why: why})
	}
	out.LeftOut[at].Count++
	return "# Not exported: " + strings.Join(strings.Fields(e.String()), " ") + " (" + e.ID + "); " + why + "\n"
}

// exportItem hashes whatever output would mask, so that no secret goes into git.
func exportItem(d *rules.Domain, e control.Entry) *yaml.Node {
	value, comment := e.Value, e.Author+": "+e.Reason
	_, isAddress := address.ParseItem(value)
	if shown := mask.Value(e.Key, value); shown != value && !isAddress && !isPatternOrHash(d, e.Key, value) {
		value, comment = hashed(d, rules.Entry{Key: e.Key, Value: value}), shown+", "+comment
	}
	// Fields splits at every line break that YAML knows.
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value, LineComment: "# " + strings.Join(strings.Fields(comment), " ")}
}
