package main

import (
	"github.com/weir-ratelimit/weir/internal/text/terminal"
	"github.com/weir-ratelimit/weir/internal/tools/importer"
)

// describeFate says what became of some counters, and for a skip what can be done about it.
func describeFate(fate importer.Fate) (what, cure string) {
	switch fate {
	case importer.Charged:
		return "charged", ""
	case importer.UpToDate:
		return "with nothing new", ""
	case importer.Ended:
		return "of windows that have ended", ""
	case importer.Listed:
		return "of clients on the whitelist or the blacklist", ""
	case importer.Ambiguous:
		return "skipped: ambiguous", "if only one reading has traffic, import again with a copy of the rules that lacks the other; a second such copy would charge the counter twice"
	case importer.NoDomain:
		return "skipped: unknown domain", "check --rules and --from-prefix; the keys may also be another program's"
	case importer.NoLimit:
		return "skipped: no limit", "check --rules; a request's own override needs no rule, and cannot be imported without one"
	case importer.OtherUnit:
		return "skipped: another unit", "the rule's period has changed, or a request's override has bypassed it"
	default:
		return "skipped: unknown anchor", "the counters hold no billing day; keep the old limit until its window ends, and add `align: anchor` then"
	}
}

func (f *importFlags) describe(job importer.Import, report *importer.Report) *terminal.Page {
	page := &terminal.Page{}
	page.Linef("Counters read from %s: %d", job.From, report.Read)
	for fate, count := range report.Counters {
		if what, _ := describeFate(importer.Fate(fate)); count > 0 {
			page.Linef("%9d %s", count, what)
		}
	}
	if f.dryRun {
		page.Linef("Dry run. Tokens to charge in %s, under the prefix %q: %.0f", job.To, f.to.Prefix, report.Tokens)
	} else {
		page.Linef("Tokens charged in %s, under the prefix %q: %.0f", job.To, f.to.Prefix, report.Tokens)
	}
	if report.Read == 0 {
		page.Linef("If there should be counters, check --from-prefix and the database in --from.")
	}
	if report.Unaligned > 0 {
		page.Linef("For %d of the counters, Weir's limit has another algorithm or alignment. Their hits count as if they came now.", report.Unaligned)
		if !f.reading.compat {
			page.Linef("If Weir runs in drop-in mode, it does not read these buckets: add --compat.")
		}
	}
	if report.Nested > 0 {
		page.Linef("For %d of the counters, a nested rule's key in the name was read as that key, not as part of a long value.", report.Nested)
	}
	for fate, examples := range report.Examples {
		if len(examples) > 0 {
			listSkipped(page, importer.Fate(fate), examples, report.Counters[fate])
		}
	}
	return page
}

func listSkipped(page *terminal.Page, fate importer.Fate, examples []importer.Example, count int64) {
	what, cure := describeFate(fate)
	page.Gap()
	page.Linef("%s (%s)", what, cure)
	for _, e := range examples {
		page.Linef("  %s, at %d", e.Name, e.Hits)
	}
	if more := count - int64(len(examples)); more > 0 {
		page.Linef("  and %d more", more)
	}
}
