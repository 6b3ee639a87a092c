package records

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// numbering is the state of an autonumber that is being given to stored records.
type numbering struct {
	// after are the conversions whose results the format may copy.
	after []*converter
	// counts holds the counters by their keys, and given the numbers by record id.
	counts map[string]uint64
	given  map[string]codec.Value
	// isTrial keeps the counters out of the store, and the numbers out of given.
	isTrial bool
}

// number returns a stored record's autonumber, with the dates of its creation. A record that has one keeps it, so a
// build may meet the record any number of times.
func (c *converter) number(row query.Row) (codec.Value, error) {
	n, id, tx := c.numbering, string(row.ID()), c.next.Tx
	for _, known := range []codec.Value{row.Data.Get(c.to.slot), n.given[id]} {
		if known != nil {
			return known, nil
		}
	}
	prefix, suffix, err := c.affixes(row)
	if err != nil {
		return nil, err
	}
	key := c.after.counterKey(c.to, prefix)
	count, known := n.counts[string(key)]
	if !known {
		last, err := tx.Get(key)
		if err != nil {
			return nil, err
		}
		count, _ = binary.Uvarint(last)
	}
	column := new(columnSurvey)
	if c.from != nil {
		if column, err = c.column(); err != nil {
			return nil, err
		}
	}
	var number string
	for taken := true; taken; taken = column.texts[number] {
		count++
		number = prefix + c.to.Number.Counter(count) + suffix
	}
	if n.counts[string(key)] = count; !n.isTrial {
		n.given[id] = codec.Text(number)
		tx.Put(key, binary.AppendUvarint(nil, count))
	}
	return codec.Text(number), nil
}

func (c *converter) affixes(row query.Row) (prefix, suffix string, err error) {
	created, _ := metadata.ParseInstant(row.Data.Get(codec.CreatedAt).Decode())
	prefix, suffix = c.to.Number.Affixes(created.In(c.source.now.Location()), func(name string) any {
		f := c.after.byName[name]
		at := slices.IndexFunc(c.numbering.after, func(other *converter) bool { return other.to == f })
		if at < 0 {
			return row.Data.Get(f.slot).Decode()
		}
		v, failure := c.numbering.after[at].value(row)
		err = cmp.Or(err, failure)
		return v.Decode()
	})
	return prefix, suffix, err
}
