package query

import (
	"hash/maphash"
	"math"
	"slices"

	"github.com/draftgate/draftgate/internal/data/records/codec"
)

// vector is one column of a batch. A vector for a single query simply lists its values. A vector kept in a
// memo is packed: it holds each distinct value once and a code for each row, so that work on a value is
// done once for all its rows.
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

// packer makes packed vectors. It builds each in reused buffers, then copies it out at its exact size.
type packer struct {
	draft vector
	// codes is a hash table of the draft's codes, at a third of the cost of a map.
	codes [2 * maxBatch]uint16
}

var packingSeed = maphash.MakeSeed()

// pack copies a column of the rows into a packed vector. It returns nil if the distinct values exceed 64
// KiB, since keeping long values costs much memory and saves little time.
func (p *packer) pack(rows []Row, c *Column) *vector {
	v := &p.draft
	v.codes, v.ends, v.data = make([]uint16, len(rows)), append(v.ends[:0], 0), v.data[:0]
	clear(p.codes[:])
	for i, row := range rows {
		value := c.Read(row)
		if value == nil {
			continue
		}
		code := p.find(value)
		if *code == 0 {
			if len(v.data)+len(value) > math.MaxUint16 {
				return nil
			}
			*code = uint16(len(v.ends))
			v.data = append(v.data, value...)
			v.ends = append(v.ends, uint16(len(v.data)))
		}
		v.codes[i] = *code
	}
	return &vector{codes: v.codes, ends: slices.Clone(v.ends), data: slices.Clone(v.data)}
}

// find returns the place in the table of a value's code, which is 0 if it has none yet.
func (p *packer) find(value codec.Value) *uint16 {
	for at := maphash.Bytes(packingSeed, value); ; at++ {
		if code := &p.codes[at%uint64(len(p.codes))]; *code == 0 || codec.Equal(p.draft.decode(*code), value) {
			return code
		}
	}
}
