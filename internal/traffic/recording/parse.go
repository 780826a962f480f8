package recording

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/envoy"
	"github.com/weir-ratelimit/weir/pkg/limiter"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// A line takes both of protobuf's spellings of each name, as /json does. protojson itself is too slow for millions of lines.
type line struct {
	Time        string           `json:"time"`
	Domain      string           `json:"domain"`
	Descriptors []lineDescriptor `json:"descriptors"`
	lineCost
	Ticket  string  `json:"ticket"`
	Refused bool    `json:"refused"`
	Status  *Status `json:"recording"`
}

type lineDescriptor struct {
	Entries []struct {
		Key   string    `json:"key"`
		Value lineValue `json:"value"`
	} `json:"entries"`
	lineCost
	Refund      bool            `json:"is_negative_hits"`
	RefundCamel bool            `json:"isNegativeHits"`
	Override    json.RawMessage `json:"limit"`
}

type lineCost struct {
	Cost      json.Number `json:"hits_addend"`
	CostCamel json.Number `json:"hitsAddend"`
}

func (c lineCost) read(most uint64) (cost uint64, isGiven bool, err error) {
	text := cmp.Or(c.Cost, c.CostCamel)
	if text == "" {
		return 0, false, nil
	}
	if cost, err = strconv.ParseUint(string(text), 10, 64); err != nil || cost > most {
		return 0, false, fmt.Errorf("`hits_addend` must be a whole number from 0 to %d", most)
	}
	return cost, true, nil
}

// A lineValue tells null, which Envoy's access log writes for a missing header, from an empty value.
type lineValue struct {
	text   string
	isNull bool
}

func (v *lineValue) UnmarshalJSON(data []byte) error {
	if data[0] == '"' && bytes.IndexByte(data, '\\') < 0 {
		v.text = string(data[1 : len(data)-1])
		return nil
	}
	v.isNull = data[0] == 'n'
	return json.Unmarshal(data, &v.text)
}

// parseLine returns a call or a status. Its errors quote no value, since any may be a secret.
func parseLine(text []byte) (*Call, *Status, error) {
	var l line
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&l); err != nil {
		return nil, nil, explainJSON(err, text)
	}
	if decoder.InputOffset() < int64(len(text)) {
		return nil, nil, errors.New("text follows the JSON object; put each call on a line of its own, with no comma after it")
	}
	if l.Status != nil {
		return nil, l.Status, nil
	}
	call, err := l.call()
	return call, nil, err
}

func explainJSON(err error, text []byte) error {
	wrongType, isWrongType := errors.AsType[*json.UnmarshalTypeError](err)
	field, isUnknown := strings.CutPrefix(err.Error(), "json: unknown field ")
	switch {
	case text[0] != '{':
		return errors.New("it is no JSON object; a recording has one for each call, each on a line of its own")
	case isWrongType:
		return fmt.Errorf("`%s` has the wrong type; keys, values, the domain and the time are in quotes", wrongType.Field)
	case isUnknown:
		return fmt.Errorf("the field %.40s is unknown; a call has `time`, and the fields of a request to /json", field)
	case text[len(text)-1] != '}':
		return errors.New("it is cut short; if the file is, remove this line")
	}
	return errors.New("it is not valid JSON, or has text where a number belongs")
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
	if c.Cost, _, err = l.read(math.MaxUint32); err != nil {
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
	d.Refund, d.Entries = l.Refund || l.RefundCamel, make([]rules.Entry, len(l.Entries))
	for i, e := range l.Entries {
		if e.Value.isNull {
			return d, false, nil
		}
		d.Entries[i] = rules.Entry{Key: e.Key, Value: e.Value.text}
	}
	if d.Cost, d.HasCost, err = l.read(math.MaxUint64); err == nil && l.Override != nil && string(l.Override) != "null" {
		d.Override, err = envoy.ParseOverrideJSON(l.Override)
	}
	return d, true, err
}
