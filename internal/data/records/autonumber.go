package records

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// trialCounter ends the key of a counter that a dry run starts afresh. It is never committed.
const trialCounter = "trial"

// counterKey is the key of the last number that an autonumber has given with a prefix.
func (o *object) counterKey(f *field, prefix string) []byte {
	digest := sha256.Sum256([]byte(prefix))
	return o.key(counterSpace, f.slotPart(), string(digest[:16]))
}

// number gives a new record its autonumbers. A refused write takes none, so there are no gaps.
func (p *pending) number() error {
	for _, f := range p.fields {
		if p.before != nil || f.Type != metadata.FieldAutonumber || p.next.Get(f.slot) != nil {
			continue
		}
		record := p.full.record(p.row())
		prefix, suffix := f.Number.Affixes(p.now, func(name string) any { v, _ := record.Field(name); return v })
		key := p.counterKey(f, prefix)
		if p.reader != nil && !p.session.ReadsAll(p.name) {
			key = append(key, trialCounter...) // the stored counter would tell how many records there are
		}
		last, err := p.session.Tx.Get(key)
		if err != nil {
			return err
		}
		count, _ := binary.Uvarint(last)
		// A seed, or the field's earlier type or format, may have used a number.
		for taken := true; taken; {
			count++
			p.set(f.slot, codec.Text(prefix+f.Number.Counter(count)+suffix))
			if taken = f.IsUnique(); taken {
				if taken, err = p.isTaken([]*field{f}); err != nil {
					return err
				}
			}
		}
		p.session.Tx.Put(key, binary.AppendUvarint(nil, count))
	}
	return nil
}
