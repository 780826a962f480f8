// Package wire holds the bodies of the admin API, as openapi.yaml describes them.
package wire

// Prefix starts the path of every route.
const Prefix = "/api/v1"

// SearchHeader carries the text that a list is searched for, percent-encoded.
const SearchHeader = "Weir-Search"

// A Failure is the body of every answer that is not a 200.
type Failure struct {
	Error Problem `json:"error"`
}

// A Problem says what went wrong.
type Problem struct {
	Code    string `json:"code"`    // invalid, unauthorized, forbidden, not_found, method_not_allowed, too_large, unsupported_media_type or unavailable
	Message string `json:"message"` // the cause and the fix
	// Objections are all that is wrong with the items of a refused change.
	Objections []Objection `json:"objections,omitempty"`
}

// An Identity says who is asking, and whom.
type Identity struct {
	Name     string   `json:"name"` // the token's, or "local" on a listener without tokens
	CanWrite bool     `json:"can_write"`
	Tokens   bool     `json:"tokens"` // the listener asks for a token
	Replica  string   `json:"replica"`
	Domains  []string `json:"domains"`
}
