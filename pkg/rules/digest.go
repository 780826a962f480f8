package rules

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// digestDocuments sums up the text of each document's file, and no name. The options
// count too, because replicas that differ in them do not share their buckets, or charge them differently.
//
// Names decide the order of the files. Within a domain that order says which
// pattern wins, so it counts. Between domains it says nothing, so they are sorted.
func digestDocuments(docs []document, opts Options) string {
	byDomain := slices.Clone(docs)
	slices.SortStableFunc(byDomain, func(a, b document) int { return strings.Compare(a.domain.Name, b.domain.Name) })
	sum := sha256.New()
	sum.Write([]byte{byte(opts.DefaultAlgorithm)})
	if opts.Compat != nil {
		fmt.Fprint(sum, *opts.Compat)
	}
	for _, doc := range byDomain {
		sum.Write(doc.fileSum[:])
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}
