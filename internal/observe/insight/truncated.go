package insight

// olderMaxRows is the maxRows of release ea51e58, which does not say whether its lists are truncated.
const olderMaxRows = 50

// Truncated says of each list of clients whether some were left out of it.
type Truncated struct {
	Consumers, Spenders, Refused, Closest, Tenants, Shadow bool
}

// A reportList is one of a report's lists of clients.
type reportList struct {
	rows      *[]keyed
	truncated *bool
}

func (r *report) lists() []reportList {
	t := &r.Truncated
	return []reportList{
		{&r.Consumers, &t.Consumers}, {&r.Spenders, &t.Spenders}, {&r.Refused, &t.Refused},
		{&r.Closest, &t.Closest}, {&r.Tenants, &t.Tenants}, {&r.Shadow, &t.Shadow},
	}
}

// inferTruncated takes each full list of an older release for a truncated one.
func (r *report) inferTruncated() {
	for _, list := range r.lists() {
		*list.truncated = len(*list.rows) >= olderMaxRows
	}
	r.Truncated.Spenders = r.Truncated.Consumers // which stand in for them
}
