package datachange

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/store"
)

// List is one of the lists of a change's steps. Its number is stored.
type List uint8

// The lists. A step of Writes that applying leaves stays there, with the reason, and joins one of the others.
const (
	Writes List = iota
	Refused
	Skipped
	listCount
)

// entry is a stored step. Its Op is empty once its record has been erased.
type entry struct {
	records.Planned
	// Row is the number of an imported row, or 0.
	Row int
	// Reasons say why the step is not carried out.
	Reasons []Reason
}

// Reason says why a step is refused or skipped.
type Reason struct {
	// Field is the name that the field had, if the reason is about one.
	Field string
	// Message's wording for people names the field.
	Message problem.Term
}

const (
	maxReasons     = 10
	maxReasonBytes = 500
)

func reasonsOf(problems problem.List) []Reason {
	reasons := make([]Reason, min(len(problems), maxReasons))
	for i := range reasons {
		p := problems[i]
		reasons[i] = Reason{string(p.Path), problem.Either(problem.Shorten(p.Message, maxReasonBytes), problem.Shorten(p.Labelled(), maxReasonBytes))}
	}
	return reasons
}

// judge returns the list that a step belongs in after it has ended with err, and why. It passes on the server's errors.
func judge(err error) (List, []Reason, error) {
	if stale, is := errors.AsType[*records.StaleError](err); is {
		return Skipped, []Reason{{Message: stale.Reason}}, nil
	}
	if obstacles, is := errors.AsType[records.Obstacles](err); is {
		return Skipped, reasonsOf(problem.List{obstacles[0].Problem}), nil
	}
	if refusal, is := errors.AsType[*problem.Refusal](err); is && isRefusal(err) {
		return Refused, reasonsOf(refusal.Problems), nil
	}
	return Writes, nil, err
}

// ops are stored by their positions.
var ops = []records.Op{"", records.Create, records.Update, records.Delete}

// follows is added to the op of a step that has Follows set.
const follows = 4

// afterIsGiven is added to a cell's role if its value is stored only once.
const afterIsGiven = 1 << 6

func appendBytes[T ~string | ~[]byte](dst []byte, v T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(v))), v...)
}

func appendNumbers(dst []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, n)
	}
	return dst
}

// appendTo encodes the entry, as docs/storage-format.md describes.
func (e *entry) appendTo(dst []byte) []byte {
	op := uint64(slices.Index(ops, e.Op))
	if e.Follows {
		op |= follows
	}
	dst = appendBytes(appendNumbers(dst, op, e.Object, uint64(e.Row)), e.ID)
	dst = appendNumbers(dst, uint64(len(e.Cells)), uint64(len(e.Inputs)), uint64(len(e.Reach)), uint64(len(e.Reasons)))
	for _, c := range e.Cells {
		role := uint64(c.Role)
		if codec.Equal(c.Given, c.After) {
			role |= afterIsGiven
		}
		if dst = appendBytes(appendBytes(appendNumbers(dst, uint64(c.Slot), role), c.Before), c.Given); role&afterIsGiven == 0 {
			dst = appendBytes(dst, c.After)
		}
	}
	for _, input := range e.Inputs {
		dst = appendBytes(appendNumbers(dst, input.Object, uint64(input.Slot), input.Digest), input.ID)
	}
	for _, other := range e.Reach {
		marked := other.Object << 1
		if other.Deleted {
			marked++
		}
		dst = appendBytes(appendNumbers(dst, marked), other.ID)
	}
	for _, reason := range e.Reasons {
		dst = appendBytes(appendBytes(appendBytes(dst, reason.Field), reason.Message.Agent), reason.Message.Person)
	}
	return dst
}

// cursor is the part of a chunk that has not been decoded yet.
type cursor []byte

func (c *cursor) number() uint64 {
	n, size := binary.Uvarint(*c)
	*c = (*c)[size:]
	return n
}

// bytes returns nil for none, as an empty field is.
func (c *cursor) bytes() (v []byte) {
	if size := c.number(); size > 0 {
		v, *c = (*c)[:size:size], (*c)[size:]
	}
	return v
}

