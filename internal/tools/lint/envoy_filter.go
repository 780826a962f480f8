package lint

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	// filterType matches the HTTP, network and Thrift filters, in the v3 and the v2 API.
	filterType = regexp.MustCompile(`\.rate_?limit\.v[23]\w*\.RateLimit$`)
	// filterName matches their names of today and of old, which tell the filter where its config has no type.
	filterName = regexp.MustCompile(`^envoy\.(filters\.(http|network|thrift)\.)?rate_?limit$`)
)

// A filter is one of Envoy's filters that ask a rate-limit service.
type filter struct {
	name       string
	config     message // absent if it is not in the files
	discovery  message // its `config_discovery`, if the config comes over xDS
	chainEntry message // its item of `http_filters`, if that is in the files
	manager    *manager
	scope      scope
}

// isHTTP is false of the network filter, which has its own `descriptors`, and of Thrift's.
func (f filter) isHTTP() bool {
	return !f.config.get("descriptors").present() && !strings.Contains(f.name+f.config.text("@type"), "thrift")
}

// visitFilter reports whether the message is a rate-limit filter, or a config of one, and so needs no further reading.
func (d *deployment) visitFilter(m message, at surroundings) bool {
	f := filter{name: m.text("name", "filter_name"), chainEntry: at.chainEntry, manager: at.manager, scope: at.scope}
	typeURL, config := m.get("typed_config").unpack()
	ownType, ownConfig := m.unpack()
	switch {
	case filterType.MatchString(typeURL):
		f.config = config
	case filterType.MatchString(ownType):
		f.config = ownConfig
	case typeURL == "" && filterName.MatchString(f.name) && m.get("typed_config", "config", "filter_config").isMapping():
		f.config = m.get("typed_config", "config", "filter_config")
	case slices.ContainsFunc(m.get("config_discovery").get("type_urls").items(), func(url message) bool { return filterType.MatchString(url.Value) }):
		f.discovery = m.get("config_discovery")
	case strings.HasSuffix(ownType, ".LocalRateLimit"):
		d.readLocalFilter(ownConfig)
		return true
	case strings.HasSuffix(ownType, perRouteType):
		d.leaveOpen(m.position(), "give a /config_dump instead", "the routes that this config is for are not known")
		return true
	default:
		return false
	}
	d.filters = append(d.filters, f)
	d.settings++
	return true
}

func (d *deployment) readLocalFilter(config message) {
	for _, descriptor := range config.get("descriptors").items() {
		for _, e := range descriptor.get("entries").items() {
			d.localKeys[e.text("key")] = true
		}
	}
}

// mayBeLocal reports whether a descriptor may be there for the local rate-limit filter.
func (d *deployment) mayBeLocal(entries []entry) bool {
	return len(d.localKeys) > 0 && slices.ContainsFunc(entries, func(e entry) bool { return e.key == "" || d.localKeys[e.key] })
}

// A call is the descriptors that a filter sends to one domain.
type call struct {
	filter filter
	domain message // absent if the files do not tell
	items  []message
	// sendsCosts is false for the `rate_limits` of a route or a virtual host, whose `hits_addend` Envoy ignores.
	sendsCosts bool
	// hidden holds the virtual host's items that the route keeps from being sent.
	hidden []message
	// unseen is set if routes that are not in the files may send anything. It is the setting to point at.
	unseen message
}

// callFor follows Envoy: the per-route config's `rate_limits` win over the
// filter's, and those over the route's, which alone have stages.
func (f filter) callFor(r route) call {
	c := call{filter: f, domain: f.config.get("domain"), unseen: r.comesFrom, sendsCosts: r.isLoose}
	settings := f.settingsOn(r)
	if settings.config.text("domain") != "" {
		c.domain = settings.config.get("domain")
	}
	if settings.disabled || r.answersItself || r.isOvertaken {
		return c
	}
	for _, config := range []message{settings.config, f.config} {
		if c.items = config.get("rate_limits").items(); len(c.items) > 0 {
			c.sendsCosts = true
			return c
		}
	}
	items := r.ownItems
	if r.takesHostItems(settings.config) {
		items = slices.Concat(items, r.hostItems)
	} else {
		c.hidden = r.hostItems
	}
	for _, item := range items {
		if !f.config.present() || stagesMayAgree(item, f.config) {
			c.items = append(c.items, item)
		}
	}
	return c
}

// settingsOn goes by the name that the filter is given, not by that of its type.
func (f filter) settingsOn(r route) perFilter {
	for _, name := range []string{f.name, f.chainEntry.text("name")} {
		if settings, ok := r.perFilter[name]; ok {
			return settings
		}
	}
	// Routes that are not in the files may switch the filter on.
	return perFilter{disabled: f.chainEntry.flag("disabled") && !r.comesFrom.present()}
}

func stage(m message) string { return cmp.Or(m.text("stage"), "0") }

func stagesMayAgree(a, b message) bool {
	return stage(a) == stage(b) || filledIn(stage(a)) == "" || filledIn(stage(b)) == ""
}
