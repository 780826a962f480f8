package admin

import (
	"slices"
)

// inDomain reports whether the call asks for a domain's rows.
func (c call) inDomain(name string) bool { return c.domain == "" || c.domain == name }

// page returns the rows that the call asks for, converted. It is never nil.
func page[From, To any](c call, all []From, convert func(From) To) []To {
	all = all[min(c.offset, len(all)):]
	return each(all[:min(c.rows, len(all))], convert)
}

// each converts a list. The result is never nil, which JSON would show as null.
func each[From, To any](all []From, convert func(From) To) []To {
	out := make([]To, len(all))
	for i, one := range all {
		out[i] = convert(one)
	}
	return out
}

// where filters a list that may be shared.
func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool { return !keep(one) })
}

func same[T any](one T) T { return one }
