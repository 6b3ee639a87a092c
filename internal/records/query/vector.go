package query

import (
	"math"
	"slices"
	"unsafe"

	"github.com/draftgate/draftgate/internal/records/codec"
)

// vector is one column of a batch. One that is read for a single query lists its
// values. One that a memo keeps is packed: it holds each distinct value once, and
// a code for each row, so that work on a value is done once for all its rows.
type vector struct {
	listed []codec.Value

	codes []uint16 // 0 is no value
	ends  []uint16 // where each code's value ends in data, and the next begins
	data  []byte
}

func (v *vector) at(row position) codec.Value {
	if v.codes == nil {
		return v.listed[row]
	}
	return v.decode(v.codes[row])
}

func (v *vector) decode(code uint16) codec.Value {
	if code == 0 {
		return nil
	}
	end := v.ends[code]
	return v.data[v.ends[code-1]:end:end]
}

// distinct is how many codes a packed vector has, and 0 for a listed one.
func (v *vector) distinct() int { return len(v.ends) }

// repeatsIn reports whether going through the distinct values is much less work than going through the rows.
func (v *vector) repeatsIn(selection []position) bool {
	return v.distinct() > 0 && v.distinct() <= len(selection)/2
}

func (v *vector) bytes() int { return 2*(cap(v.codes)+cap(v.ends)) + cap(v.data) }

// pack copies a value of each row into a vector. It returns nil for long values,
// which would take more memory than their reading takes time.
func pack(rows []Row, read func(Row) codec.Value) *vector {
	v := &vector{codes: make([]uint16, len(rows)), ends: []uint16{0}}
	codes := map[string]uint16{}
	for i, row := range rows {
		value := read(row)
		if value == nil {
			continue
		}
		text := unsafe.String(&value[0], len(value)) // rows outlive the map, so it need not copy them
		code, known := codes[text]
		if !known {
			if len(v.data)+len(value) > math.MaxUint16 {
				return nil
			}
			code = uint16(len(v.ends))
			v.data = append(v.data, value...)
			codes[text], v.ends = code, append(v.ends, uint16(len(v.data)))
		}
		v.codes[i] = code
	}
	v.data, v.ends = slices.Clone(v.data), slices.Clone(v.ends) // without spare capacity
	return v
}
