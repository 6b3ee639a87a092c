package search

import (
	"bytes"
	"errors"
	"slices"

	"github.com/draftgate/draftgate/store"
)

// segmentPostings is what one segment holds for a query.
type segmentPostings struct {
	segment
	// lists has, for each term, a list for each word that it matches in each field.
	lists [][]postingList
	// onlyTitle is set once the lists of other fields have been dropped.
	onlyTitle bool
}

type postingList struct {
	// postings is nil until a long list has been read from its piece.
	postings postings
	piece    int
	field    int
	worth    float32
}

// choice is the kind of record that a segment can offer at best.
type choice struct {
	terms     termSet
	onlyTitle bool
}

func (p *segmentPostings) best() choice {
	best := choice{onlyTitle: p.onlyTitle}
	for i, lists := range p.lists {
		if len(lists) > 0 {
			best.terms |= 1 << i
		}
	}
	return best
}

func (p *segmentPostings) keepTitle(field int) {
	for i := range p.lists {
		p.lists[i] = slices.DeleteFunc(p.lists[i], func(list postingList) bool { return list.field != field })
	}
	p.onlyTitle = true
}

// reads gathers the pieces that one step needs, to fetch them in one round trip.
type reads struct {
	keys [][]byte
	uses []func(piece []byte)
}

func (r *reads) add(key []byte, use func(piece []byte)) {
	r.keys, r.uses = append(r.keys, key), append(r.uses, use)
}

// finish fetches the pieces, and then those that using them has added.
func (r *reads) finish(tx store.Reader) error {
	for len(r.keys) > 0 {
		step := *r
		*r = reads{}
		pieces, err := tx.GetMany(step.keys)
		if err != nil {
			return err
		}
		for i, piece := range pieces {
			if piece == nil {
				return errors.New("the search index lacks one of its pieces")
			}
			step.uses[i](piece)
		}
	}
	return nil
}

// prefixes returns what the keys of the term's words begin with.
func (t *term) prefixes() (prefixes [][]byte) {
	if t.takesAnyEnding() {
		return [][]byte{cutWord(t.stem)}
	}
	for _, form := range t.forms() {
		if prefix := append(slices.Clip(cutWord(form)), 0); !slices.ContainsFunc(prefixes, func(known []byte) bool { return bytes.Equal(known, prefix) }) {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}

// lookUp finds the terms' lists of postings in the fields whose boost is not 0. It leaves the long ones to readLongLists.
func lookUp(tx store.Reader, object uint64, segments []segment, terms []*term, boosts []float64) ([]segmentPostings, error) {
	var pending reads
	readBlock := func(p *segmentPostings, i int, prefix []byte, block table) {
		for at := block.seek(prefix); at < block.len(); at++ {
			key, value := block.entry(at)
			if !bytes.HasPrefix(key, prefix) {
				return
			}
			word, field := splitWordKey(key)
			worth := boosts[field]
			if len(word) < maxWordBytes {
				worth *= terms[i].worthOf(word)
			}
			switch {
			case worth == 0:
			case len(value) == pointerBytes:
				p.lists[i] = append(p.lists[i], postingList{piece: pieceAt(value), field: field, worth: float32(worth)})
			default:
				p.lists[i] = append(p.lists[i], postingList{postings: value, field: field, worth: float32(worth)})
			}
		}
	}
	prefixes := make([][][]byte, len(terms))
	for i, t := range terms {
		prefixes[i] = t.prefixes()
	}
	found := make([]segmentPostings, len(segments))
	for n, s := range segments {
		p := &found[n]
		p.segment, p.lists = s, make([][]postingList, len(terms))
		pending.add(s.pieceKey(object, directoryPiece), func(directory []byte) {
			for i := range terms {
				for _, prefix := range prefixes[i] {
					for _, piece := range blocksWith(directory, prefix) {
						pending.add(s.pieceKey(object, piece), func(block []byte) { readBlock(p, i, prefix, block) })
					}
				}
			}
		})
	}
	return found, pending.finish(tx)
}

func readLongLists(tx store.Reader, object uint64, group []segmentPostings) error {
	var pending reads
	for _, p := range group {
		for _, lists := range p.lists {
			for i, list := range lists {
				if list.postings == nil {
					pending.add(p.pieceKey(object, list.piece), func(piece []byte) { lists[i].postings = piece })
				}
			}
		}
	}
	return pending.finish(tx)
}

// blocksWith returns the pieces that may have keys with a prefix.
func blocksWith(directory table, prefix []byte) (pieces []int) {
	for at := directory.seek(prefix); at < directory.len(); at++ {
		last, pointer := directory.entry(at)
		if pieces = append(pieces, pieceAt(pointer)); !bytes.HasPrefix(last, prefix) {
			break
		}
	}
	return pieces
}

// readIDs returns the id of each candidate's record.
func readIDs(tx store.Reader, object uint64, group []segmentPostings, candidates []candidate) ([]string, error) {
	var pending reads
	ids := make([]string, len(candidates))
	for i, c := range candidates {
		pending.add(group[c.segment()].pieceKey(object, firstIDPiece+c.number()/idsInPiece), func(piece []byte) {
			id, _ := table(piece).entry(c.number() % idsInPiece)
			ids[i] = string(id)
		})
	}
	return ids, pending.finish(tx)
}

// readAllIDs returns the ids of the segments' records, in order and each once.
func readAllIDs(tx store.Reader, object uint64, segments []segment) (ids []string, err error) {
	var pending reads
	for _, s := range segments {
		for first := 0; first < s.Records; first += idsInPiece {
			pending.add(s.pieceKey(object, firstIDPiece+first/idsInPiece), func(piece []byte) {
				for i := range table(piece).len() {
					id, _ := table(piece).entry(i)
					ids = append(ids, string(id))
				}
			})
		}
	}
	err = pending.finish(tx)
	slices.Sort(ids)
	return slices.Compact(ids), err
}
