package rules

import (
	"crypto/sha256"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
)

// Options are the defaults for what a rule file leaves unsaid.
type Options struct {
	DefaultAlgorithm bucket.Algorithm

	// Compat, if set, makes the rules count as envoyproxy/ratelimit's do.
	//
	// Deprecated: exported only for Weir's own packages.
	Compat *Compat
}

// Compat makes rules count as envoyproxy/ratelimit's do, for drop-in mode. Unless a
// limit sets `align` or `charge`, its fixed window starts at the epoch, counts refused
// calls, and counts a repeated descriptor twice. A request's override bypasses the
// rules, and a domain sends no headers unless it has a `headers` key.
//
// Deprecated: exported only for Weir's own packages.
type Compat struct {
	SpareOthers    bool // a refused call counts only on the limits that refuse it
	Quotas         bool // every limit is in quota_mode
	CalendarMonths bool // a month is a real one, not 30 days
}

// Load is Read, then Parse.
func Load(path string, opts Options) (*Set, error) {
	files, err := Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(files, opts)
}

// Parse builds a Set. Its error is Problems, with every mistake in the files.
func Parse(files []File, opts Options) (*Set, error) {
	p := &parser{
		grammar:   newGrammar(),
		choices:   newChoices(),
		opts:      opts,
		set:       &Set{domains: map[string]*Domain{}},
		zones:     map[string]*time.Location{},
		settings:  map[settingID]setting{},
		nodes:     map[nodeID]*Node{},
		spellings: map[Position][]string{},
	}
	// Settings come first, because those of one file shape the rules of another.
	var docs []document
	for _, f := range files {
		p.file = f.Path
		fileSum := sha256.Sum256(f.Data)
		for _, root := range p.decode(f.Data) {
			if top, ok := p.fields(field{name: "a rule document", key: root, value: root}, topSection); ok {
				docs = append(docs, document{f.Path, fileSum, p.readDomain(top), top})
			}
		}
	}
	for _, doc := range docs {
		p.file = doc.file
		p.readLists(doc.domain, doc.top)
		p.readTiers(doc.domain, doc.top.get("tiers"))
		p.readNodes(doc.domain, nil, doc.top.get("descriptors"))
	}
	if len(p.problems) > 0 {
		return nil, p.problems.sorted()
	}
	p.set.warnings = p.set.warnings.sorted()
	for _, d := range p.set.domains {
		d.indexPatterns()
		d.noteAddressUses()
		p.set.hasPenalty = p.set.hasPenalty || anyPenalty(d.Nodes)
	}
	if len(files) > 0 {
		p.set.hash = hashFiles(files)
		p.set.digest = digestDocuments(docs, opts)
	}
	return p.set, nil
}

// A parser builds a Set. It notes each mistake and carries on, so that one run finds them all.
type parser struct {
	grammar  *grammar
	choices  map[string][]string
	opts     Options
	set      *Set
	file     string // the one being read
	problems Problems
	zones    map[string]*time.Location
	settings map[settingID]setting
	nodes    map[nodeID]*Node

	spellings       map[Position][]string
	inOtherSpelling bool // what is being read repeats an earlier rule, in another spelling
}

type document struct {
	file    string
	fileSum [sha256.Size]byte
	domain  *Domain
	top     mapping
}
