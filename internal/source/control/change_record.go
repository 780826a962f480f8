package control

import (
	"slices"

	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/text/naming"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// recordOf describes a change for the audit log, and names its clients as the rules read them.
func recordOf(c Change, added, removed []Entry, set *rules.Set, secret []byte) *Record {
	r := &Record{Author: c.Author, Reason: c.Reason, Action: "change"}
	if len(removed) == 0 {
		r.Action = "add"
	} else if len(added) == 0 {
		r.Action = "remove"
	}
	if r.Reason == "" && len(added) > 0 {
		r.Reason = added[0].Reason
	}
	names := naming.New(func() []byte { return secret }, func() *rules.Set { return set })
	for i, e := range slices.Concat(added, removed) {
		if i == 0 {
			r.Domain = e.Domain
		} else if e.Domain != r.Domain {
			r.Domain = ""
		}
		verb, client := "", e.Client(set)
		if r.Action == "change" && i >= len(added) {
			verb = "remove "
		}
		line := func(words string) string { return verb + words + " (" + e.ID + ")" }
		name := names.AsWritten(e.Domain, client)
		r.Items = append(r.Items, Item{Domain: e.Domain, Client: name.Text, Ref: name.Ref, What: line(e.describe(nil, nil))})
		if i < FirstItems {
			r.Details = append(r.Details, line(e.describe(client, func(key, value string) string { return names.Value(e.Domain, key, value) })))
		}
	}
	return r
}

// Client returns whom the entry is for, in the rules' spelling. The result must not be changed.
func (e *Entry) Client(set *rules.Set) []rules.Entry {
	d := set.Domain(e.Domain)
	switch {
	case d == nil:
		return e.clientAsWritten()
	case e.Value != "":
		return []rules.Entry{{Key: e.Key, Value: ItemAsRead(d.Keys[e.Key], e.Value)}}
	}
	return descriptor.Normalize(d.Keys, e.Entries)
}

func (e *Entry) clientAsWritten() []rules.Entry {
	if e.Value != "" {
		return []rules.Entry{{Key: e.Key, Value: e.Value}}
	}
	return e.Entries
}
