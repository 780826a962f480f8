package control

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weir-ratelimit/weir/internal/mask"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

const hashPrefix = "sha256:"

// An exportedDomain is one document of a rule file.
type exportedDomain struct {
	Domain    string              `yaml:"domain"`
	Whitelist map[string][]string `yaml:"whitelist,omitempty"`
	Blacklist map[string][]string `yaml:"blacklist,omitempty"`
	Tiers     struct {
		Members map[string][]string `yaml:"members,omitempty"`
	} `yaml:"tiers,omitempty"`

	fileTiers map[string]string // of the files' members, by identity
	members   map[string]bool   // the identities exported so far
}

// Export returns the list and tier entries of a domain, or with "" of all, as
// a rule file that loads beside the others. Values that may be secrets are
// hashed. Comments name the entries that a file cannot hold.
func (s *Store) Export(domain string) ([]byte, error) {
	var out bytes.Buffer
	files, domains := s.Files(), map[string]*exportedDomain{}
	out.WriteString("# Run-time entries of Weir. Once this file is deployed, they can be removed there.\n")
	for _, e := range slices.Backward(s.Entries()) {
		if e.Kind != Whitelist && e.Kind != Blacklist && e.Kind != Tier || domain != "" && e.Domain != domain {
			continue
		}
		if why := exportEntry(domains, files, &e); why != "" {
			fmt.Fprintf(&out, "# Left out, as %s: %+q (%s)\n", why, e.String(), e.ID)
		}
	}
	if len(domains) == 0 { // a file with no domain would not load
		for _, d := range files.Domains() {
			if domain == "" || d.Name == domain {
				domains[d.Name] = newExportedDomain(d)
			}
		}
	}
	if len(domains) == 0 {
		return nil, fmt.Errorf("%w: the rule files have no domain %q", ErrInvalid, mask.Short(domain, maxDetail))
	}
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	for _, name := range slices.Sorted(maps.Keys(domains)) {
		d := domains[name]
		for _, groups := range []map[string][]string{d.Whitelist, d.Blacklist, d.Tiers.Members} {
			for group, values := range groups {
				groups[group] = slices.Compact(slices.Sorted(slices.Values(values)))
			}
		}
		if err := encoder.Encode(d); err != nil {
			return nil, err
		}
	}
	err := encoder.Close()
	return out.Bytes(), err
}

// exportEntry adds an entry to its domain's document, or says why not. The newest must come first.
func exportEntry(domains map[string]*exportedDomain, files *rules.Set, e *Entry) (why string) {
	if !e.Expires.IsZero() {
		return "it expires"
	}
	if newFitter(files).check(e) != nil {
		return "it does not fit the rule files"
	}
	d := files.Domain(e.Domain)
	if domains[d.Name] == nil {
		domains[d.Name] = newExportedDomain(d)
	}
	out, value := domains[d.Name], exportedValue(d, e)
	switch id := identity(value); {
	case e.Kind == Whitelist:
		out.Whitelist[e.Key] = append(out.Whitelist[e.Key], value)
	case e.Kind == Blacklist:
		out.Blacklist[e.Key] = append(out.Blacklist[e.Key], value)
	case out.members[id]:
		return "a later entry replaces it"
	case out.fileTiers[id] != "" && out.fileTiers[id] != e.Tier:
		out.members[id] = true
		return "a rule file has the member in another tier, and must be edited"
	default:
		out.members[id] = true
		out.Tiers.Members[e.Tier] = append(out.Tiers.Members[e.Tier], value)
	}
	return ""
}

func newExportedDomain(d *rules.Domain) *exportedDomain {
	out := &exportedDomain{
		Domain: d.Name, Whitelist: map[string][]string{}, Blacklist: map[string][]string{},
		fileTiers: map[string]string{}, members: map[string]bool{},
	}
	out.Tiers.Members = map[string][]string{}
	for _, member := range d.Tiers.Members {
		out.fileTiers[identity(member.Value)] = member.Group
	}
	return out
}

// exportedValue hashes a value as lists see it: after `keys`. A pattern or a range cannot be hashed.
func exportedValue(d *rules.Domain, e *Entry) string {
	if _, err := netip.ParsePrefix(e.Value); err == nil {
		return e.Value
	}
	if lower := strings.ToLower(e.Value); strings.HasPrefix(lower, hashPrefix) || strings.Contains(lower, "*") && d.Keys[e.Key].Lowercase {
		return lower
	} else if strings.Contains(lower, "*") {
		return e.Value
	}
	var m rules.Match
	d.Match([]rules.Entry{{Key: e.Key, Value: e.Value}}, &m)
	value := m.Entries[len(m.Entries)-1].Value // a tier is inserted before it
	if value != "" && mask.Value(e.Key, value) == value && !strings.HasSuffix(value, mask.Hidden) {
		return value
	}
	return hashed(value)
}

// identity is the same for all spellings of a member.
func identity(value string) string {
	if addr, err := netip.ParseAddr(value); err == nil {
		return netip.PrefixFrom(addr, addr.BitLen()).String()
	}
	if network, err := netip.ParsePrefix(value); err == nil {
		return network.Masked().String()
	}
	if strings.HasPrefix(value, hashPrefix) {
		return value
	}
	return hashed(value)
}

func hashed(value string) string {
	return fmt.Sprintf("%s%x", hashPrefix, sha256.Sum256([]byte(value)))
}
