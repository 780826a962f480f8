package store

import "fmt"

// A Policy says how a bucket is decided when its store cannot answer.
type Policy uint8

// The policies.
const (
	DefaultPolicy Policy = iota // as the limiter is configured
	Local                       // this process enforces the limit alone
	Allow
	Deny
)

// String is the policy's name in rule files and flags.
func (p Policy) String() string { return [...]string{"default", "local", "allow", "deny"}[p] }

// ParsePolicy reads a policy's name.
func ParsePolicy(name string) (Policy, error) {
	for p := Local; p <= Deny; p++ {
		if name == p.String() {
			return p, nil
		}
	}
	return 0, fmt.Errorf("unknown failure policy %q (use local, allow or deny)", name)
}
