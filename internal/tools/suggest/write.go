package suggest

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/quantity"
	"github.com/weir-ratelimit/weir/internal/text/terminal"
	"github.com/weir-ratelimit/weir/internal/tools/replay"
	"github.com/weir-ratelimit/weir/internal/traffic/recording"
)

// A stage says what the rules are written for.
type stage int

const (
	boundless stage = iota // to sort requests into buckets
	enforced               // to be checked
	final                  // for the user, with the evidence
)

type writer struct {
	*job
	stage stage
	out   bytes.Buffer
}

func (j *job) write(s stage) []byte {
	w := &writer{job: j, stage: s}
	if s == final {
		w.preamble()
	}
	for _, d := range j.domains {
		w.domain(d)
	}
	return bytes.TrimSuffix(w.out.Bytes(), []byte("---\n"))
}

func (w *writer) line(depth int, format string, args ...any) {
	fmt.Fprintf(&w.out, "%s%s\n", strings.Repeat("  ", depth), fmt.Sprintf(format, args...))
}

func (w *writer) comment(depth int, format string, args ...any) {
	w.line(depth, "%s", strings.TrimSpace("# "+terminal.Escape(fmt.Sprintf(format, args...))))
}

func (w *writer) preamble() {
	refused, verb := w.check.Candidates[0].Refused, "refuse"
	if w.Shadow {
		verb = "would refuse"
	}
	w.comment(0, "Suggested by Weir from %s.", w.check.Headline())
	w.comment(0, "In a replay these limits %s %s. At most %.4g%% of the clients were to be refused.", verb, requestsOf(refused.Requests, refused.Clients), 100*w.RefuseClients)
	w.comment(0, "They fit the recorded time. A busier hour, or a job that runs once a month, may need more.")
	if w.Shadow {
		w.comment(0, "They are shadow limits, and refuse nobody until you remove `shadow_mode`.")
	}
	for _, text := range append(w.warnings(), w.summary.Caveats()...) {
		w.comment(0, "%s", text)
	}
	for _, d := range w.domains {
		for _, text := range d.omitted[:min(len(d.omitted), mostOmissions)] {
			w.comment(0, "No limit in %s for %s.", d.name, text)
		}
	}
}

func (w *writer) domain(d *domainTree) {
	if len(d.root.children) == 0 {
		return
	}
	w.line(0, "domain: %s", scalar(d.name))
	w.line(0, "matching: hierarchical # a limit also covers descriptors that go on with further entries")
	heading := "keys:"
	for _, k := range d.keys {
		if options := keyOptions(k); options != "" {
			if heading != "" {
				w.line(0, "%s", heading)
			}
			heading = ""
			w.line(1, "%s: %s", scalar(k.name), options)
		}
	}
	w.nodes(0, d.root.children)
	w.line(0, "---")
}

func keyOptions(k *key) string {
	switch {
	case k.role() == recording.NamesAddress && k.hasIPv6:
		return "{ipv6_prefix: 64} # one client has a whole network"
	case !k.namesClients() && (!k.hasFewValues() || k.role() == recording.NamesNoClient && len(k.values) > 1 && !k.splits):
		return "{in_bucket: false} # it names no client, so all its values share the client's bucket"
	}
	return ""
}

func (w *writer) nodes(depth int, nodes []*node) {
	w.line(depth, "descriptors:")
	for _, n := range nodes {
		w.line(depth+1, "- key: %s", scalar(n.key.name))
		if n.value != "" {
			w.line(depth+2, "value: %s", scalar(n.value))
		}
		if n.limit != nil {
			w.limit(depth+2, n.limit)
		}
		if len(n.children) > 0 {
			w.nodes(depth+2, n.children)
		}
	}
}

func (w *writer) limit(depth int, l *limit) {
	if w.stage == boundless {
		w.line(depth, "rate_limit: {name: %s, rate: %.0f/second}", scalar(l.name), largest)
		return
	}
	shadow := ""
	if w.stage == final {
		w.evidence(depth, l)
		if w.Shadow {
			shadow = ", shadow_mode: true"
		}
	}
	w.line(depth, "rate_limit: {name: %s, rate: %s, burst: %.0f%s}", scalar(l.name), l.rate(), l.burst, shadow)
}

func (w *writer) evidence(depth int, l *limit) {
	if len(l.demands) == 0 {
		w.comment(depth, "For values that the recording lacks, so that none is unlimited. It is as loose as the loosest of the others.")
		return
	}
	if l.key.role() == recording.MayNameClient {
		w.comment(depth, "Only its many values suggest that %s names clients. If several share a value, remove this limit.", l.key.name)
	}
	measure := "The most that a client asked for:"
	if l.hasCosts {
		measure = "The limit counts their costs, and so does this. " + measure
	}
	w.comment(depth, "%s. %s", requestsOf(l.requests, len(l.demands)), measure)
	row := func(period string, measure func(*demand) int64) {
		s := replay.SpreadOf(l.sorted(measure))
		w.comment(depth, "  in %-10s median %d, p90 %d, p99 %d, highest %d", period+":", s.Median, s.P90, s.P99, s.Highest)
	}
	row("a second", func(d *demand) int64 { return d.second.Most })
	if w.window() > 2*time.Minute {
		row("a minute", func(d *demand) int64 { return d.minute.Most })
	}
	row(w.window().Round(time.Second).String(), inWindow)
	if len(l.demands) < leastClients {
		w.comment(depth, "That is too few clients to go by, so check these numbers.")
	}
	if l.raisedTo != nil {
		w.comment(depth, "They are raised to those of %s.", l.raisedTo.name)
	}
	w.comment(depth, "In the replay it refused %s.", requestsOf(l.result.Refused.Requests, l.result.Refused.Clients))
}

func requestsOf(requests int64, clients int) string {
	return quantity.Counted(requests, "request") + " of " + quantity.Counted(clients, "client")
}

var (
	plainWord  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]*$`)
	yamlsWords = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
)

// scalar relies on Go's escapes being YAML's too.
func scalar(text string) string {
	if plainWord.MatchString(text) && !yamlsWords.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
