package insight

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
)

func TestAListIsTruncatedOnlyIfItLacksAClient(t *testing.T) {
	for _, c := range []struct {
		why      string
		onA, onB int
		lacksOne bool
	}{
		{"one replica has exactly a list", 0, maxRows, false},
		{"one replica has one more", 0, maxRows + 1, true},
		{"together they have exactly a list", 1, maxRows - 1, false},
		{"together they have one more", 2, maxRows - 1, true},
	} {
		f := newFleet(t)
		a, b := f.replica("a"), f.replica("b")
		for in, clients := range map[*Insight]int{a: c.onA, b: c.onB} {
			for range clients {
				f.send(in, 1, "api_key=sk_live_"+rand.Text())
			}
		}
		f.publish(b)
		v := a.View(t.Context())
		if len(v.Spenders) != maxRows || v.Truncated.Spenders != c.lacksOne || v.Truncated.Tenants != c.lacksOne || v.Truncated.Refused {
			t.Errorf("%s: %d rows, and truncated are %+v", c.why, len(v.Spenders), v.Truncated)
		}
	}
}

func TestAListThatShrankToFitIsTruncated(t *testing.T) {
	f := newFleet(t)
	a, b := f.replica("a"), f.replica("b")
	for range maxRows {
		var key strings.Builder
		for range 30 {
			key.WriteString(rand.Text())
		}
		f.send(b, 1, "api_key="+key.String())
	}
	f.publish(b)
	if v := a.View(t.Context()); len(v.Spenders) == maxRows || !v.Truncated.Spenders || v.Truncated.Refused {
		t.Errorf("%d rows, and truncated are %+v", len(v.Spenders), v.Truncated)
	}
}

func TestAFullListOfAnOlderReleaseIsTruncated(t *testing.T) {
	packed, err := report{Consumers: make([]keyed, olderMaxRows), Refused: make([]keyed, olderMaxRows-1)}.pack(newZip())
	if err != nil {
		t.Fatal(err)
	}
	if r, err := unpack(packed); err != nil || r.Truncated != (Truncated{Consumers: true, Spenders: true}) {
		t.Errorf("truncated are %+v: %v", r.Truncated, err)
	}
}

// BenchmarkFullReport packs a report in which every list is full of clients with keys of 34 bytes.
func BenchmarkFullReport(b *testing.B) {
	f := newFleet(b)
	in := f.replica("a")
	for i := range 2 * maxRows {
		f.send(in, 11, "api_key=sk_live_"+rand.Text(), fmt.Sprint("tenant=customer-", i))
		f.now = f.now.Add(busyInterval / 20)
		in.tick(false)
	}
	zip := newZip()
	for b.Loop() {
		if err := in.publish(b.Context(), zip); err != nil {
			b.Fatal(err)
		}
	}
	r, _ := unpack(f.reports["a"])
	b.ReportMetric(float64(len(f.reports["a"])), "bytes")
	b.ReportMetric(float64(len(r.Refused)), "rows")
}
