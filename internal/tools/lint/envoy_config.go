package lint

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weir-ratelimit/weir/internal/text/yamldoc"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A deployment is what some files say of rate limits, wherever in them it stands.
type deployment struct {
	report // of what could not be read

	managers  []*manager
	filters   []filter
	routes    []route
	tables    map[string][]message // route configurations outside any manager, by name
	patches   []patch
	misplaced []message       // items of `rate_limits` in a place that has no such field
	localKeys map[string]bool // the local rate-limit filter reads routes' `rate_limits` too, for these keys

	settings  int  // how many filters and places with limits were found
	isPartial bool // something was not read, and may send any descriptor
}

func newDeployment() *deployment {
	return &deployment{tables: map[string][]message{}, localKeys: map[string]bool{}}
}

// surroundings are what a message inherits from those that it lies in.
type surroundings struct {
	route
	chainEntry message // the item of `http_filters`, which may wrap the filter itself
}

func (d *deployment) read(documents []message) {
	for _, document := range documents {
		if problem := findProblem(document.Node, unrendered); problem != nil {
			d.passOver(document.in, problem)
			return
		}
	}
	for _, document := range documents {
		d.visit(document, surroundings{})
	}
}

// passOver says that a text was not read. That fails a strict check only if the text has to do with rate limits.
func (d *deployment) passOver(s *source, why *yamldoc.Problem) {
	at := s.position(why.Line, why.Col)
	if !mentionsRateLimits(s.text) {
		d.note("envoy-unread", at, "", "not read, but it seems to hold no rate-limit settings: %s", why.Msg)
		return
	}
	d.isPartial = true
	d.warn("envoy-unread", at, why.Hint, "the rate-limit settings here were not read: %s", why.Msg)
}

// leaveOpen says why descriptors may be sent that the check does not know.
func (d *deployment) leaveOpen(at rules.Position, hint, why string) {
	d.isPartial = true
	d.note("envoy-unread", at, hint, "%s, so no rule is called unreached", why)
}

// visit knows Envoy's messages by their fields, so that it finds them in a fragment and in any wrapping.
func (d *deployment) visit(m message, at surroundings) {
	switch {
	case !m.present():
	case m.Kind == yaml.ScalarNode:
		d.visitText(m, m.Value)
	case m.Kind == yaml.SequenceNode:
		for _, item := range m.items() {
			d.visit(item, at)
		}
	case m.get("kind").present() && d.visitResource(m):
	case d.visitFilter(m, at):
	case isDescriptor(m): // without `rate_limits` around it, as in a JSON patch
		at.ownItems, at.isLoose = []message{m}, true
		d.addRoute(at.route)
	case isRoute(m, at.route):
		d.visitRoute(m, at)
	default:
		d.visitContainer(m, at)
	}
}

// visitText reads a configuration that is the text of a string.
func (d *deployment) visitText(holder message, text string) {
	if !mayBeConfig(text) {
		return
	}
	embedded := embeddedIn(holder, []byte(text))
	documents, problem := embedded.parse()
	switch {
	case problem != nil:
		d.passOver(embedded, problem)
	case embedded.depth > maxEmbedding || !slices.ContainsFunc(documents, func(m message) bool { return m.Kind != yaml.ScalarNode }):
		d.passOver(embedded, &yamldoc.Problem{Line: 1, Col: 1, Msg: "they lie within other text", Hint: "put them in a file of their own"})
	default:
		d.read(documents)
	}
}

// visitContainer reads a connection manager, a route configuration, a virtual host, or anything around those.
func (d *deployment) visitContainer(m message, at surroundings) {
	if found := readManager(m); found != nil {
		d.managers = append(d.managers, found)
		at.manager = found
	}
	if m.get("virtual_hosts", "vhds").present() {
		d.enterTable(m, &at.route)
	}
	adds, before := at.enterHost(m), len(d.routes)
	for _, f := range m.fields() {
		switch {
		case f.is("rate_limits", "metadata"): // the one is read, and the other is free-form
		case f.is("typed_per_filter_config"):
			d.visitOtherFilters(m, at)
		case f.is("http_filters"):
			for _, entry := range f.value.items() {
				d.visit(entry, surroundings{at.route, entry})
			}
		case f.is("routes"):
			d.visitRoutes(f.value, at)
		case f.is("configs"):
			d.visitDump(f.value, at)
		case !isOutOfForce(f, m):
			d.visit(f.value, at)
		}
	}
	if adds && len(d.routes) == before { // a fragment that leaves out the routes
		d.addRoute(at.route)
	}
}

func (d *deployment) enterTable(table message, at *route) {
	at.table = table
	if name := table.text("name"); name != "" && at.manager == nil {
		d.tables[name] = append(d.tables[name], table)
	}
	if vhds := table.get("vhds"); vhds.present() {
		unseen := *at
		unseen.comesFrom = vhds
		d.addRoute(unseen)
	}
}

// visitRoutes reads a virtual host's routes, of which Envoy takes the first that matches.
func (d *deployment) visitRoutes(list message, at surroundings) {
	if !list.present() || list.Kind != yaml.SequenceNode {
		d.visit(list, at)
		return
	}
	taken := takenPrefixes{}
	for _, item := range list.items() {
		at.isOvertaken = taken.cover(item.get("match"))
		d.visit(item, at)
		taken.add(item.get("match"))
	}
}

func (d *deployment) visitRoute(m message, at surroundings) {
	at.enterRoute(m)
	d.visitOtherFilters(m, at)
	clusters := m.get("route").get("weighted_clusters").get("clusters").items()
	for _, cluster := range clusters {
		weighted := at.route
		weighted.readHeaderChanges(cluster)
		weighted.readPerFilter(cluster)
		d.visitOtherFilters(cluster, at)
		d.addRoute(weighted)
	}
	if len(clusters) == 0 {
		d.addRoute(at.route)
	}
}

// visitOtherFilters reads the per-route configs that a route does not take in, which may be the local filter's.
func (d *deployment) visitOtherFilters(m message, at surroundings) {
	for _, f := range m.get("typed_per_filter_config").fields() {
		if typeURL, _ := f.value.unpack(); !strings.HasSuffix(typeURL, perRouteType) {
			d.visit(f.value, surroundings{route: route{manager: at.manager, scope: at.scope}})
		}
	}
}

func (d *deployment) addRoute(r route) {
	d.routes = append(d.routes, r)
	if r.hasSettings() {
		d.settings++
	}
}
