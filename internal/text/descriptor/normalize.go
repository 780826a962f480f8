package descriptor

import "github.com/weir-ratelimit/weir/pkg/rules"

// Normalize returns the entries as rules with these `keys` see them.
func Normalize(keys map[string]rules.KeyOptions, entries []rules.Entry) []rules.Entry {
	out := make([]rules.Entry, len(entries))
	for i, e := range entries {
		out[i] = rules.Entry{Key: e.Key, Value: keys[e.Key].Normalize(e.Value)}
	}
	return out
}