func (c *cursor) text() string { return string(c.bytes()) }

func (c *cursor) entry() (e entry) {
	op := c.number()
	e.Follows = op&follows != 0
	e.Op, e.Object, e.Row, e.ID = ops[op&^follows], c.number(), int(c.number()), c.text()
	cells, inputs, reach, reasons := c.number(), c.number(), c.number(), c.number()
	e.Cells = make([]records.Cell, cells)
	for i := range e.Cells {
		slot, role, before, given := c.number(), c.number(), c.bytes(), c.bytes()
		after := given
		if role&afterIsGiven == 0 {
			after = c.bytes()
		}
		e.Cells[i] = records.Cell{Slot: codec.Slot(slot), Role: records.Role(role &^ afterIsGiven), Before: before, Given: given, After: after}
	}
	for range inputs {
		e.Inputs = append(e.Inputs, records.Input{Object: c.number(), Slot: codec.Slot(c.number()), Digest: c.number(), ID: c.text()})
	}
	for range reach {
		marked := c.number()
		e.Reach = append(e.Reach, records.Reached{Object: marked >> 1, ID: c.text(), Deleted: marked&1 != 0})
	}
	for range reasons {
		e.Reasons = append(e.Reasons, Reason{c.text(), problem.Either(c.text(), c.text())})
	}
	return e
}

// chunk is some consecutive entries of a list, which are stored under one key.
type chunk struct {
	list    List
	first   int
	entries []entry
}

func decodeEntries(raw []byte) (entries []entry) {
	for c := cursor(raw); len(c) > 0; {
		entries = append(entries, c.entry())
	}
	return entries
}

func encodeEntries(entries []entry) (raw []byte) {
	for i := range entries {
		raw = entries[i].appendTo(raw)
	}
	return raw
}

func listPrefix(id string, list List) []byte { return chunks.Key(id, string(rune('0'+list))) }

func chunkKey(id string, list List, first int) []byte {
	return append(listPrefix(id, list), store.Ordered(uint64(first))...)
}

// chunkAt returns the chunk that holds the entry with a number, or nil if the list has been removed.
func chunkAt(tx store.Reader, id string, list List, number int) (found *chunk, err error) {
	keys := store.Range{Start: listPrefix(id, list), End: chunkKey(id, list, number+1), Reverse: true, Expect: 1}
	err = tx.Scan(keys, func(key, raw []byte) bool {
		found = &chunk{list, int(binary.BigEndian.Uint64(key[len(keys.Start):])), decodeEntries(bytes.Clone(raw))}
		return false
	})
	if found != nil && number >= found.first+len(found.entries) {
		found = nil
	}
	return found, err
}

// maxChunkBytes is the size after which a chunk takes no further entry.
const maxChunkBytes = 64 << 10

// appender adds entries to the ends of a plan's lists. It holds their chunks until they are put.
type appender struct {
	// open is the key of the chunk that is being filled, in each list.
	open   [listCount]string
	chunks map[string][]byte
}

// add also counts the entry in p.
func (a *appender) add(p *plan, list List, e *entry) {
	if a.chunks == nil {
		a.chunks = map[string][]byte{}
	}
	if a.open[list] == "" || len(a.chunks[a.open[list]]) >= maxChunkBytes {
		a.open[list] = string(chunkKey(p.ID, list, p.Lengths[list]))
	}
	a.chunks[a.open[list]] = e.appendTo(a.chunks[a.open[list]])
	p.Lengths[list]++
	switch list {
	case Refused:
		p.Counts.Refused++
	case Skipped:
		p.Counts.Skipped++
	default:
		*p.Counts.of(e.Op)++
	}
}

func (a *appender) size() (size int) {
	for _, raw := range a.chunks {
		size += len(raw)
	}
	return size
}

func (a *appender) put(tx store.Writer) {
	for key, raw := range a.chunks {
		tx.Put([]byte(key), raw)
	}
}
