package flow

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/value"
)

// A stored run holds placeholders instead of its records and long lists. Each long list is stored once,
// under its own key. A loop that makes a call for each item pauses every time, and would otherwise write
// the whole list again at each pause.
//
// A placeholder begins with a random mark, so that no record's text can pass for one:
//
//	"<mark><list id>"
//	"<mark>:<source>:<size>:<record id>"
//	{"<mark>": "<the same>", "values": {…}}   a record as it once was
const (
	longList = 64
	// resultsPage is how many of a map's results are stored together.
	resultsPage    = 4 * longList
	maxCachedBytes = 16 << 20
	markLength     = 12
)

// legend explains the placeholders of one stored value.
type legend struct {
	Mark    string    `json:"mark,omitzero"`
	Sources []*source `json:"sources,omitzero"`
	// Sizes has the stored size of each stored list, by its id.
	Sizes map[string]int `json:"sizes,omitzero"`
}

// storedList is a long list, as it is stored and once it has been read.
type storedList struct {
	legend
	Items value.JSON `json:"items"`

	id    string
	size  int
	items []any
}

// listIdentity identifies a list by its address and length. That is enough, because a run never changes a
// list in place.
type listIdentity struct {
	first  *any
	length int
}

func identify(list []any) listIdentity { return listIdentity{&list[0], len(list)} }

// packer turns a segment's values into their stored form.
type packer struct {
	legend
	g *segment
	// numbers maps each source to its index in the legend. Equal sources share an index.
	numbers map[*source]int
	alike   map[string]int
	// rows are the rows packed so far. listed holds the tables of the rows in lists that were already stored.
	rows   []*row
	listed map[table]bool
	err    error
}

func newPacker(g *segment) *packer {
	return &packer{
		g: g, legend: legend{Mark: rand.Text()[:markLength], Sizes: map[string]int{}},
		numbers: map[*source]int{}, alike: map[string]int{}, listed: map[table]bool{},
	}
}

// pack returns v with placeholders, and stores those of its long lists that are new.
func (p *packer) pack(v any) value.JSON {
	return value.JSON{V: replaceIn(v, func(v any) any {
		if list, _ := v.([]any); len(list) >= longList {
			return p.storeList(list)
		}
		return p.placeRow(v)
	})}
}

func (p *packer) storeList(list []any) string {
	at := p.g.lists.stored[identify(list)]
	if at == nil {
		inner := newPacker(p.g)
		at = &storedList{Items: value.JSON{V: replaceIn(list, inner.placeRow)}, id: p.g.svc.ids.Next(p.g.data.Now)}
		at.legend = inner.legend
		raw, err := json.Marshal(at, jsontext.AllowInvalidUTF8(true))
		at.size, at.Items.V = len(raw), nil
		p.rows, p.err = append(p.rows, inner.rows...), cmp.Or(p.err, err)
		p.g.tx().Put(longLists.Key(at.id), raw)
		p.g.lists.add(list, at)
	} else if at.items != nil {
		for _, s := range at.Sources {
			p.listed[s.table] = true
		}
	}
	p.Sizes[at.id] = at.size
	return p.Mark + at.id
}

// placeRow returns a row's placeholder, and nil for any other value.
func (p *packer) placeRow(v any) any {
	r, isRow := v.(*row)
	if !isRow {
		return nil
	}
	place := p.Mark + ":" + strconv.Itoa(p.number(r.source)) + ":" + strconv.Itoa(r.size) + ":" + r.id
	if r.Past {
		return map[string]any{p.Mark: place, "values": p.g.withKeys(r.Object, r.read.valuesByID(namingIn(p.g.data.Catalog, r.Object)))}
	}
	p.rows = append(p.rows, r)
	return place
}

func (p *packer) number(s *source) int {
	number, known := p.numbers[s]
	if known {
		return number
	}
	key := fmt.Sprintf("%v %q %t %t %p %d", s.table, s.Chosen, s.Subject, s.Past, s.Where, s.Writes)
	if number, known = p.alike[key]; !known {
		number, p.Sources = len(p.Sources), append(p.Sources, s)
	}
	p.numbers[s], p.alike[key] = number, number
	return number
}

// unpack returns v with what its placeholders stand for. list reads a stored list.
func (l *legend) unpack(v value.JSON, list func(id string) []any) any {
	var last *row
	return replaceIn(v.V, func(v any) any {
		members, _ := v.(map[string]any)
		if past, isPast := members[l.Mark]; isPast {
			v = past
		}
		text, _ := v.(string)
		rest, isPlaceholder := strings.CutPrefix(text, l.Mark)
		if !isPlaceholder {
			return nil
		}
		parts := strings.SplitN(rest, ":", 4)
		if len(parts) == 1 {
			return list(rest)
		}
		number, _ := strconv.Atoi(parts[1]) // the numbers are our own
		size, _ := strconv.Atoi(parts[2])
		r := &row{source: l.Sources[number], id: parts[3], size: size}
		if r.read.values = r.g.carried(r.Object, members["values"]); last != nil {
			last.next = r
		}
		last = r
		return r
	})
}

// lendTo sets the segment through which the legend's rows read their records.
func (l *legend) lendTo(g *segment) {
	for _, s := range l.Sources {
		s.g = g
	}
}

// replaceIn returns a copy of v in which each part is replaced by replacement's result, unless that is nil.
func replaceIn(v any, replacement func(any) any) any {
	if other := replacement(v); other != nil {
		return other
	}
	return value.Convert(v, func(member any) any { return replaceIn(member, replacement) })
}
