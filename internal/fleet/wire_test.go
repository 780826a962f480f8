package fleet

import (
	"bytes"
	"encoding/hex"
	"math"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/store"
)

func sampleMessage(t testing.TB) []byte {
	zone, err := time.LoadLocation("Asia/Tokyo")
	if err != nil {
		t.Fatal(err)
	}
	limit := bucket.Limit{Algorithm: bucket.FixedWindow, Align: bucket.Calendar, Count: 2, Period: bucket.Day, Zone: zone}
	report := spending{key: store.Key{0xaa}, group: 4, limit: limit, window: 5, amount: -6, since: 7 * time.Microsecond}
	return append(header(9, 8*time.Microsecond), batch{3, []spending{report}}.encode()...)
}

// Replicas of different releases exchange messages during an upgrade.
func TestTheWireFormat(t *testing.T) {
	const want = "01" + "0900000000000000" + "0800000000000000" + "0300000000000000" + "0100" +
		"aa000000000000000000000000000000" + "04000000" + "01020a" + "0000000000000040" + "0060d71d14000000" +
		"0000000000000000" + "0500000000000000" + "faffffffffffffff" + "0700000000000000" + "417369612f546f6b796f"
	if got := hex.EncodeToString(sampleMessage(t)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// What is accepted must encode as it came, and charge without a panic.
func FuzzDecode(f *testing.F) {
	f.Add(sampleMessage(f))
	f.Add(append(header(1, time.Second), batch{1, []spending{{limit: bucket.Limit{Count: 1, Period: time.Second}, amount: 9}}}.encode()...))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := new(decoder).decode(data)
		if err != nil {
			return
		}
		again, clock := header(m.sender, m.uptime), SystemClock()
		for _, b := range m.batches {
			again = append(again, b.encode()...)
			charge(t.Context(), newMemory(clock).Take, b.reports, m.uptime, math.MaxInt64, clock.Now())
		}
		if !bytes.Equal(again, data) {
			t.Errorf("%x came back as %x", data, again)
		}
	})
}
