package rules

import (
	"fmt"
	"testing"
)

func BenchmarkLoad(b *testing.B) {
	for _, customers := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(customers), func(b *testing.B) {
			data := []byte("domain: api\ndescriptors:\n")
			for i := range customers {
				data = fmt.Appendf(data, "  - key: api_key\n    value: sk_live_%024d\n    rate_limit: %d/minute\n", i, 100+i%900)
			}
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				set, err := Parse([]File{{"r.yaml", data}}, Options{})
				if err != nil || len(set.Domain("api").Nodes) != customers {
					b.Fatal("the rules did not all load:", err)
				}
			}
		})
	}
}
