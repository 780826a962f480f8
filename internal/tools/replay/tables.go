package replay

import (
	"fmt"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/internal/text/quantity"
	"github.com/weir-ratelimit/weir/internal/text/terminal"
)

// These keep a report readable, and within what a pull request's comment may hold. The JSON has all limits.
const (
	mostLimitRows  = 20
	mostClientRows = 20
	clientsByLimit = 5
)

// A table is a part of the report, in the form that all three ways of showing it take.
type table struct {
	Title   string
	Heading []string
	Rows    [][]string
	Footer  string
}

func (t *table) add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = terminal.Escape(fmt.Sprint(cell))
	}
	t.Rows = append(t.Rows, row)
}

func share[N int | int64](part, whole N) string {
	if part == 0 {
		return "0"
	}
	return fmt.Sprintf("%d (%s)", part, percent(part, whole))
}

// Headline says what was replayed, and by which keys clients were told apart.
func (r *Report) Headline() string {
	clients := quantity.Counted(r.Clients, "client")
	if len(r.CountedBy) > 0 {
		clients += " (by " + terminal.Escape(mask.Short(strings.Join(r.CountedBy, ", "), 100)) + ")"
	}
	text := fmt.Sprintf("%s of %s in %v, from %s", quantity.Counted(r.Requests, "request"), clients, r.Recording.RoundedSpan(), r.Recording.From.UTC().Format(time.RFC3339))
	if r.Reports > 0 {
		text += fmt.Sprintf(", and %d reports of their ends", r.Reports)
	}
	return text
}

func (r *Report) tables() (tables []table) {
	tables = append(tables, r.overview())
	for _, c := range r.Candidates {
		tables = append(tables, limitTable(c), refusedTable(c))
		if c.NewlyRefused != nil {
			tables = append(tables, changeTable("Newly refused by "+c.Rules, *c.NewlyRefused), changeTable("Newly allowed by "+c.Rules, *c.NewlyAllowed))
		}
	}
	var filled []table
	for _, t := range tables {
		if len(t.Rows) > 0 {
			filled = append(filled, t)
		}
	}
	return filled
}

func (r *Report) overview() table {
	t := table{Heading: []string{"Rules", "Allowed", "Refused", "Clients refused"}}
	row := func(name string, c Result, more ...any) {
		t.add(append([]any{name, c.Allowed, share(c.Refused.Requests, r.Requests), share(c.Refused.Clients, r.Clients)}, more...)...)
	}
	isCompared := r.Candidates[0].NewlyRefused != nil
	switch {
	case r.Against != nil:
		row(r.Against.Rules+" (before)", *r.Against, "-", "-")
	case isCompared:
		t.add("(as recorded)", r.Requests-r.recordedRefusals, share(r.recordedRefusals, r.Requests), "-", "-", "-")
	}
	for _, c := range r.Candidates {
		if isCompared {
			row(c.Rules, c, share(c.NewlyRefused.Requests, r.Requests), share(c.NewlyAllowed.Requests, r.Requests))
		} else {
			row(c.Rules, c)
		}
	}
	if isCompared {
		t.Heading = append(t.Heading, "Newly refused", "Newly allowed")
	}
	return t
}

func limitTable(c Result) table {
	t := table{Title: "Limits of " + c.Rules, Heading: []string{"Limit", "Rate", "Requests", "Refused", "Clients refused", "Median peak", "Highest peak"}}
	for _, l := range c.Limits[:min(len(c.Limits), mostLimitRows)] {
		t.add(c.labelOf(l), l.rateText(), l.Requests, share(l.Refused.Requests, l.Requests), fmt.Sprintf("%d of %d", l.Refused.Clients, l.Clients), l.Peaks.Median, l.Peaks.Highest)
	}
	if c.Blacklisted > 0 {
		t.add("(blacklist)", "-", c.Blacklisted, share(c.Blacklisted, c.Blacklisted), "-", "-", "-")
	}
	if more := len(c.Limits) - mostLimitRows; more > 0 {
		t.Footer = fmt.Sprintf("and %d more limits, which --json lists", more)
	}
	return t
}

// labelOf names the domain only where there are several.
func (c Result) labelOf(l LimitResult) string {
	for _, other := range c.Limits {
		if other.Domain != l.Domain {
			return l.Domain + ": " + l.Limit
		}
	}
	return l.Limit
}

func (l LimitResult) rateText() string {
	text := l.Rate
	if l.limit.Burst > 0 {
		text += fmt.Sprint(", burst ", l.limit.Burst)
	}
	if l.Shadow {
		text += " (shadow)"
	}
	return text
}

func refusedTable(c Result) table {
	t := table{Title: "Most refused by " + c.Rules, Heading: []string{"Client", "Limit", "Refused", "Of", "First at line"}}
	for _, l := range c.Limits {
		for _, one := range l.Refused.Most[:min(len(l.Refused.Most), clientsByLimit, mostClientRows-len(t.Rows))] {
			t.add(one.Name, c.labelOf(l), one.Requests, one.Of, one.Line)
		}
	}
	return t
}

func changeTable(title string, a Affected) table {
	t := table{Title: title, Heading: []string{"Client", "Requests", "Of", "First at line"}}
	for _, one := range a.Most {
		t.add(one.Name, one.Requests, one.Of, one.Line)
	}
	if more := a.Clients - len(a.Most); more > 0 {
		t.Footer = fmt.Sprintf("and %d more clients", more)
	}
	return t
}

// Text lays the report out for a terminal.
func (r *Report) Text() *terminal.Page {
	page := &terminal.Page{}
	page.Linef("%s", r.Headline())
	for _, t := range r.tables() {
		heading := strings.ToUpper(strings.ReplaceAll(strings.Join(t.Heading, "\t"), " ", "_"))
		if t.Title != "" {
			page.Gap()
			page.Linef("%s:", t.Title)
		}
		terminal.Table(page, heading, "", t.Rows, func(row []string) (cells []any) {
			for _, cell := range row {
				cells = append(cells, cell)
			}
			return cells
		})
		if t.Footer != "" {
			page.Linef("%s", t.Footer)
		}
	}
	page.Gap()
	for _, note := range r.Notes {
		page.Linef("note: %s", note)
	}
	return page
}
