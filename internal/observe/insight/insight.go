package insight

import (
	"context"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/weir-ratelimit/weir/internal/observe/checkup"
	"github.com/weir-ratelimit/weir/internal/observe/metrics"
	"github.com/weir-ratelimit/weir/internal/observe/throttle"
	"github.com/weir-ratelimit/weir/internal/text/naming"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

const (
	// A replica publishes a report each busyInterval while there is something new
	// in it, and otherwise each idleInterval.
	busyInterval = 2 * time.Second
	idleInterval = 10 * time.Second
	reportLife   = 25 * time.Second
	boardTimeout = time.Second
	// overdueAfter is the time in which every working replica publishes a report.
	overdueAfter = idleInterval + 3*time.Second
	// withdrawTimeout is how long an outage may delay the exit.
	withdrawTimeout = 100 * time.Millisecond

	// Tallying a whole second's samples in one go would hold up requests for
	// milliseconds. So after a second with manyRequests or more, the samples are
	// collected in small parts, one each collectInterval.
	manyRequests    = 100
	collectInterval = 50 * time.Millisecond

	refusalLogInterval = 10 * time.Second
	maxErrorBytes      = 2000
	maxFindings        = 10
)

// Config describes a replica's Insight.
type Config struct {
	Name, Version string
	TenantKey     string // the descriptor key that names a tenant; if a request lacks it, its domain's shard_by does
	ObserveOnly   bool   // the replica lets refused requests pass
	Board         Board
	Names         *naming.Namer
	Breakers      *Breakers
	Rules         func() *rules.Set // those in force
	Unmatched     func() []metrics.Shape
	Findings      func() []checkup.Finding
	Log           logrus.FieldLogger
	Now           func() time.Time
}

// Insight observes one replica's decisions. It is safe for concurrent use.
type Insight struct {
	cfg     Config
	stripes [stripeCount]stripe

	mu      sync.Mutex // guards the rest; a request never takes it
	tallies tallies
	spare   batch // memory for the next stripe that is emptied
	second  int64 // the Unix second that the meters are counting
	replica Replica
	news    bool // something has changed since the last report was published

	onBoard     bool      // a report was published, and has not been found missing since
	boardLostAt time.Time // when the Board last failed to take a report, or was found to have lost one

	refusalLines *throttle.Throttle
	lastLogged   time.Time // when a refusal was last logged
}

// New returns an Insight. Its counts are right only while Run runs.
func New(cfg Config) *Insight {
	started := cfg.Now()
	uptime := func() time.Duration { return cfg.Now().Sub(started) }
	return &Insight{
		cfg:          cfg,
		tallies:      tallies{heatSince: started, minutes: []*minute{newMinute(started)}},
		second:       started.Unix(),
		replica:      Replica{Name: cfg.Name, Version: cfg.Version, Started: started, ObserveOnly: cfg.ObserveOnly},
		refusalLines: throttle.New(1, refusalLogInterval, uptime),
	}
}

// Reloaded records that the files with this hash were loaded.
func (in *Insight) Reloaded(hash string) {
	in.update(func(r *Replica) {
		r.FilesHash = hash
		r.ReloadError = ""
		r.Reloaded = in.cfg.Now()
	})
}

// Rejected records why the latest files were not loaded.
func (in *Insight) Rejected(err error) {
	text := err.Error()
	in.update(func(r *Replica) {
		r.ReloadError = text[:min(len(text), maxErrorBytes)]
		r.Reloaded = in.cfg.Now()
	})
}

func (in *Insight) update(change func(*Replica)) {
	in.mu.Lock()
	defer in.mu.Unlock()
	change(&in.replica)
	in.news = true
}

func (in *Insight) report() report {
	r, _ := in.reportWithLayout()
	return r
}

// reportWithLayout also returns the layout that the report's hits follow.
func (in *Insight) reportWithLayout() (report, *layout) {
	inForce, unmatched := in.cfg.Rules(), in.cfg.Unmatched()
	in.mu.Lock()
	defer in.mu.Unlock()
	now := in.collectLocked()
	r := in.tallies.report(in.cfg.Names, now)
	r.Unmatched = unmatched
	r.Replica = in.replica
	r.Replica.Reported = now
	r.Replica.RulesHash = inForce.Hash()
	r.Replica.RulesDigest = inForce.Digest()
	r.Replica.OpenBreakers = in.cfg.Breakers.list()
	r.Replica.Findings = head(in.cfg.Findings(), maxFindings)
	return r, in.tallies.layouts.current
}

// collectLocked moves what requests have left in the stripes to the tallies.
func (in *Insight) collectLocked() (now time.Time) {
	now = in.cfg.Now()
	in.tallies.age(now)
	counted := Second{Unix: in.second}
	newSecond := now.Unix() != in.second
	for i := range in.stripes {
		s := &in.stripes[i]
		counted.Allowed += s.allowed.take(newSecond)
		counted.Refused += s.refused.take(newSecond)
		in.spare = s.swap(in.spare)
		// This comes after the swap, so that no sample is of rules newer than the layout.
		in.tallies.layouts.follow(in.cfg.Rules(), now)
		in.tallies.add(&in.spare, now)
		in.news = in.news || len(in.spare.holds) > 0
	}
	in.tallies.count(counted)
	in.tallies.updateHottest(now)
	in.second = now.Unix()
	in.refusalLines.Count(counted.Refused)
	in.news = in.news || counted.Allowed+counted.Refused > 0
	return now
}

// Run collects the samples at least once a second, and publishes reports, until ctx ends.
func (in *Insight) Run(ctx context.Context) {
	// Another goroutine publishes, so that a slow Board does not hold up the counting.
	due := make(chan struct{}, 1)
	var publishing sync.WaitGroup
	publishing.Go(func() {
		zip := newZip()
		for range due {
			if err := in.publish(ctx, zip); err != nil && ctx.Err() == nil {
				in.cfg.Log.WithError(err).Debug("this replica's report was not published")
			}
		}
		in.withdraw(context.WithoutCancel(ctx))
	})
	defer publishing.Wait()
	defer close(due)

	var publishedAt time.Time
	var publishedHash string
	for {
		now := in.cfg.Now()
		hash := in.cfg.Rules().Hash()
		// Each turn starts a little late, by a differing amount. Without rounding,
		// two turns could fall just short of two seconds, and a report wait for a third.
		sincePublished := now.Sub(publishedAt).Round(time.Second)
		news := in.tick(sincePublished >= busyInterval)
		if news || sincePublished >= idleInterval || hash != publishedHash {
			publishedAt = now
			publishedHash = hash
			select {
			case due <- struct{}{}:
			default: // a report is already due, and will include this
			}
		}
		// Truncate would drop the monotonic reading, and a step of the wall clock
		// could then stretch the wait. Add keeps it.
		nextSecond := now.Add(time.Second - time.Duration(now.Nanosecond()))
		running := in.collectUntil(ctx, nextSecond)
		if !running {
			return
		}
	}
}

// collectUntil waits until end. If requests are many, it collects their samples
// while it waits. It returns false if ctx ends first.
func (in *Insight) collectUntil(ctx context.Context, end time.Time) bool {
	for {
		wait := end.Sub(in.cfg.Now())
		early := in.recentRequests() >= manyRequests && wait > collectInterval
		if early {
			wait = collectInterval
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return false
		}
		if !early {
			return true
		}
		in.mu.Lock()
		in.collectLocked()
		in.mu.Unlock()
	}
}

// tick collects the samples, and logs a refusal if a line is due. With takeNews,
// it also reports whether there is anything new to publish, and clears that mark.
func (in *Insight) tick(takeNews bool) (news bool) {
	in.mu.Lock()
	now := in.collectLocked()
	line := in.refusalLineLocked(now)
	if takeNews {
		news = in.news
		in.news = false
	}
	in.mu.Unlock()
	if line != nil {
		in.cfg.Log.WithFields(line).Info("requests were refused; this is one of them")
	}
	return news
}

// refusalLineLocked returns the fields of a log line about the newest refusal. It
// returns nil if none has come since the last line, or it is too soon for another.
func (in *Insight) refusalLineLocked(now time.Time) logrus.Fields {
	kept := in.tallies.refusals
	if len(kept) == 0 {
		return nil
	}
	newest := kept[len(kept)-1]
	if !newest.Time.After(in.lastLogged) {
		return nil
	}
	requests, due := in.refusalLines.TakeLine()
	if !due {
		return nil
	}
	in.lastLogged = now
	return logrus.Fields{
		"domain":     newest.domain,
		"descriptor": newest.subject(in.cfg.Names).Descriptor,
		"limit":      newest.Limit,
		"reason":     newest.Reason,
		"requests":   requests,
	}
}
