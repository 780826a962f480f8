package wire

import "time"

// An AuditRecord is one change.
type AuditRecord struct {
	ID     string      `json:"id"`
	Time   time.Time   `json:"time"`
	Author string      `json:"author"`
	Action string      `json:"action"` // add, remove, change (both), reset, lift, reveal or restore
	What   string      `json:"what"`   // the items in one line, masked
	Reason string      `json:"reason"`
	Count  int         `json:"count"`           // of the things that it touched
	Items  []AuditItem `json:"items"`           // the first 20 of those, or of those that a search finds
	Found  int         `json:"found,omitempty"` // how many items a search finds; without any, items are the first 20 of all
}

// An AuditItem is one thing that a change touched. Its client is empty if it has none, or if the record did not keep it.
type AuditItem struct {
	Subject
	What string `json:"what"` // what was done to the client
}

// Audit is a page of the changes, newest first.
type Audit struct {
	Records []AuditRecord `json:"records"`
	Total   int           `json:"total"`
	Unnamed int           `json:"unnamed,omitempty"` // with a search: the things that it could not look at, as the log does not name them
}

// AuditItems are a page of one record's items.
type AuditItems struct {
	Items   []AuditItem `json:"items"`
	Total   int         `json:"total"`
	Unnamed int         `json:"unnamed"` // further things that the change touched, and that the log does not name
}
