// Package codec is the stored form of records and of index keys. A field is read
// in place, with no decoding and no allocation. Stored data must open in every
// later release, so nothing here changes meaning; docs/storage-format.md is the
// specification.
package codec

import (
	"encoding/binary"
	"iter"
	"math"
	"math/bits"
	"slices"
)

// Slot is a field's place in a record.
type Slot uint32

// The slots of the system fields. A declared field's slot is FirstField plus its key.
const (
	CreatedAt Slot = iota
	CreatedBy
	UpdatedAt
	UpdatedBy
	Owner
	Organization
	BusinessUnit
	// Stamp is no field: it leads to the record's history.
	Stamp
	FirstField Slot = 8
)

// origin maps a system field's slot to the slot whose value it usually repeats.
var origin = [FirstField]Slot{UpdatedAt: CreatedAt, UpdatedBy: CreatedBy, Owner: CreatedBy}

// Record is an encoded record:
//
//	version  1 byte
//	shape    2 bytes: the number of bitmap words, and the top bit for wide offsets
//	bitmap   8 bytes a word: which slots hold a value
//	offsets  2 bytes each, or 4 if wide: where each value starts, then where the last ends
//	values   in slot order; an empty one repeats the slot's origin
//
// Integers in the header are little-endian. The nil Record has no values.
type Record []byte

const (
	version     = 1
	headerBytes = 3
	wideOffsets = 1 << 15
	// usualHeader starts a record below 64 KiB whose slots fit one word.
	usualHeader = version | 1<<8
)

// Get returns the value in a slot, nil if there is none.
func (r Record) Get(slot Slot) Value {
	if len(r) < headerBytes+8 || binary.LittleEndian.Uint32(r)&0xffffff != usualHeader || slot >= 64 {
		return r.get(slot)
	}
	// Shifting leaves this slot's bit on top, above those of the earlier slots.
	upTo := binary.LittleEndian.Uint64(r[headerBytes:]) << (63 - slot)
	if int64(upTo) >= 0 {
		return nil
	}
	bounds := binary.LittleEndian.Uint32(r[headerBytes+8-2+2*bits.OnesCount64(upTo):])
	start, end := bounds&0xffff, bounds>>16
	if start == end {
		return r.Get(origin[slot])
	}
	return Value(r[start:end])
}

// get is Get for any shape of record.
func (r Record) get(slot Slot) Value {
	words, wide := r.shape()
	word := int(slot / 64)
	if word >= words || r.word(word)&(1<<(slot%64)) == 0 {
		return nil
	}
	rank := bits.OnesCount64(r.word(word) & (1<<(slot%64) - 1))
	for i := range word {
		rank += bits.OnesCount64(r.word(i))
	}
	return r.nth(slot, rank, words, wide)
}

func (r Record) shape() (words int, wide bool) {
	if len(r) == 0 {
		return 0, false
	}
	if r[0] != version {
		panic("codec: a record has an unknown version; it was written by a later release")
	}
	shape := binary.LittleEndian.Uint16(r[1:])
	return int(shape &^ wideOffsets), shape&wideOffsets != 0
}

func (r Record) word(i int) uint64 { return binary.LittleEndian.Uint64(r[headerBytes+8*i:]) }

func (r Record) nth(slot Slot, rank, words int, wide bool) Value {
	offsets := r[headerBytes+8*words:]
	var start, end uint32
	if wide {
		start, end = binary.LittleEndian.Uint32(offsets[4*rank:]), binary.LittleEndian.Uint32(offsets[4*rank+4:])
	} else {
		start, end = uint32(binary.LittleEndian.Uint16(offsets[2*rank:])), uint32(binary.LittleEndian.Uint16(offsets[2*rank+2:]))
	}
	if start == end {
		return r.Get(origin[slot])
	}
	return Value(r[start:end])
}

// All yields every value in slot order, those of removed fields too.
func (r Record) All() iter.Seq2[Slot, Value] {
	return func(yield func(Slot, Value) bool) {
		words, wide := r.shape()
		rank := 0
		for i := range words {
			for word := r.word(i); word != 0; word &= word - 1 {
				slot := Slot(64*i + bits.TrailingZeros64(word))
				if !yield(slot, r.nth(slot, rank, words, wide)) {
					return
				}
				rank++
			}
		}
	}
}

// Builder edits a record. Slots that it is not told about keep their values.
type Builder struct{ cells []cell }

type cell struct {
	slot  Slot
	value Value
}

// Edit starts from the values of r, which may be nil, with room for extra more.
func Edit(r Record, extra int) Builder {
	words, _ := r.shape()
	for i := range words {
		extra += bits.OnesCount64(r.word(i))
	}
	cells := make([]cell, 0, extra)
	for slot, v := range r.All() {
		cells = append(cells, cell{slot, v})
	}
	return Builder{cells}
}

func (b *Builder) find(slot Slot) (int, bool) {
	return slices.BinarySearchFunc(b.cells, slot, func(c cell, slot Slot) int { return int(c.slot) - int(slot) })
}

// Get returns the value in a slot, nil if there is none.
func (b *Builder) Get(slot Slot) Value {
	if i, ok := b.find(slot); ok {
		return b.cells[i].value
	}
	return nil
}

// Set puts a value in a slot; nil clears it.
func (b *Builder) Set(slot Slot, v Value) {
	switch i, ok := b.find(slot); {
	case ok && v == nil:
		b.cells = slices.Delete(b.cells, i, i+1)
	case ok:
		b.cells[i].value = v
	case v != nil:
		b.cells = slices.Insert(b.cells, i, cell{slot, v})
	}
}

// stored is a cell's bytes: none if it repeats its origin.
func (b *Builder) stored(c cell) Value {
	if c.slot >= UpdatedAt && c.slot <= Owner && Equal(c.value, b.Get(origin[c.slot])) {
		return nil
	}
	return c.value
}

// Record encodes the values.
func (b *Builder) Record() Record {
	words, valueBytes := 1, 0
	for _, c := range b.cells {
		words = int(c.slot/64) + 1
		valueBytes += len(b.stored(c))
	}
	shape, width := uint16(words), 2
	offsets := headerBytes + 8*words
	if offsets+2*(len(b.cells)+1)+valueBytes > math.MaxUint16 {
		shape, width = shape|wideOffsets, 4
	}
	values := offsets + width*(len(b.cells)+1)
	r := make(Record, values, values+valueBytes)
	r[0] = version
	binary.LittleEndian.PutUint16(r[1:], shape)
	markOffset := func(rank int) {
		if width == 2 {
			binary.LittleEndian.PutUint16(r[offsets+2*rank:], uint16(len(r)))
		} else {
			binary.LittleEndian.PutUint32(r[offsets+4*rank:], uint32(len(r)))
		}
	}
	for rank, c := range b.cells {
		r[headerBytes+c.slot/8] |= 1 << (c.slot % 8)
		markOffset(rank)
		r = append(r, b.stored(c)...)
	}
	markOffset(len(b.cells))
	return r
}
