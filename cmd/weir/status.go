package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/observe/checkup"
	"github.com/weir-ratelimit/weir/internal/text/terminal"
)

// A status is the fleet as one replica sees it.
type status struct {
	Identity *wire.Identity `json:"identity"`
	Replicas []wire.Replica `json:"replicas"`
	Partial  bool           `json:"partial"` // there may be more replicas
	Store    *wire.Store    `json:"store"`
	Problems []string       `json:"problems"`
}

func newStatusCommand() *cobra.Command {
	r := newRemote(&cobra.Command{
		Use:   "status",
		Short: "Show the replicas, their rules and the stores",
		Long: `Show the replicas, their rules and the stores.

Exit codes: 0 all is well, 1 a reload failed, replicas differ, a store is in
trouble or holds often lapse, 2 no answer.`,
		Example: "  weir status",
	})
	return r.run(func([]string) (err error) {
		s := status{Problems: []string{}}
		if s.Identity, err = get[wire.Identity](r, "/whoami", nil); err != nil {
			return err
		}
		if s.Store, err = get[wire.Store](r, "/store", nil); err != nil {
			return err
		}
		// Replicas report through a store, and its state matters most when that is away.
		if fleet, err := get[wire.Replicas](r, "/replicas", nil); err != nil {
			s.Problems = append(s.Problems, "cannot list the replicas: "+err.Error())
			s.Partial = true
		} else {
			s.Replicas = fleet.Replicas
			s.Partial = fleet.Partial
			s.Problems = append(s.Problems, fleet.HoldProblems...)
		}
		s.findProblems()
		if err = r.print(s, s.lay); err == nil && len(s.Problems) > 0 {
			return errFindings
		}
		return err
	})
}

func (s *status) findProblems() {
	found := func(format string, args ...any) { s.Problems = append(s.Problems, fmt.Sprintf(format, args...)) }
	if problem := compareRules(s.Replicas); problem != "" {
		found("%s", problem)
	}
	for _, r := range s.Replicas {
		if r.Hash == "" {
			found("%s has no rules yet, so it limits nothing; see its log", r.Name)
		}
		if r.ReloadError != "" {
			found("%s rejected its latest rules: %s", r.Name, r.ReloadError)
		}
	}
	s.Problems = append(s.Problems, s.redisProblems()...)
	if g := s.Store.Gossip; g != nil && g.Error != "" {
		found("gossip: %s", g.Error)
	}
	for _, region := range s.Store.Regions {
		if region.Error != "" {
			found("the region %s takes no reports: %s", region.Name, region.Error)
		}
		if region.Refusal != "" {
			found("reports were dropped that the region %s cannot read: %s", region.Name, region.Refusal)
		}
	}
	if s.Store.Control.Unread {
		found("%s has not read the run-time entries since it started, so it applies no block, override or tier of theirs", s.Identity.Replica)
	}
	if s.Store.Control.NearlyFull != "" {
		found("%s", s.Store.Control.NearlyFull)
	}
	if n := s.Store.Control.UnseenByOlder; n > 0 {
		found("run-time entries that replicas of release ea51e58 have no room for, and do not enforce: %d; finish the upgrade", n)
	}
	if s.Store.Control.Error != "" {
		found("the store of run-time changes: %s", s.Store.Control.Error)
	}
}

// redisProblems are those of the replica that was asked, and then what only others have.
func (s *status) redisProblems() []string {
	own := s.findings(checkup.Problem)
	for _, shard := range s.Store.Shards {
		explained := slices.ContainsFunc(s.Store.Findings, func(f wire.Finding) bool {
			return f.Shard == shard.Address && checkup.Cause(f.Cause).StopsCharges()
		})
		if !explained && (shard.Error != "" || shard.Breaker == "open") {
			own = append(own, fmt.Sprintf("Redis at %s: %s", shard.Address, cmp.Or(shard.Error, "the breaker is open")))
		}
	}
	problems := slices.Clone(own)
	for _, r := range s.Replicas {
		for _, problem := range r.RedisProblems {
			if !r.Self && !slices.Contains(own, problem) {
				problems = append(problems, r.Name+" reports: "+problem)
			}
		}
	}
	return problems
}

