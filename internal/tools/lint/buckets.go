package lint

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/ruletext"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// This file finds where `in_bucket: false` does nothing, or joins buckets that should stay apart.

// namingNodes returns the nodes of a path whose entries name the bucket.
func namingNodes(d *rules.Domain, path []*rules.Node) (naming []*rules.Node) {
	for i, n := range path {
		isInserted := n.Key == tierKey && i+1 < len(path) && path[i+1].Key == d.Tiers.From
		if !isInserted && !d.Keys[n.Key].NotInBucket {
			naming = append(naming, n)
		}
	}
	return naming
}

// bucketName is the same for two paths that give a client's entries the same buckets.
func bucketName(d *rules.Domain, path []*rules.Node) string {
	var name strings.Builder
	for _, n := range namingNodes(d, path) {
		fmt.Fprintf(&name, "%q %d %q %t,", n.Key, n.Selector.Kind, n.Selector.Values, n.ShareThreshold)
	}
	return name.String()
}

// A limitSort is what a limit itself adds to the name of its bucket.
type limitSort struct {
	algorithm bucket.Algorithm
	align     bucket.Align
	period    time.Duration
	shadow    bool
}

func sortOf(l *rules.Limit) limitSort {
	if l.Algorithm == bucket.Concurrent { // whose period is its max_hold
		return limitSort{algorithm: l.Algorithm, shadow: l.Shadow}
	}
	return limitSort{l.Algorithm, l.Align, l.Period, l.Shadow}
}

func (r *report) checkBuckets(d *rules.Domain) {
	unused := maps.Clone(d.Keys)
	maps.DeleteFunc(unused, func(_ string, o rules.KeyOptions) bool { return !o.NotInBucket })
	if len(unused) == 0 {
		return
	}
	type place struct {
		name string
		sort limitSort
	}
	firstIn := map[place]*rules.Limit{}
	walk(d.Nodes, nil, func(path []*rules.Node) {
		maps.DeleteFunc(unused, func(key string, _ rules.KeyOptions) bool { return takesKey(last(path), key) })
		for _, l := range last(path).Limits {
			at := place{bucketName(d, path), sortOf(l)}
			switch first := firstIn[at]; {
			case l.Count == 0: // it counts nothing
			case at.name == "":
				r.warn("shared-bucket", l.Position, "put the limit under a key that names the client, or remove `in_bucket: false`",
					"no entry of `%s` names a bucket, so all clients share one", ruletext.Path(path...))
			case first == nil:
				firstIn[at] = l
			case !areAlternatives(first, l):
				r.warn("shared-bucket", l.Position, "give both the same `name` if you mean it, or else tell them apart by a key that names the bucket",
					"under `in_bucket: false` this limit shares its bucket with `%s` (%s), which other keys lead to", first.Label, first.Position)
			}
		}
	})
	for key := range unused {
		r.warn("unused-key", d.Position, "correct the key, or remove it from `keys`", "`%s` has `in_bucket: false`, but no rule has that key", key)
	}
}

// areAlternatives reports whether two limits are meant to be one count: they have one name, or the same keys lead to both.
func areAlternatives(a, b *rules.Limit) bool {
	return a.Name != "" && a.Name == b.Name || slices.Equal(keysTo(a.Node()), keysTo(b.Node()))
}

func keysTo(n *rules.Node) []string {
	if n == nil {
		return nil
	}
	return append(keysTo(n.Parent()), n.Key)
}
