package rules

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// readDomain returns the document's domain, with the document's settings merged in.
func (p *parser) readDomain(top mapping) *Domain {
	name := p.requiredWord(top, "domain", "name the domain that Envoy's rate-limit filter sends")
	d := p.set.domains[name]
	if d == nil {
		d = &Domain{
			Name: name, Position: p.position(top.node), Headers: XRateLimitHeaders,
			Keys: map[string]KeyOptions{}, algorithm: p.opts.DefaultAlgorithm, Compat: p.opts.Compat,
		}
		if d.Compat != nil {
			d.Headers = 0
		}
		if name != "" {
			p.set.domains[name] = d
		}
	}
	if i, ok := p.choice(top.get("matching")); ok {
		p.agree(d, top.get("matching"), i)
		d.Hierarchical = i == 1
	}
	if i, ok := p.choice(top.get("headers")); ok {
		p.agree(d, top.get("headers"), i)
		_, styles := headerChoices()
		d.Headers = styles[i]
	}
	if i, ok := p.choice(top.get("body")); ok {
		p.agree(d, top.get("body"), i)
		d.Body = Body(i)
	}
	if zone, ok := p.zone(top.get("timezone")); ok {
		p.agree(d, top.get("timezone"), zone)
		d.Zone = zone
	}
	p.readSetting(d, top.get("shard_by"), &d.ShardBy)
	for _, f := range p.pairs(top.get("keys")) {
		p.readKeyOptions(d, f)
	}
	if tiers, ok := p.tiersFields(top.get("tiers")); ok {
		p.readSetting(d, tiers.get("from"), &d.Tiers.From)
		p.readSetting(d, tiers.get("default"), &d.Tiers.Default)
	}
	return d
}

func (p *parser) readSetting(d *Domain, f field, dst *string) {
	if word, ok := p.word(f); ok {
		p.agree(d, f, word)
		*dst = word
	}
}

// zone returns one *time.Location for each name, so that equal limits compare equal.
func (p *parser) zone(f field) (*time.Location, bool) {
	name, ok := p.word(f)
	if !ok || strings.EqualFold(name, "UTC") {
		return nil, ok
	}
	if p.zones[name] == nil {
		zone, err := time.LoadLocation(name)
		if err != nil || zone == time.Local { // replicas would disagree on "Local"
			p.fail(f.value, "unknown timezone "+quoted(name), "use an IANA name, such as Europe/Berlin or UTC")
			return nil, false
		}
		p.zones[name] = zone
	}
	return p.zones[name], true
}

func (p *parser) readKeyOptions(d *Domain, f field) {
	m, ok := p.fields(field{name: "a key in `keys`", key: f.key, value: f.value}, keySection)
	if !ok {
		return
	}
	r := d.rulesFor(f.name)
	if normalize := m.get("normalize"); normalize.present() {
		var steps [2]bool
		for _, item := range p.items(normalize) {
			if i, ok := p.choice(item); ok {
				steps[i] = true
			}
		}
		p.agree(r, normalize, steps)
		r.Path, r.Lowercase = steps[0], steps[1]
	}
	if bits, ok := p.integer(m.get("ipv4_prefix"), 1, 32); ok {
		p.agree(r, m.get("ipv4_prefix"), bits)
		r.IPv4Prefix = int(bits)
	}
	if bits, ok := p.integer(m.get("ipv6_prefix"), 1, 128); ok {
		p.agree(r, m.get("ipv6_prefix"), bits)
		r.IPv6Prefix = int(bits)
	}
	if secret := m.get("secret"); secret.present() {
		r.Secret = p.flag(secret)
		r.NotSecret = !r.Secret
		p.agree(r, secret, r.Secret)
	}
	if inBucket := m.get("in_bucket"); inBucket.present() {
		r.NotInBucket = !p.flag(inBucket)
		p.agree(r, inBucket, r.NotInBucket)
		if r.NotInBucket && !slices.Contains(d.notInBucket, f.name) {
			d.notInBucket = append(d.notInBucket, f.name)
		}
	}
	d.Keys[f.name] = r.KeyOptions
}

func (p *parser) readLists(d *Domain, top mapping) {
	for _, list := range top.fields {
		black := list.name == "blacklist" || list.name == "denylist"
		if !black && list.name != "whitelist" && list.name != "allowlist" {
			continue
		}
		for _, f := range p.pairs(list) {
			r := d.rulesFor(f.name)
			set, items := &r.whitelist, &d.Whitelist
			if black {
				set, items = &r.blacklist, &d.Blacklist
			}
			written := p.textItems(f)
			*items = slices.Grow(*items, len(written)) // a list of millions is then not copied as it grows
			for _, item := range written {
				p.addItem(set, items, r.KeyOptions, item)
			}
		}
	}
}

// addItem appends f to the items and adds it to the set, with its index as its
// id. It returns the first item of the set that is the same.
func (p *parser) addItem(set *valueSet, items *[]Item, opts KeyOptions, f field) (first Item, ok bool) {
	text, ok := p.word(f)
	if !ok {
		return first, false
	}
	w, id, err := set.add(text, opts.steps(), len(*items))
	if err != nil {
		p.fail(f.value, err.Error(), "")
		return first, false
	}
	p.doubt(f, w, opts.steps())
	p.noteSpelling(p.position(f.value), text, w.Text)
	*items = append(*items, Item{f.name, w.Text, p.position(f.value)})
	return (*items)[id], true
}

func (p *parser) tiersFields(f field) (mapping, bool) {
	if !f.present() {
		return mapping{}, false
	}
	return p.fields(field{name: "`tiers`", key: f.key, value: f.value}, tiersSection)
}

// readTiers reads the members. Which key they are values of may come from another file.
func (p *parser) readTiers(d *Domain, f field) {
	tiers, ok := p.tiersFields(f)
	if !ok {
		return
	}
	switch from := tiers.get("from"); {
	case d.Tiers.From == "" && !from.present():
		p.require(tiers, "from", "name the key whose value picks the tier, such as `from: api_key`")
	case d.Tiers.From == tierKey && from.present():
		p.fail(from.value, "`from` cannot be `tier`", "descriptors that have a tier entry keep it")
	}
	for _, tier := range p.pairs(tiers.get("members")) {
		d.Tiers.Declared = append(d.Tiers.Declared, Item{Group: tier.name, Position: p.position(tier.key)})
		for _, item := range p.textItems(tier) {
			first, ok := p.addItem(&d.members, &d.Tiers.Members, d.Keys[d.Tiers.From], item)
			if ok && first.Group != tier.name {
				p.inOtherSpelling = !p.spelledAlike(first.Position, p.position(item.value))
				p.conflict(item.value, "the member is already in tier "+quoted(first.Group)+" at "+first.Position.String(), "keep it in one tier")
				p.inOtherSpelling = false
			}
		}
	}
	d.ShardBy = cmp.Or(d.ShardBy, d.Tiers.From)
}
