package bench

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
)

// BenchmarkRecording gives the cost of a decision while a recording runs. The one replica also collects it.
func BenchmarkRecording(b *testing.B) {
	recordingWith := func(fields string) func(*testing.B) service {
		return func(b *testing.B) service {
			s := startWeir(b, ruleFile)
			body := strings.NewReader(`{"seconds": 3600, "reason": "a benchmark"` + fields + "}")
			request, _ := http.NewRequestWithContext(b.Context(), http.MethodPost, s.weir.AdminURL+wire.Prefix+"/recordings", body)
			request.Header.Set("Content-Type", "application/json")
			answer, err := http.DefaultClient.Do(request)
			if err != nil || answer.StatusCode != http.StatusOK {
				b.Fatalf("got %v, %v", answer, err)
			}
			go func() {
				defer answer.Body.Close()
				if _, err := io.Copy(io.Discard, answer.Body); b.Context().Err() == nil {
					b.Errorf("the recording has ended early: %v", err)
				}
			}()
			return s
		}
	}
	for _, w := range workloads()[:2] {
		b.Run(w.name, func(b *testing.B) {
			compareCost(b, []contender{
				{"off", func(b *testing.B) service { return startWeir(b, ruleFile) }},
				{"on", recordingWith("")},
				{"pseudonyms", recordingWith(`, "pseudonyms": true`)},
			}, func(service) workload { return w })
		})
	}
}
