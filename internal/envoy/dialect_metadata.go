package envoy

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"reflect"

	"github.com/weir-ratelimit/weir/pkg/limiter"
)

// The further tags of google.protobuf.Value and ListValue.
const (
	valueNull   = 1<<3 | varint
	valueNumber = 2<<3 | fixed64
	valueBool   = 4<<3 | varint
	valueStruct = 5<<3 | delimited
	valueList   = 6<<3 | delimited
	listItem    = 1<<3 | delimited
)

// describeCall builds the dynamic metadata that envoyproxy/ratelimit sends. It
// repeats the request, and adds the rule's own metadata for each descriptor that
// met a limit and was not refused.
func describeCall(req *limiter.Request, d *limiter.Decision) map[string]any {
	descriptors := make([]any, len(req.Descriptors))
	for i := range req.Descriptors {
		descriptors[i] = describeDescriptor(&req.Descriptors[i])
	}
	fields := map[string]any{"domain": req.Domain, "descriptors": descriptors}
	if req.Cost != 0 {
		fields["hitsAddend"] = req.Cost
	}
	var merged map[string]any
	for _, s := range d.Statuses {
		if !s.Refused && s.Binding != nil && s.Binding.Limit.Node() != nil {
			merged = mergeMaps(merged, s.Binding.Limit.Node().Metadata)
		}
	}
	if len(merged) > 0 {
		fields["metadata"] = merged
	}
	return fields
}

func describeDescriptor(d *limiter.Descriptor) map[string]any {
	entries := make([]any, len(d.Entries))
	for i, e := range d.Entries {
		entries[i] = e.Key + "=" + e.Value
	}
	fields := map[string]any{"entries": entries}
	if o := d.Override; o != nil && o.Period > 0 {
		rate := toWireRate(float64(o.Count), o.Period)
		// This is protobuf's text format, which leaves out a field that is 0.
		if rate.count == 0 {
			fields["limit"] = "unit:" + rate.unit.String()
		} else {
			fields["limit"] = fmt.Sprintf("requests_per_unit:%d unit:%s", rate.count, rate.unit)
		}
	}
	if d.HasCost {
		fields["hitsAddend"] = d.Cost
	}
	return fields
}

// mergeMaps merges two maps at every depth. Where both have a value, the first
// wins. It changes neither map, because they belong to the rules.
func mergeMaps(first, second map[string]any) map[string]any {
	if len(first) == 0 {
		return second
	}
	merged := maps.Clone(first)
	for name, value := range second {
		earlier, taken := merged[name]
		earlierMap, earlierIsMap := earlier.(map[string]any)
		laterMap, laterIsMap := value.(map[string]any)
		if earlierIsMap && laterIsMap {
			merged[name] = mergeMaps(earlierMap, laterMap)
		} else if !taken {
			merged[name] = value
		}
	}
	return merged
}

// appendStruct appends a field of type google.protobuf.Struct.
func appendStruct(dst []byte, tag byte, fields map[string]any) []byte {
	dst, start := begin(dst, tag)
	for name, value := range fields {
		var field int
		dst, field = begin(dst, structField)
		dst = appendString(dst, structFieldName, name)
		dst = appendValue(dst, structFieldValue, value)
		dst = finish(dst, field)
	}
	return finish(dst, start)
}

// appendValue appends a field of type google.protobuf.Value.
func appendValue(dst []byte, tag byte, value any) []byte {
	dst, start := begin(dst, tag)
	switch v := value.(type) {
	case nil:
		dst = append(dst, valueNull, 0)
	case string:
		dst = appendString(dst, valueString, v)
	case bool:
		if v {
			dst = append(dst, valueBool, 1)
		} else {
			dst = append(dst, valueBool, 0)
		}
	case int, int64, uint64, float64:
		number := reflect.ValueOf(v).Convert(reflect.TypeFor[float64]()).Float()
		dst = append(dst, valueNumber)
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(number))
	case map[string]any:
		dst = appendStruct(dst, valueStruct, v)
	case []any:
		var list int
		dst, list = begin(dst, valueList)
		for _, item := range v {
			dst = appendValue(dst, listItem, item)
		}
		dst = finish(dst, list)
	default:
		dst = appendString(dst, valueString, fmt.Sprint(v))
	}
	return finish(dst, start)
}
