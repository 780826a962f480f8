package replay

import (
	_ "embed" // for the page's template
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/ruletext"
	"github.com/weir-ratelimit/weir/pkg/bucket"
)

//go:embed page.html
var pageSource string

// The area of a chart in which lines are drawn. page.html leaves room around it for the labels.
const (
	plotWidth  = 560
	plotHeight = 180
)

type chart struct {
	Title, Caption string
	Lines          []line
	Ticks          []tick
	Left, Right    string // the ends of the horizontal axis
}

type line struct {
	Name, Class, Points string
}

type tick struct {
	Y     float64
	Label string
}

// WriteHTML writes one page that needs no other file, and runs no script.
func (r *Report) WriteHTML(w io.Writer) error {
	page, err := template.New("page").Parse(pageSource)
	if err != nil {
		return err
	}
	var peaks []chart
	for _, c := range r.Candidates {
		for _, l := range c.Limits[:min(len(c.Limits), mostLimitRows)] {
			peaks = append(peaks, peakChart(c, l))
		}
	}
	tables := r.tables()
	return page.Execute(w, map[string]any{
		"Headline": r.Headline(), "Overview": tables[0], "Tables": tables[1:], "Timeline": r.timeChart(), "Peaks": peaks, "Notes": r.Notes,
	})
}

func (r *Report) timeChart() chart {
	const clock = "2006-01-02 15:04:05 UTC"
	c := chart{
		Title: "Refusals over time", Caption: fmt.Sprintf("Requests in each %v.", r.requests.step),
		Left: r.requests.start.UTC().Format(clock), Right: r.requests.start.Add(time.Duration(len(r.requests.counts)) * r.requests.step).UTC().Format(clock),
	}
	top := RoundUp(float64(slices.Max(append([]int64{2}, r.requests.counts...))))
	height := func(n float64) float64 { return plotHeight * (1 - n/top) }
	c.Ticks = []tick{{height(0), "0"}, {height(top / 2), fmt.Sprintf("%.10g", top/2)}, {height(top), fmt.Sprintf("%.10g", top)}}
	c.Lines = []line{{"all requests", "all", steps(r.requests.counts, height)}}
	if r.Against != nil {
		c.Lines = append(c.Lines, line{"refused by " + r.Against.Rules + " (before)", "before", steps(r.Against.refusals.counts, height)})
	}
	for i, candidate := range r.Candidates {
		c.Lines = append(c.Lines, line{"refused by " + candidate.Rules, fmt.Sprint("series", i%4), steps(candidate.refusals.counts, height)})
	}
	return c
}

// peakChart has a logarithmic scale, since the busiest client is often a thousand times the usual one.
func peakChart(result Result, l LimitResult) chart {
	const mostSteps = 140
	c := chart{
		Title: fmt.Sprintf("%s: %s (%s)", result.Rules, result.labelOf(l), l.rateText()), Left: "the quietest", Right: "the busiest",
		Caption: fmt.Sprintf("The most that each of %d buckets was asked for in one period of %s.", len(l.peaks), ruletext.Duration(l.limit.Period)),
	}
	if l.limit.Algorithm == bucket.Concurrent {
		c.Caption = fmt.Sprintf("The most slots that each of %d buckets was asked for at once.", len(l.peaks))
	}
	withBurst := l.limit.Count + float64(l.limit.Capacity())
	decades := math.Floor(math.Log10(max(float64(l.Peaks.Highest), withBurst, 1))) + 1
	height := func(n float64) float64 { return plotHeight * (1 - math.Log10(max(n, 1))/decades) }
	for power := 0.0; power <= decades; power += math.Ceil(decades / 6) {
		c.Ticks = append(c.Ticks, tick{height(math.Pow(10, power)), fmt.Sprintf("%.7g", math.Pow(10, power))})
	}
	shown := make([]int64, min(len(l.peaks), mostSteps))
	for i := range shown { // each step has the highest of its buckets, so that no outlier is lost
		shown[i] = l.peaks[(i+1)*len(l.peaks)/len(shown)-1]
	}
	level := func(n float64) string { return fmt.Sprintf("0,%.1f %d,%.1[1]f", height(n), plotWidth) }
	c.Lines = []line{{"peak", "series0", steps(shown, height)}, {"limit", "limit", level(l.limit.Count)}}
	if l.limit.Algorithm == bucket.TokenBucket {
		c.Lines = append(c.Lines, line{"limit and a full bucket", "before", level(withBurst)})
	}
	return c
}

// steps returns the points of a line that is level for each value.
func steps(values []int64, height func(float64) float64) string {
	var points strings.Builder
	width := plotWidth / float64(max(len(values), 1))
	for i, n := range values {
		fmt.Fprintf(&points, "%.1f,%.1f %.1f,%.1[2]f ", float64(i)*width, height(float64(n)), float64(i+1)*width)
	}
	return points.String()
}
