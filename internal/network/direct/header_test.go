package direct

import (
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/net/http2/hpack"
)

// A repeated block is not always decoded again. It must still say what a decoder would find.
func TestRepeatedBlocksMeanWhatTheyDoToAPlainDecoder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := [][]byte{
		{0x83}, {0xbe}, {0xbf}, {0xc0}, // indexes: one in the static table, and the three newest in the dynamic one
		{0x04, 2, '/', 'a'}, {0x04, 2, 0x44, 0x01}, // not to be kept, though the second value looks as if it were
		{0x44, 2, '/', 'b'}, {0x44, 2, '/', 'c'}, {0x40, 1, 'k', 1, 'v'}, // to be kept
		{0x0f, 0x2f, 1, 'w'}, // not to be kept, under the name that was kept last
	}
	var reader headerReader
	reader.init(1 << 20)
	plain := hpack.NewDecoder(tableBytes, nil)
	block, skippable := slices.Concat(parts[6:9]...), 0
	for range 5000 {
		want, err := plain.DecodeFull(block)
		if err != nil {
			t.Fatal(err)
		}
		if err := reader.add(block, true); err != nil {
			t.Fatal(err)
		}
		if got := reader.head("/a").fields; !slices.Equal(got, want) {
			t.Fatalf("% x gave %v, want %v", block, got, want)
		}
		if len(reader.repeatable) > 0 {
			skippable++
		}
		if random.IntN(3) == 0 {
			block = nil
			for range random.IntN(4) {
				block = append(block, parts[random.IntN(len(parts))]...)
			}
		}
	}
	if skippable == 0 {
		t.Error("no block could have been skipped")
	}
}
