package insight

import (
	"compress/gzip"
	"context"
	"time"
)

// A Board is where replicas leave their reports for each other.
type Board interface {
	PutReport(ctx context.Context, replica string, report []byte, life time.Duration) error
	Reports(ctx context.Context) (map[string][]byte, error)
}

// View merges this replica's present state with the last reports of the others.
func (in *Insight) View(ctx context.Context) View {
	ctx, cancel := context.WithTimeout(ctx, boardTimeout)
	defer cancel()
	in.mu.Lock()
	wasOnBoard := in.onBoard // read first, as the first report may land while the Board is being read
	in.mu.Unlock()
	published, err := in.cfg.Board.Reports(ctx)
	_, isOnBoard := published[in.cfg.Name]
	partial := err != nil || in.boardIsRefilling(wasOnBoard && !isOnBoard)
	own, layout := in.reportWithLayout()
	now := in.cfg.Now()
	reports := []report{own}
	reports[0].Replica.Self = true
	for name, packed := range published {
		withdrawn := len(packed) == 0
		if name == in.cfg.Name || withdrawn {
			continue
		}
		if r, err := unpack(packed); err == nil {
			r.Replica.Silent = now.Sub(r.Replica.Reported) > overdueAfter
			reports = append(reports, r)
		} else {
			partial = true
		}
	}
	v := merge(reports, now)
	v.Partial = partial
	v.layout = layout
	v.hits = layout.mergeHits(reports)
	v.Holds, v.holds = layout.mergeHolds(reports)
	return v
}

// boardIsRefilling reports whether the Board was away or lost its reports so lately
// that other replicas may not have published again.
func (in *Insight) boardIsRefilling(lostOwnReport bool) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	now := in.cfg.Now()
	if lostOwnReport {
		in.noteBoardLostLocked(now)
	}
	return now.Sub(in.boardLostAt) < overdueAfter
}

func (in *Insight) noteBoardLostLocked(now time.Time) {
	in.onBoard = false
	in.boardLostAt = now
	in.news = true // so that this replica's report is soon back
}

func (in *Insight) publish(ctx context.Context, zip *gzip.Writer) error {
	packed, err := in.report().pack(zip)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, boardTimeout)
	defer cancel()
	err = in.cfg.Board.PutReport(ctx, in.cfg.Name, packed, reportLife)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.onBoard = true
	if err != nil {
		in.noteBoardLostLocked(in.cfg.Now())
	}
	return err
}

// withdraw replaces the report of a replica that is stopping with an empty one,
// so that the others leave it out of their views at once.
func (in *Insight) withdraw(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, withdrawTimeout)
	defer cancel()
	_ = in.cfg.Board.PutReport(ctx, in.cfg.Name, []byte{}, time.Second) // if this fails, the last report soon expires
}
