package bench

import (
	"slices"
	"testing"
)

const rounds = 7

// figures are one run's measurements, by unit.
type figures map[string]float64

// inTurn starts the contenders, and measures one after another for some rounds,
// so that all meet the same machine. It reports the medians of each one's
// figures, and of the ratio of its figure in unit to the first contender's.
func inTurn(b *testing.B, contenders []contender, unit string, measure func(s service, round int) figures) {
	var services []service
	for _, c := range contenders {
		services = append(services, c.start(b))
	}
	series := map[string][]float64{}
	for round := range rounds {
		var base float64
		for i, s := range services {
			run := measure(s, round)
			if i == 0 {
				base = run[unit]
			} else {
				run["x-"+contenders[0].name] = run[unit] / base
			}
			for name, value := range run {
				name = contenders[i].name + ":" + name
				series[name] = append(series[name], value)
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, values := range series {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], name)
	}
}
