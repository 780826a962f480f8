package main

import (
	"testing"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/testenv"
)

func TestTheAuditLogLeadsFromAKeyToItsChange(t *testing.T) {
	o := startService(t, operatedFile(t), testenv.FreeAddr(t))
	added := answerOf[wire.Entries](o, "seq -f sk_live_0123456789_%g 300 | weir blacklist add --key api_key -f - -m scrapers").Entries
	wanted := added[276]
	record := answerOf[wire.Audit](o, "weir audit").Records[0]
	o.run("weir audit", exitFine, added[0].Client, "and 297 more", "weir audit show ID")
	o.run("weir audit --search sk_live_0123456789_277", exitFine, record.ID, wanted.Client, wanted.ID, "scrapers")
	o.run("weir audit --search sk_live_0123456789_301", exitFine, "the search finds nothing")
	o.run("weir audit show "+record.ID, exitFine, added[99].ID, "and 200 more; --offset 100")
	o.run("weir audit show --refs --offset 200 "+record.ID, exitFine, wanted.Ref)
	o.run("weir audit show 0123456789ab", exitCouldNotRun, "has no record")

	o.run("weir whitelist remove -m why "+wanted.ID, exitCouldNotRun, "argument 1 is not an id")
	o.run("weir blacklist remove -m pardoned "+wanted.ID, exitFine, "removed 1 of 1")
	o.run("weir audit --search sk_live_0123456789_277", exitFine, "pardoned", "scrapers")
	rest := ""
	for _, e := range added[:10] {
		rest += " " + e.ID
	}
	o.run("weir blacklist remove -m why"+rest, exitFine, "removed 10 of 10")
}
