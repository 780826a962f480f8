package scenario

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"

	"github.com/weir-ratelimit/weir/internal/envoy"
)

// The names of the facts about a reply: "header retry-after", "body", and "body.error.code".
const (
	headerPrefix = "header "
	bodyFact     = "body"
)

// addReplyFacts adds the headers and the body that Envoy is told to send.
func addReplyFacts(facts map[string]string, reply *rls.RateLimitResponse) {
	for _, h := range reply.GetResponseHeadersToAdd() {
		fact, value := headerPrefix+strings.ToLower(h.GetKey()), h.GetValue()
		if earlier, repeated := facts[fact]; repeated {
			value = earlier + ", " + value // which is what a repeated header means in HTTP
		}
		facts[fact] = value
	}
	if len(reply.GetRawBody()) == 0 {
		return
	}
	facts[bodyFact] = string(reply.GetRawBody())
	decoder := json.NewDecoder(bytes.NewReader(reply.GetRawBody()))
	decoder.UseNumber() // a float would print a large limit as 1e+06
	var members map[string]any
	if decoder.Decode(&members) == nil {
		addMembers(facts, bodyFact, members)
	}
}

func addMembers(facts map[string]string, prefix string, members map[string]any) {
	for name, value := range members {
		fact := prefix + "." + name
		switch value := value.(type) {
		case map[string]any:
			facts[fact] = "a mapping"
			addMembers(facts, fact, value)
		case nil:
			facts[fact] = "null"
		default:
			facts[fact] = fmt.Sprint(value)
		}
	}
}

// valueOf spells a fact that is not there, too. A member of the body is then
// "missing" rather than none, so that a test cannot pass by misspelling its name.
func valueOf(facts map[string]string, fact string) (value string, canBeExpected bool) {
	value, found := facts[fact]
	switch {
	case found:
		return value, true
	case strings.HasPrefix(fact, bodyFact+"."):
		return "missing", false
	}
	return none, true
}

// headerNames returns every header that a server can send, in lower case.
func headerNames(dialect *envoy.Dialect) []string {
	names := []string{
		"x-ratelimit-limit", "x-ratelimit-remaining", "x-ratelimit-reset", "x-ratelimit-policy",
		"x-ratelimit-used", "x-ratelimit-resource", "x-ratelimit-warning",
		"ratelimit", "ratelimit-policy", "retry-after", "content-type",
	}
	if dialect != nil {
		h := dialect.ResponseHeaders
		names = append(names, strings.ToLower(h.Limit), strings.ToLower(h.Remaining), strings.ToLower(h.Reset))
	}
	return names
}

// checkAbsentHeaders refuses `none` for a header that is never sent: with a slip in its name, it would always hold.
func (t test) checkAbsentHeaders(dialect *envoy.Dialect) error {
	known := headerNames(dialect)
	for _, s := range t.steps {
		for _, e := range s.expect {
			if name, isHeader := strings.CutPrefix(e.fact, headerPrefix); isHeader && e.want == none && !slices.Contains(known, name) {
				return fmt.Errorf("%s: Weir never sends %#.40q, so this cannot fail; its headers are %s", e.position, name, strings.Join(known, ", "))
			}
		}
	}
	return nil
}
