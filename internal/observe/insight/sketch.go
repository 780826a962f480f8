package insight

import (
	"maps"
	"slices"

	"github.com/weir-ratelimit/weir/pkg/store"
)

// sketchRows is how many rows a sketch keeps when it is pruned. It grows to twice that in between.
// It is more than maxRows, so that it can fill a list.
const sketchRows = 256

// A sketch finds the busiest clients without keeping a row for every client. It is
// the Space-Saving algorithm, except that it evicts many rows at a time.
//
// Rows compete by score. A new row may be that of a client who was evicted, so its
// score starts at the most that such a client can have had. That way a client with
// more than 1/sketchRows of all the weight is always in the sketch. The Counts that
// operators see start at 0, so they may be too low, but are never too high.
type sketch struct {
	rows   map[store.Key]*row
	floor  float64 // the highest score that an evicted row may have had
	pruned bool
}

// A row is what is known of one client.
type row struct {
	who
	Counts
	fill
	score float64
}

// add raises the score of the key's row, and returns the row. A new row does not
// yet say whose it is: row.note fills that in.
func (s *sketch) add(key store.Key, weight int64) *row {
	r := s.row(key)
	r.score += float64(weight)
	return r
}

// row returns the key's row, and makes it if there is none.
func (s *sketch) row(key store.Key) *row {
	if r := s.rows[key]; r != nil {
		return r
	}
	if s.rows == nil {
		s.rows = map[store.Key]*row{}
	} else if len(s.rows) >= 2*sketchRows {
		s.prune()
	}
	r := &row{score: s.floor}
	s.rows[key] = r
	return r
}

// prune evicts all but the sketchRows rows with the highest scores.
func (s *sketch) prune() {
	scores := make([]float64, 0, len(s.rows))
	for _, r := range s.rows {
		scores = append(scores, r.score)
	}
	slices.Sort(scores)
	s.pruned = true
	s.floor = scores[len(scores)-sketchRows-1]
	maps.DeleteFunc(s.rows, func(_ store.Key, r *row) bool {
		// Rows that tie at the floor go only while there are too many.
		return r.score < s.floor || (r.score == s.floor && len(s.rows) > sketchRows)
	})
}
