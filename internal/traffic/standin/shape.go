package standin

import (
	"math/rand/v2"
	"net/netip"
	"strings"

	"github.com/weir-ratelimit/weir/internal/text/address"
)

// This file finds out by trial how much of a value the rules ask for, so that it works for every kind of pattern.

// A frame is the text that patterns ask for, before and after a token.
type frame struct {
	before, after string
	fits          bool // false if the rules leave no room for a token
}

func (f frame) around(token string) string { return f.before + token + f.after }

// frameFor returns a frame in which the rules treat a token as they do the value, or else an empty one.
func (m *Maker) frameFor(view *keyView, value string, want treatment) frame {
	const mostFrames = 10_000
	f, isKnown := view.frames[want]
	if !isKnown {
		f = m.findFrame(view, value, want)
		// A frame that does not fit is not kept: a run-time entry may name this value, and a pattern take the next.
		if f.fits && len(view.frames) < mostFrames {
			view.frames[want] = f
		}
	}
	return f
}

func (m *Maker) findFrame(view *keyView, value string, want treatment) frame {
	token := m.token("")
	if view.treatment(token) == want {
		return frame{fits: true}
	}
	// Of a long value, only the ends are looked at.
	if len(value) > longestKept {
		value = value[:longestKept/2] + value[len(value)-longestKept/2:]
	}
	scrambled := m.scramble(view, value, want)
	var pieces []string // the runs that could not be changed; the first and the last may be empty
	start := 0
	for i := 0; i <= len(value); i++ {
		if i < len(value) && scrambled[i] == value[i] {
			continue
		}
		if i > start || start == 0 || i == len(value) {
			pieces = append(pieces, value[start:i])
		}
		start = i + 1
	}
	if len(pieces) < 2 {
		return frame{}
	}
	f := frame{pieces[0], strings.Join(pieces[1:], "x"), true}
	if view.treatment(f.around(token)) != want {
		return frame{}
	}
	return f
}

// scramble changes each byte that it can to another of its class, while the rules treat the whole alike.
func (m *Maker) scramble(view *keyView, value string, want treatment) []byte {
	const tries = 4
	dice := rand.New(rand.NewChaCha8([32]byte(m.sum("scramble ", value))))
	text := []byte(value)
	for i, original := range text {
		others := strings.ReplaceAll(classOf(original), string(rune(original)), "")
		for range tries {
			if text[i] = others[dice.IntN(len(others))]; view.treatment(string(text)) == want {
				break
			}
			text[i] = original
		}
	}
	return text
}

// classOf keeps hex digits apart from other letters, since regexes often do.
func classOf(b byte) string {
	const otherLetters = "ghijklmnopqrstuvwxyz"
	for _, class := range []string{"0123456789", "abcdef", "ABCDEF", "GHIJKLMNOPQRSTUVWXYZ"} {
		if strings.IndexByte(class, b) >= 0 {
			return class
		}
	}
	return otherLetters
}

// lookAlike is for a regex that prescribes each character. It lengthens the value if it may, so that short ones do not collide.
func (m *Maker) lookAlike(view *keyView, value string, want treatment) (standIn string, ok bool) {
	if len(value) > longestKept {
		return "", false
	}
	scrambled := m.scramble(view, value, want)
	last := len(value) - 1
	for last >= 0 && scrambled[last] == value[last] {
		last--
	}
	if last < 0 {
		return "", false
	}
	class, padding := classOf(value[last]), m.sum("padding ", value)[:tokenDigits]
	for i, b := range padding {
		padding[i] = class[int(b)%len(class)]
	}
	if longer := string(scrambled[:last]) + string(padding) + string(scrambled[last:]); view.treatment(longer) == want {
		return longer, true
	}
	return string(scrambled), true
}

// otherAddress keeps as few leading bits as the rules' ranges ask for. Addresses that shared a network still
// do, so ipv4_prefix and ipv6_prefix group them as before. The stand-in is empty if the rules ask for all bits.
func (m *Maker) otherAddress(view *keyView, value string, want treatment) (standIn string, isAddress bool) {
	place, isAddress := address.Locate(value)
	if !isAddress || !place.IsSingleIP() {
		return "", false
	}
	given := place.Addr().AsSlice()
	other := make([]byte, len(given))
	for i := range given { // each bit is flipped or not by all the bits before it
		for bit := range 8 {
			before := netip.PrefixFrom(place.Addr(), 8*i+bit).Masked()
			other[i] |= (given[i] ^ m.sum("address ", before.String())[0]) & (0x80 >> bit)
		}
	}
	for kept := 0; ; kept++ {
		addr, _ := netip.AddrFromSlice(other)
		if addr == place.Addr() {
			return "", true
		}
		if view.treatment(addr.String()) == want {
			return addr.String(), true
		}
		bit := byte(0x80 >> (kept % 8))
		other[kept/8] = other[kept/8]&^bit | given[kept/8]&bit
	}
}
