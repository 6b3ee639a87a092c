package search

import (
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/data/records"
)

const (
	// fullLoad is the load at which a segment is full: about 4 MB, which one short transaction can store. Each
	// word of a text adds 1.
	fullLoad = 1_000_000
	// leastRecordLoad keeps a segment of twice the full load within maxSegmentRecords.
	leastRecordLoad = 32
	newWordLoad     = 8

	blockBytes = 3500
	// A list of postings that is longer than inlineBytes has a piece of its own.
	inlineBytes = 256
)

// builder makes one segment in memory.
type builder struct {
	*text
	segment segment
	ids     []string
	words   map[string]*postings

	texts []fieldText
	key   []byte
}

func newBuilder(t *text) *builder {
	return &builder{text: t, words: map[string]*postings{}, texts: make([]fieldText, len(t.fields))}
}

func (b *builder) add(record *records.Record) {
	length, load := 0, 0
	for i, field := range b.fields {
		b.texts[i].read(record, field)
		length += len(b.texts[i].folded)
	}
	number, class := len(b.ids), classOfLength(length)
	post := func(word []byte, field int) *postings {
		b.key = appendWordKey(b.key[:0], word, field)
		list := b.words[string(b.key)]
		if list == nil {
			list, load = new(postings), load+newWordLoad
			b.words[string(b.key)] = list
		}
		*list, load = append(*list, byte(number), byte(number>>8), class, 0), load+1
		return list
	}
	for field, text := range b.texts {
		var previous *postings
		for word, unspaced := range runs(text.folded) {
			if unspaced {
				for pair := range pairs(word) {
					post(pair, field)
				}
				previous = nil
				continue
			}
			if previous != nil {
				(*previous)[len(*previous)-1] = tagOf(word)
			}
			previous = post(word, field)
		}
	}
	b.ids = append(b.ids, record.ID())
	b.segment.Records++
	b.segment.Bytes += length
	b.segment.Load += max(load, leastRecordLoad)
}

// finish returns the segment's pieces.
func (b *builder) finish() [][]byte {
	pieces := [][]byte{directoryPiece: nil}
	var directory, block tableWriter
	for ids := range slices.Chunk(b.ids, idsInPiece) {
		for _, id := range ids {
			block.add(id, nil)
		}
		pieces = append(pieces, block.finish())
	}
	for i, key := range slices.Sorted(maps.Keys(b.words)) {
		value := []byte(*b.words[key])
		if len(value) > inlineBytes {
			pieces = append(pieces, value)
			value = pointerTo(len(pieces) - 1)
		}
		if block.add(key, value); block.size() >= blockBytes || i == len(b.words)-1 {
			directory.add(key, pointerTo(len(pieces)))
			pieces = append(pieces, block.finish())
		}
	}
	pieces[directoryPiece] = directory.finish()
	b.segment.Pieces = len(pieces)
	return pieces
}
