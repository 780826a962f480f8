package importer

import (
	"iter"
	"strconv"
	"strings"
	"time"
)

// envoyproxy/ratelimit names a counter by its prefix and then, all joined by underscores, the
// domain, each entry's key and value, and the start of the window in Unix seconds:
//
//	shop_api_key_sk_live_1_endpoint_/search_1790000000

// startDigits is the length of a Unix time from 2001 to 2286.
const startDigits = 10

// namePattern is the pattern with which SCAN finds the counters. It leaves out Weir's own keys.
func namePattern(prefix string) string {
	literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(prefix)
	return literal + "*_" + strings.Repeat("[0-9]", startDigits)
}

// cutName takes apart a name that fits namePattern. joined is the domain and the entries.
func cutName(name, prefix string) (joined string, start time.Time) {
	name = strings.TrimPrefix(name, prefix)
	last := strings.LastIndexByte(name, '_')
	seconds, _ := strconv.ParseInt(name[last+1:], 10, 64) // the pattern admits only digits
	return name[:last], time.Unix(seconds, 0).UTC()
}

// cuts yields the text before and after each of its underscores, from the left.
func cuts(text string) iter.Seq2[string, string] {
	return func(yield func(before, after string) bool) {
		for i := range len(text) {
			if text[i] == '_' && !yield(text[:i], text[i+1:]) {
				return
			}
		}
	}
}
