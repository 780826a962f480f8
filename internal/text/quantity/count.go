package quantity

import "fmt"

// Counted writes a number with a noun whose plural ends in s.
func Counted[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
