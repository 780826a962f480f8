package suggest

import (
	"fmt"
	"math"
	"time"

	"github.com/weir-ratelimit/weir/internal/tools/replay"
	"github.com/weir-ratelimit/weir/pkg/store"
)

const (
	// Tomorrow's clients are not quite today's, so both numbers get room before they are rounded up.
	rateRoom  = 1.25
	burstRoom = 1.5
	// largest keeps a number within what a rule may say.
	largest = 1e12
)

// A limit is one that is proposed, with its evidence.
type limit struct {
	name     string
	family   []*limit // those for each value of its kind, such as each tier, itself among them
	key      *key     // that names its clients
	requests int64
	hasCosts bool // some request cost more or less than 1
	demands  map[store.Key]*demand

	sparing
	perMinute, burst float64
	raisedTo         *limit // whose numbers it has, for want of evidence of its own
}

// fitted is the highest measure among the buckets that the limit is to fit.
func (l *limit) fitted(measure func(*demand) int64) float64 {
	all := l.sorted(measure)
	if len(all) == 0 {
		return 0
	}
	return float64(all[max(len(all)-1-l.spare, 0)])
}

func (l *limit) chooseRate(window time.Duration) {
	l.raisedTo = nil
	l.perMinute = min(rateRoom*l.fitted(inWindow)/window.Minutes(), largest)
	if l.perMinute > 600 {
		l.perMinute = 60 * replay.RoundUp(l.perMinute/60)
	} else {
		l.perMinute = replay.RoundUp(l.perMinute)
	}
}

// chooseBurst gives at least ten seconds of the rate, since even steady clients' requests bunch up on the way.
func (l *limit) chooseBurst() {
	needed := l.fitted(func(d *demand) int64 { return int64(math.Ceil(min(d.mostOwed, largest))) })
	l.burst = replay.RoundUp(max(burstRoom*needed, l.perMinute/6, 5))
}

// matchSiblings keeps a value with few clients, or one that was never seen, from getting a tight limit by chance.
func (l *limit) matchSiblings() {
	if len(l.demands) >= leastClients {
		return
	}
	for _, other := range l.family {
		isEvidence := len(other.demands) >= leastClients || len(l.demands) == 0 && len(other.demands) > 0
		if isEvidence && other.raisedTo == nil && (other.perMinute > l.perMinute || len(l.demands) == 0 && l.raisedTo == nil) {
			l.perMinute, l.burst, l.raisedTo = other.perMinute, max(l.burst, other.burst), other
		}
	}
}

func (l *limit) rate() string {
	if l.perMinute > 600 {
		return fmt.Sprintf("%.0f/second", l.perMinute/60)
	}
	return fmt.Sprintf("%.0f/minute", l.perMinute)
}
