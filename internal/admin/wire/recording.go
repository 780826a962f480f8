package wire

// A RecordRequest asks for the calls of all replicas. The answer is a recording, in JSON Lines.
type RecordRequest struct {
	Seconds    float64 `json:"seconds"`
	Sample     float64 `json:"sample,omitempty"` // the share of clients; 0 means all
	SampleBy   string  `json:"sample_by,omitempty"`
	Pseudonyms bool    `json:"pseudonyms,omitempty"`
	Reason     string  `json:"reason"`
}
