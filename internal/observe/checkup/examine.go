package checkup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/weir-ratelimit/weir/internal/engine/redisstore"
	"github.com/weir-ratelimit/weir/internal/network/redisconn"
)

// probeTimeout bounds each probe. A server that fails the first is spared the others.
const probeTimeout = 2 * time.Second

// Uses says what a process expects of Redis, and keeps there beside its buckets.
type Uses struct {
	Timeout time.Duration // the longest that a check waits

	Bans         bool
	Holds        bool // the rules have a limit that holds
	ReplicaCount bool
	Changes      bool // run-time changes, and all else of the control store
	HasChanges   bool // some are in force now
}

// Examine probes every primary, side by side, and returns what it finds, the worst first.
func Examine(ctx context.Context, redis *redisconn.Redis, uses Uses) []Finding {
	layout, err := currentLayout(ctx, redis)
	if err != nil {
		return []Finding{diagnose(redis.Target, redis.String(), err)}
	}
	var exams []*exam
	for _, slots := range layout.Ranges {
		i := slices.IndexFunc(exams, func(e *exam) bool { return e.slots.Addr == slots.Addr })
		if i < 0 {
			i, exams = len(exams), append(exams, &exam{redis: redis, slots: slots, uses: uses})
		}
		exams[i].holdsChanges = exams[i].holdsChanges || uses.Changes && slots.Has(redisconn.Slot([]byte(redisconn.ControlTag)))
	}
	var running sync.WaitGroup
	for _, e := range exams {
		running.Go(func() { e.run(ctx) })
	}
	running.Wait()

	findings := unserved(redis, layout)
	for _, e := range exams {
		findings = append(findings, e.findings...)
	}
	sortWorstFirst(findings)
	return findings
}

func sortWorstFirst(findings []Finding) {
	order := []Level{Problem, Warning, Note}
	slices.SortStableFunc(findings, func(a, b Finding) int { return slices.Index(order, a.Level) - slices.Index(order, b.Level) })
}

func currentLayout(ctx context.Context, redis *redisconn.Redis) (*redisconn.Layout, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	layout, err := redis.Current(ctx)
	if err != nil {
		return nil, err
	}
	return layout, layout.Err
}

func unserved(redis *redisconn.Redis, layout *redisconn.Layout) []Finding {
	served := 0
	for _, slots := range layout.Ranges {
		served += slots.Last - slots.First + 1
	}
	if served >= redisconn.Slots {
		return nil
	}
	return []Finding{newFinding(Problem, Refusing, redis.String(), "some slots have no primary, so their limits are not shared", "see CLUSTER NODES")}
}

// An exam is the probing of one primary, or of one proxy.
type exam struct {
	redis        *redisconn.Redis
	slots        redisconn.Range // some of those that it serves
	uses         Uses
	holdsChanges bool // the control store lies here

	client    *goredis.Client
	placement redisconn.Placement
	servers   []redisconn.Info // several behind a proxy, and none without INFO
	findings  []Finding
}

func (e *exam) run(ctx context.Context) {
	e.client = e.redis.Server(e.slots.Addr)
	defer e.client.Close()
	defer context.AfterFunc(ctx, func() { e.client.Close() })()
	probes := []func(context.Context) error{
		e.charge, e.timeCharges, e.tryPlacement, e.chargeEveryServer, e.tryRights, e.describe, e.notePlacement, e.trySpanning, e.checkEviction,
	}
	if e.holdsChanges {
		probes = append(probes, e.checkPersistence, e.tryConfirmation, e.tryNotifications)
	}
	for _, probe := range probes {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		err := probe(ctx)
		cancel()
		if err != nil {
			e.findings = append(e.findings, diagnose(e.redis.Target, e.slots.Addr, err))
			return
		}
	}
}

func (e *exam) found(level Level, cause Cause, text, cure string) {
	e.findings = append(e.findings, newFinding(level, cause, e.slots.Addr, text, cure))
}

// charge runs the script that decides requests.
func (e *exam) charge(ctx context.Context) error {
	err := redisstore.Probe(ctx, e.redis, e.client, e.slots, 1)
	if redisconn.Says(err, "unknown command") {
		return whyNoScripts(ctx, e.client, err)
	}
	return err
}

// timeCharges goes by the quickest of a few, so that one stall is not taken for distance.
func (e *exam) timeCharges(ctx context.Context) error {
	quickest := probeTimeout
	for range 3 {
		began := time.Now()
		if err := e.charge(ctx); err != nil {
			return err
		}
		quickest = min(quickest, time.Since(began))
		if quickest <= e.uses.Timeout {
			return nil
		}
	}
	e.found(Problem, Slow, fmt.Sprintf("limits are not shared: an answer takes %v, and checks wait for %v", quickest.Round(time.Millisecond), e.uses.Timeout),
		"use a nearer or less busy Redis, or raise --redis-timeout and Envoy's timeout")
	return nil
}

// tryPlacement tries even where the URL has the last word, which may be wrong.
func (e *exam) tryPlacement(ctx context.Context) (err error) {
	if e.redis.Mode != redisconn.Single {
		return nil
	}
	e.placement, err = e.redis.TryPlacement(ctx, e.client)
	return err
}

// chargeEveryServer finds one bad server among the good ones behind a proxy.
func (e *exam) chargeEveryServer(ctx context.Context) error {
	if e.placement != redisconn.Apart {
		return nil
	}
	return redisstore.Probe(ctx, e.redis, e.client, e.slots, redisconn.ProxyTries)
}

func (e *exam) notePlacement(context.Context) error {
	switch {
	case e.placement != redisconn.Apart:
	case e.redis.Told == redisconn.Together:
		e.found(Problem, Placement, "limits are not exact: the URL says keys=together, but keys lie apart here", "remove the option")
	default:
		e.found(Note, Placement, "keys lie apart here, as behind a sharding proxy, so each bucket is asked for by itself", "")
		e.findings[len(e.findings)-1].servers = len(e.servers)
	}
	return nil
}

func (e *exam) trySpanning(ctx context.Context) error {
	if e.redis.Mode != redisconn.Cluster || e.redis.Told != "" {
		return nil
	}
	can, err := redisstore.CanSpan(ctx, e.redis, e.client, e.slots.Addr)
	if err == nil && !can {
		e.found(Note, Placement, "a script may not span this node's slots, so each takes a call of its own, which costs Redis more", "")
	}
	return err
}

func (e *exam) describe(ctx context.Context) (err error) {
	e.servers, err = e.redis.Describe(ctx, e.client, e.placement)
	if errors.Is(err, redisconn.ErrNoInfo) {
		e.found(Note, Info, "INFO is not offered, so memory, eviction and persistence are unknown", "check them by Memory in docs/redis.md")
		return nil
	}
	return err
}
