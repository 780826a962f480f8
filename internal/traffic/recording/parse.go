package recording

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/weir-ratelimit/weir/internal/envoy"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A line takes both of protobuf's spellings of each name, as /json does. It is read
// with version 2 of package json, since protojson and version 1 are too slow for millions of lines.
type line struct {
	Time        string           `json:"time"`
	Domain      string           `json:"domain"`
	Descriptors []lineDescriptor `json:"descriptors"`
	Cost        jsontext.Value   `json:"hits_addend,case:ignore"`
	Ticket      string           `json:"ticket"`
	Refused     bool             `json:"refused"`
	Status      jsontext.Value   `json:"recording"`
}

type lineDescriptor struct {
	Entries []struct {
		Key   string    `json:"key"`
		Value lineValue `json:"value"`
	} `json:"entries"`
	Cost     jsontext.Value `json:"hits_addend,case:ignore"`
	Refund   bool           `json:"is_negative_hits,case:ignore"`
	Override jsontext.Value `json:"limit"`
}

func isGiven(v jsontext.Value) bool { return v != nil && v.Kind() != 'n' }

// parseCost takes a number with quotes or without, as protobuf's JSON does.
func parseCost(v jsontext.Value, most uint64) (uint64, error) {
	if !isGiven(v) {
		return 0, nil
	}
	cost, err := strconv.ParseUint(strings.Trim(string(v), `"`), 10, 64)
	if err != nil || cost > most {
		return 0, fmt.Errorf("`hits_addend` must be a whole number from 0 to %d", most)
	}
	return cost, nil
}

// A lineValue tells null, which Envoy's access log writes for a missing header, from an empty value.
type lineValue struct {
	text   string
	isNull bool
}

func (v *lineValue) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	token, err := d.ReadToken()
	switch v.isNull = token.Kind() == 'n'; {
	case err != nil, v.isNull:
		return err
	case token.Kind() != '"':
		return errors.New("not text")
	}
	v.text = token.String()
	return nil
}

// An access log may hold any bytes that a client sent.
var lineOptions = json.JoinOptions(json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true))

// parseLine returns a call or a status. Its errors quote no value, since any may be a secret.
func parseLine(text []byte) (*Call, *Status, error) {
	var l line
	if err := json.Unmarshal(text, &l, lineOptions); err != nil {
		return nil, nil, explainJSON(err, text)
	}
	if l.Status == nil {
		call, err := l.call()
		return call, nil, err
	}
	var status Status // a later release may add fields to it
	if json.Unmarshal(l.Status, &status) != nil {
		return nil, nil, errors.New("`recording` is not what `weir record` writes")
	}
	return nil, &status, nil
}

func explainJSON(err error, text []byte) error {
	misfit, isMisfit := errors.AsType[*json.SemanticError](err)
	switch {
	case text[0] != '{':
		return errors.New("it is no JSON object; a recording has one for each call, each on a line of its own")
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("the field %.40q is unknown; a call has `time`, and the fields of a request to /json", misfit.JSONPointer.LastToken())
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("it is cut short; if the file is, remove this line, and if the call goes on below, put it on one line")
	case isMisfit:
		return fmt.Errorf("%.80s has the wrong type; keys, values, the domain and the time are in quotes", misfit.JSONPointer)
	}
	return errors.New("it is not one valid JSON object; put each call on a line of its own, with no comma after it")
}

func (l *line) call() (*Call, error) {
	c := &Call{Refused: l.Refused, Ticket: l.Ticket}
	var err error
	switch c.Time, err = time.Parse(time.RFC3339, l.Time); {
	case err != nil, c.Time.Year() < 1971, c.Time.Year() > 2200:
		return nil, errors.New("`time` must be an RFC 3339 time with its zone, such as 2026-03-31T09:30:00.25Z")
	case l.Domain == "":
		return nil, errors.New("it has no `domain`")
	case l.Descriptors == nil:
		return nil, errors.New("it has no `descriptors`")
	}
	c.Domain, c.Descriptors = l.Domain, make([]limiter.Descriptor, 0, len(l.Descriptors))
	if c.Cost, err = parseCost(l.Cost, math.MaxUint32); err != nil {
		return nil, err
	}
	for i := range l.Descriptors {
		d, isSent, err := l.Descriptors[i].descriptor()
		if err != nil {
			return nil, err
		}
		if isSent {
			c.Descriptors = append(c.Descriptors, d)
		}
	}
	return c, envoy.CheckBounds(&c.Request)
}

// descriptor reports false if a value is null. Envoy sends no descriptor for which a header is missing.
func (l *lineDescriptor) descriptor() (d limiter.Descriptor, isSent bool, err error) {
	d.Refund, d.HasCost, d.Entries = l.Refund, isGiven(l.Cost), make([]rules.Entry, len(l.Entries))
	for i, e := range l.Entries {
		if e.Value.isNull {
			return d, false, nil
		}
		d.Entries[i] = rules.Entry{Key: e.Key, Value: e.Value.text}
	}
	if d.Cost, err = parseCost(l.Cost, math.MaxUint64); err == nil && isGiven(l.Override) {
		d.Override, err = envoy.ParseOverrideJSON(l.Override)
	}
	return d, true, err
}
