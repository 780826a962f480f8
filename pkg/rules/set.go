// Package rules turns YAML rule files into an immutable Set, and finds the
// limits that a descriptor meets.
package rules

import (
	"fmt"
	"time"

	"github.com/weir-ratelimit/weir/pkg/bucket"
)

// A File is the path and content of one rule file.
type File struct {
	Path string
	Data []byte
}

// Options are the defaults for what a rule file leaves unsaid.
type Options struct {
	DefaultAlgorithm bucket.Algorithm
}

// Read returns the file at path, or the rule files below it in path order.
func Read(path string) ([]File, error) { panic("not written") }

// Parse builds a Set. Its error is Problems, with every mistake in the files.
func Parse(files []File, opts Options) (*Set, error) { panic("not written") }

// Load is Read, then Parse.
func Load(path string, opts Options) (*Set, error) { panic("not written") }

// A Position is a place in a rule file.
type Position struct {
	File      string
	Line, Col int
}

func (p Position) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Col) }

// A Set is the rules of all domains. It never changes, so it is safe to share.
type Set struct{}

// Hash identifies the rules' content, wherever their folder lies.
func (s *Set) Hash() string { panic("not written") }

// Domain returns the named domain, or nil.
func (s *Set) Domain(name string) *Domain { panic("not written") }

// Domains returns the domains, by name.
func (s *Set) Domains() []*Domain { panic("not written") }

// Headers is a set of styles of rate-limit headers.
type Headers uint8

// The header styles.
const (
	XRateLimitHeaders Headers = 1 << iota
	IETFHeaders
)

// A Domain is the rules for one domain of requests. Treat it as read-only.
type Domain struct {
	Name    string
	Headers Headers
}

// NewLimit returns an unnamed limit with the domain's defaults, for a rate
// that comes from a request.
func (d *Domain) NewLimit(count float64, period time.Duration) Limit { panic("not written") }

// A Limit is one item of a rate_limit. Treat it as read-only.
type Limit struct {
	bucket.Limit
	Name     string
	Label    string   // Name, or else the path to the node with no secret in it
	Replaces []string // names of limits that this one switches off
	Shadow   bool
	Position Position
}

// WithRate returns the limit with another count and period, and the default burst.
func (l *Limit) WithRate(count float64, period time.Duration) Limit { panic("not written") }
