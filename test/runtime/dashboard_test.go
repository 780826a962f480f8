//go:build runtime && linux

package runtime

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

type panel struct {
	Title, Type string
	Targets     []struct{ Expr, LegendFormat string }
	Panels      []panel // those of a collapsed row
}

// A dashboard stands in for Grafana: it fills in the variables, and sends the panels' queries.
type dashboard struct {
	t          *testing.T
	prometheus prometheus
	opened     time.Time
	panels     []panel
	variables  map[string]string
	choices    map[string][]string // of each variable
}

var (
	labelValuesQuery = regexp.MustCompile(`^label_values\((.+), *(\w+)\)$`)
	variableUse      = regexp.MustCompile(`\$\w+`)
	legendLabel      = regexp.MustCompile(`\{\{(\w+)\}\}`)
)

// openDashboard waits until each variable has a choice, and takes the one that Grafana would start with.
func openDashboard(t *testing.T, p prometheus, rateInterval string) *dashboard {
	t.Helper()
	file := decode[struct {
		Panels     []panel
		Templating struct {
			List []struct{ Name, Type, Query, AllValue string }
		}
	}](t, testenv.ReadFile(t, "deploy/grafana/dashboards/weir.json"))
	d := &dashboard{
		t: t, prometheus: p, opened: time.Now(),
		variables: map[string]string{"__rate_interval": rateInterval}, choices: map[string][]string{},
	}
	for _, top := range file.Panels {
		d.panels = append(append(d.panels, top), top.Panels...)
	}
	d.panels = slices.DeleteFunc(d.panels, func(p panel) bool { return p.Type == "row" })

	for _, variable := range file.Templating.List {
		if variable.Type == "datasource" {
			continue
		}
		match := labelValuesQuery.FindStringSubmatch(d.expand(variable.Query))
		if match == nil {
			t.Fatalf("the variable %s has the query %q, and this test knows only label_values", variable.Name, variable.Query)
		}
		testenv.Eventually(t, "a choice for the variable "+variable.Name, func() bool {
			d.choices[variable.Name] = p.labelValues(match[1], match[2])
			return len(d.choices[variable.Name]) > 0
		})
		d.variables[variable.Name] = d.choices[variable.Name][0]
		if variable.AllValue != "" {
			d.variables[variable.Name] = variable.AllValue
		}
	}
	return d
}

func (d *dashboard) expand(query string) string {
	d.t.Helper()
	return variableUse.ReplaceAllStringFunc(query, func(use string) string {
		value, known := d.variables[use[1:]]
		if !known {
			d.t.Fatalf("%s\nuses %s, which the dashboard does not define", query, use)
		}
		return value
	})
}

// peaks returns the highest point of each line that a query has drawn, by the line's legend.
func (d *dashboard) peaks(query, legend string) map[string]float64 {
	d.t.Helper()
	peaks := map[string]float64{}
	for _, s := range d.prometheus.since(d.opened, d.expand(query)) {
		name := legendLabel.ReplaceAllStringFunc(legend, func(use string) string { return s.labels[strings.Trim(use, "{}")] })
		if _, taken := peaks[name]; taken || legend != "" && name == "" {
			d.t.Fatalf("%s\nhas a line with the labels %v, which its legend %q does not tell from others", query, s.labels, legend)
		}
		// Grafana draws nothing for these.
		points := slices.DeleteFunc(s.points, func(point float64) bool { return math.IsNaN(point) || math.IsInf(point, 0) })
		if len(points) > 0 {
			peaks[name] = slices.Max(points)
		}
	}
	return peaks
}

// titled returns the panels with these titles.
func (d *dashboard) titled(titles ...string) (found []panel) {
	d.t.Helper()
	for _, title := range titles {
		i := slices.IndexFunc(d.panels, func(p panel) bool { return p.Title == title })
		if i < 0 {
			d.t.Fatalf("the dashboard has no panel %q", title)
		}
		found = append(found, d.panels[i])
	}
	return found
}

// waitForRise waits until every query of the panels has been above zero.
// So neither an idle counter nor an `or vector(0)` is taken for data.
func (d *dashboard) waitForRise(panels []panel) {
	d.t.Helper()
	for _, p := range panels {
		if len(p.Targets) == 0 {
			d.t.Errorf("the panel %q has no query", p.Title)
		}
		for _, target := range p.Targets {
			testenv.Eventually(d.t, "a value above zero in "+p.Title+": "+target.Expr, func() bool {
				for _, peak := range d.peaks(target.Expr, target.LegendFormat) {
					if peak > 0 {
						return true
					}
				}
				return false
			})
		}
	}
}

// wantPeak checks that every query of the panels has drawn lines, whose highest point is want.
func (d *dashboard) wantPeak(want float64, panels []panel) {
	d.t.Helper()
	for _, p := range panels {
		for _, target := range p.Targets {
			got := math.Inf(-1)
			for _, peak := range d.peaks(target.Expr, target.LegendFormat) {
				got = max(got, peak)
			}
			if got != want {
				d.t.Errorf("%s: %s\nhas reached %v, want %v", p.Title, target.Expr, got, want)
			}
		}
	}
}
