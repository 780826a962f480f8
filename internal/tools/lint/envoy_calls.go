package lint

import (
	"iter"
	"slices"
)

// A manager is a connection manager: a chain of filters, and the routes that they serve.
type manager struct {
	rds          message   // names its route configuration, unless that is written inline
	scopedRoutes message   // may lead to any route configuration
	tables       []message // the route configurations that rds names, once all files are read

	chain             []message // its `http_filters`
	maxStreamDuration message
	httpFilters       []message
	mutatesHeaders    bool // before any filter runs
}

// readManager returns nil for any other message, and for filters that say nothing of their routes.
func readManager(m message) *manager {
	if !m.get("http_filters", "thrift_filters").present() || !m.get("route_config", "rds", "trds", "scoped_routes").present() {
		return nil
	}
	return &manager{
		rds: m.get("rds", "trds"), scopedRoutes: m.get("scoped_routes"), chain: m.get("http_filters").items(),
		maxStreamDuration: m.get("common_http_protocol_options").get("max_stream_duration"),
		httpFilters:       m.get("http_filters").items(),
		mutatesHeaders:    m.get("early_header_mutation_extensions").present(),
	}
}

// link joins what the files have said apart.
func (d *deployment) link() {
	for _, m := range d.managers {
		if m.rds.present() {
			m.tables = nearest(d.tables[m.rds.text("route_config_name")], m.rds.in.path)
		}
		switch {
		case m.scopedRoutes.present():
			d.routes = append(d.routes, route{manager: m, comesFrom: m.scopedRoutes})
		case m.rds.present() && len(m.tables) == 0:
			d.routes = append(d.routes, route{manager: m, comesFrom: m.rds})
		}
	}
	d.routes = append(d.routes, d.patchedRoutes()...)
	d.settings += len(d.misplaced)
	d.linkDiscoveredFilters()
}

// nearest prefers the tables of one file, since the dumps of two proxies may use the same name.
func nearest(tables []message, path string) []message {
	if own := slices.DeleteFunc(slices.Clone(tables), func(t message) bool { return t.in.path != path }); len(own) > 0 {
		return own
	}
	return tables
}

// linkDiscoveredFilters gives each filter with `config_discovery` the config of its name, which is then no filter by itself.
func (d *deployment) linkDiscoveredFilters() {
	isWanted := map[string]bool{}
	for _, f := range d.filters {
		isWanted[f.name] = isWanted[f.name] || f.discovery.present()
	}
	configs := map[string]message{}
	var filters []filter
	for _, f := range d.filters {
		if isWanted[f.name] && f.config.present() && !f.chainEntry.present() {
			configs[f.name] = f.config
		} else {
			filters = append(filters, f)
		}
	}
	for i, f := range filters {
		if !f.discovery.present() {
			continue
		}
		filters[i].config = configs[f.name]
		if !filters[i].config.present() {
			d.leaveOpen(f.discovery.position(), "add the file that holds it, or give a /config_dump", "the config of this filter was not found")
		}
	}
	d.filters = filters
}

// holds reports whether the route is sure to be one of the manager's.
func (m *manager) holds(r route) bool { return r.manager == m || slices.Contains(m.tables, r.table) }

// mayServe errs towards yes where the filter or the route is a fragment.
func (f filter) mayServe(r route) bool {
	switch {
	case f.manager == nil:
		return f.scope.overlaps(r.scope)
	case f.manager.holds(r):
		return true
	case r.manager != nil:
		return false
	case r.scope != nil: // Istio's routes come over RDS
		return f.manager.rds.present()
	}
	return r.table.text("name") == "" || f.manager.scopedRoutes.present()
}

// calls yields each route with the calls that a request on it leads to.
func (d *deployment) calls() iter.Seq2[route, []call] {
	return func(yield func(route, []call) bool) {
		// A network filter has its descriptors in its own config, and no routes.
		routed := slices.DeleteFunc(slices.Clone(d.filters), func(f filter) bool { return f.config.get("descriptors").present() })
		isServing := map[message]bool{} // by the filter's config
		for _, r := range d.routes {
			var calls []call
			for _, f := range routed {
				if f.mayServe(r) {
					calls = append(calls, f.callFor(r))
					isServing[f.config] = isServing[f.config] || f.manager != nil || r.hasSettings()
				}
			}
			if len(calls) == 0 && !slices.ContainsFunc(d.managers, func(m *manager) bool { return m.holds(r) }) {
				calls = callsOfUnseenFilters(r)
			}
			if !yield(r, calls) {
				return
			}
		}
		for _, f := range d.filters {
			alone := f.callAlone()
			// A filter outside a manager also serves routes that no file shows.
			isNeeded := !isServing[f.config] || f.manager == nil && len(alone.items) > 0
			if isNeeded && !yield(route{}, []call{alone}) {
				return
			}
		}
	}
}

// callAlone returns the call that a filter makes whatever the route.
func (f filter) callAlone() call {
	c := f.callFor(route{})
	if descriptors := f.config.get("descriptors"); descriptors.present() {
		c.items = descriptors.items()
	}
	if len(c.items) == 0 {
		c.unseen = f.config
	}
	return c
}

// callsOfUnseenFilters returns what a route may send whose listener is not in the files.
func callsOfUnseenFilters(r route) []call {
	calls := []call{filter{}.callFor(r)}
	for _, name := range r.configuredFilters() {
		calls = append(calls, filter{name: name}.callFor(r))
	}
	return calls
}
