package control

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/mask"
)

// The audit log is a list of records, which release ea51e58 reads and writes too. A record that names
// too much for the list is abridged there, and kept whole beside it. The whole ones have a bound of
// their own, so that a burst of bulk changes pushes out only the items of earlier bulk changes.
const (
	recordFormat = 1
	idBytes      = 6
	// FirstItems is how many of a record's items the list has, if they fit.
	FirstItems     = 20
	maxDetail      = 256
	maxRecordBytes = 16 << 10
	maxWholeBytes  = 4 << 20
	wholesRoom     = 64 << 20 // bytes of all whole records
)

// A Record is one event in the audit log. It holds no secret value in clear.
type Record struct {
	ID      string    `json:"-"`    // set by the Store
	Time    time.Time `json:"time"` // set by the Store
	Author  string    `json:"author"`
	Action  string    `json:"action"` // add, remove, change (both), restore, or the caller's own, such as reset
	Domain  string    `json:"domain,omitempty"`
	Details []string  `json:"details,omitempty"` // a line for each of the first items; by default its client and what was done
	Count   int       `json:"count,omitempty"`   // of all the things that it touched
	Reason  string    `json:"reason,omitempty"`
	Items   []Item    `json:"items,omitempty"`
}

// An Item is one thing that a change touched.
type Item struct {
	Domain string `json:"domain,omitempty"`
	Client string `json:"client,omitempty"` // masked
	Ref    string `json:"ref,omitempty"`
	What   string `json:"what,omitempty"` // what was done to the client
}

// String writes the item in a line.
func (i Item) String() string { return strings.TrimSpace(i.Client + " " + i.What) }

type storedRecord struct {
	Format int `json:"format"`
	Record
	Nonce      string `json:"nonce,omitempty"`       // so that no two records have the same text
	WholeBytes int    `json:"whole_bytes,omitempty"` // the size of the whole record, if this one is abridged
}

// A recordWrite is a record as a backend takes it. The zero value is none.
type recordWrite struct {
	record []byte
	id     string
	whole  []byte // nil unless record is abridged
	room   int    // the oldest whole records are dropped until all fit in so many bytes, and number at most MaxRecords
}

// idOf derives a record's id from its text in the list, which gives one to the records of release ea51e58 too.
func idOf(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:idBytes])
}

func isRecordID(text string) bool {
	id, err := hex.DecodeString(text)
	return err == nil && len(id) == idBytes
}

// encode first brings the record within its bounds, and then sets its id.
func (r *Record) encode() (w recordWrite, err error) {
	r.Time, r.Count = r.Time.UTC(), max(r.Count, len(r.Details), len(r.Items))
	r.Action, r.Domain = mask.Short(r.Action, maxDetail), mask.Short(r.Domain, maxDetail)
	r.Details = r.firstLines()

	stored := storedRecord{Format: recordFormat, Record: *r, Nonce: rand.Text()[:8]}
	first, whole := stored.within(FirstItems, maxRecordBytes), stored.within(len(r.Items), maxWholeBytes)
	if len(whole.Items) > len(first.Items) {
		if w.whole, err = json.Marshal(whole); err != nil {
			return w, err
		}
		first.WholeBytes = len(w.whole)
	}
	w.record, err = json.Marshal(first)
	w.id, w.room = idOf(w.record), wholesRoom
	r.ID = w.id
	return w, err
}

func (r *Record) firstLines() (lines []string) {
	for i := range min(max(len(r.Details), len(r.Items)), FirstItems) {
		if i < len(r.Details) {
			lines = append(lines, mask.Short(r.Details[i], maxDetail))
		} else {
			lines = append(lines, mask.Short(r.Items[i].String(), maxDetail))
		}
	}
	return lines
}

// within returns the record with as many of its details, and then of its first items, as fit in so many bytes.
func (r storedRecord) within(mostItems, bytes int) storedRecord {
	const fieldNames = 64 // of those that are empty when the rest is measured
	details, items := r.Details, r.Items[:min(len(r.Items), mostItems)]
	r.Details, r.Items = nil, nil
	room := bytes - fieldNames - sizeOf(r)
	r.Details, room = fitting(details, room)
	r.Items, _ = fitting(items, room)
	return r
}

// fitting returns the start of a list that fits in so many bytes, and the bytes that are left.
func fitting[T any](all []T, room int) ([]T, int) {
	for i, one := range all {
		size := sizeOf(one) + len(",")
		if size > room {
			return all[:i], room
		}
		room -= size
	}
	return all, room
}

func sizeOf(value any) int {
	text, _ := json.Marshal(value) // encode meets the same error
	return len(text)
}

// A rawRecord is a record that has been read, and not yet decoded.
type rawRecord struct {
	id   string
	text []byte
}

func (raw rawRecord) decode() (r storedRecord) {
	if json.Unmarshal(raw.text, &r) != nil || r.Format != recordFormat {
		r = storedRecord{Record: Record{Action: "unreadable"}}
	}
	r.ID = raw.id
	// Release ea51e58 wrote no items, and an item may have been too long to keep. Its line then stands in.
	for _, line := range r.Details[min(len(r.Items), len(r.Details)):] {
		r.Items = append(r.Items, Item{Domain: r.Domain, What: line})
	}
	return r
}
