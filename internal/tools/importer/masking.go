package importer

import (
	"strings"

	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// maskedName names a counter by its first few readings. It masks every value, whatever
// its key: after a wrong split, a harmless key such as plan may have a secret in its value.
func (p *placer) maskedName(c counter, readings []reading) string {
	const mostReadings = 3
	if len(readings) == 0 {
		joined, _ := cutName(c.name, p.prefix)
		return p.maskUnread(joined)
	}
	var texts []string
	for _, r := range readings[:min(len(readings), mostReadings)] {
		texts = append(texts, p.maskEntries(r.domain.Name, r.entries))
	}
	return strings.Join(texts, "  or  ")
}

// maskUnread shows as much of a name as the rules explain: its domain, and its first key.
func (p *placer) maskUnread(joined string) string {
	for name, text := range cuts(joined) {
		tree := p.trees[name]
		if tree == nil {
			continue
		}
		if first := tree.firstKeys(text); len(first) > 0 {
			return p.maskEntries(name, []rules.Entry{{Key: first[0].key, Value: first[0].rest}})
		}
		return name + ": " + mask.Secret(text)
	}
	return mask.Secret(joined)
}

func (p *placer) maskEntries(domain string, entries []rules.Entry) string {
	masked := make([]rules.Entry, len(entries))
	for i, e := range entries {
		masked[i] = rules.Entry{Key: e.Key, Value: mask.Secret(e.Value)}
		if !p.trees[domain].names(e.Key) { // a pattern has matched it, and may have taken in part of a value
			masked[i].Key = mask.Secret(e.Key)
		}
	}
	return domain + ": " + descriptor.Format(masked)
}