func (s *status) findings(level checkup.Level) (lines []string) {
	for _, f := range s.Store.Findings {
		if f.Level == string(level) {
			lines = append(lines, checkup.Finding{Shard: f.Shard, Text: f.Text, Cure: f.Cure}.String())
		}
	}
	return lines
}

func (s *status) warnings() []string {
	warnings := s.findings(checkup.Warning)
	if s.Partial {
		warnings = append(warnings, "some replicas' reports cannot be read or may be missing, so their number and state are unknown")
	}
	if n := s.Store.Control.Misfits; n > 0 {
		warnings = append(warnings, fmt.Sprintf("run-time entries that do not fit the rules, and have no effect: %d", n))
	}
	for _, r := range s.Replicas {
		if r.Silent {
			warnings = append(warnings, r.Name+" is late with its report; it may have stopped, or lost the store")
		}
		if r.ObserveOnly {
			warnings = append(warnings, r.Name+" runs with --observe-only, so the requests that it counts as refused pass")
		}
	}
	return warnings
}

func (s *status) lay(p *terminal.Page) {
	access := map[bool]string{false: "read-only", true: "read-write"}
	p.Linef("asked %s as %s (%s)", s.Identity.Replica, s.Identity.Name, access[s.Identity.CanWrite])
	p.Linef("buckets: in %s; %d in this replica's memory, %d evicted", s.Store.Kind, s.Store.Buckets, s.Store.Evictions)
	p.Linef("run-time entries: %s", describeEntries(s.Store.Control))
	if g := s.Store.Gossip; g != nil {
		p.Linef("gossip: %d members, %.3f s of lag", len(g.Peers)+1, g.LagSeconds)
	}
	for _, r := range s.Store.Regions {
		p.Linef("region %s: %d buckets wait, %.3f s of lag", r.Name, r.Backlog, r.LagSeconds)
	}
	terminal.Table(p, "REPLICA RULES DIGEST STARTED SEEN VERSION", "", s.Replicas, func(r wire.Replica) []any {
		return []any{r.Name, r.Hash, r.Digest, r.Started, r.Seen, r.Version}
	})
	if s.Partial {
		p.Linef("other replicas: unknown")
	}
	terminal.Table(p, "REDIS STATE BREAKER KEYS MEMORY EVICTED REPLICAS LAG", "", s.Store.Shards, shardCells)
	line := func(text string) []any { return []any{text} }
	terminal.Table(p, "NOTES", "", s.findings(checkup.Note), line)
	terminal.Table(p, "WARNINGS", "", s.warnings(), line)
	none := "no problems"
	if s.Partial {
		none = "no problems on the replicas that are known"
	}
	terminal.Table(p, "PROBLEMS", none, s.Problems, line)
}

func describeEntries(c wire.Control) string {
	switch {
	case c.Unread:
		return "unknown, in " + c.Kind
	case c.Error != "":
		return fmt.Sprintf("%d when last read, in %s", c.Entries, c.Kind)
	}
	return fmt.Sprintf("%d, in %s", c.Entries, c.Kind)
}

func shardCells(shard wire.Shard) []any {
	state := "up"
	if shard.Error != "" || shard.Breaker == "open" {
		state = "failing"
	}
	// A server that answers always uses some memory.
	if shard.MemoryBytes == 0 {
		return []any{shard.Address, state, shard.Breaker, unknown, unknown, unknown, unknown, unknown}
	}
	memory := fmt.Sprintf("%.1f MiB", float64(shard.MemoryBytes)/(1<<20))
	if shard.MaxMemoryBytes > 0 {
		memory += fmt.Sprintf(" of %.1f", float64(shard.MaxMemoryBytes)/(1<<20))
	}
	return []any{shard.Address, state, shard.Breaker, shard.Keys, memory, shard.EvictedKeys, shard.Replicas, wholeSeconds(shard.ReplicationLagSeconds)}
}
