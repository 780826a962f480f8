package rules

// An Entry is one key and value of a descriptor. Either may hold any bytes.
type Entry struct{ Key, Value string }

// A Listing says which list holds a descriptor. The greater one wins.
type Listing uint8

// The listings.
const (
	Unlisted Listing = iota
	Whitelisted
	Blacklisted
)

// A Match is what the rules say of one descriptor. Reuse one to avoid allocation.
type Match struct {
	Entries   []Entry  // after `keys` and `tiers`
	Listing   Listing  // when listed, no limits are looked up
	Limits    []Met    // shallowest first
	Unlimited int      // the depth of the deepest `unlimited: true` that was met, or 0
	Replaces  []string // names that the enforced and unlimited rules met here switch off
	Cost      int64    // multiplies the descriptor's cost
}

// A Met is a limit that a descriptor meets.
type Met struct {
	Limit *Limit
	Depth int // how many of the Match's Entries lead to it
}

// Match fills m with what the rules say of the entries, which it leaves unchanged.
func (d *Domain) Match(entries []Entry, m *Match) { panic("not written") }

// AppendIdentity appends bytes that tell met's bucket from those of other
// entries: the entries down to its node, each part preceded by its length.
// A Met that the caller made, with only a Depth, is named by its entries alone.
func (m *Match) AppendIdentity(dst []byte, met Met) []byte { panic("not written") }

// ShardValue returns the value of the domain's shard_by entry as it stands in
// met's identity, if the bucket includes that entry.
func (m *Match) ShardValue(met Met) (value string, ok bool) { panic("not written") }
