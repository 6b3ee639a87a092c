package records

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// orderOf returns nil if the field's values sort by themselves.
func (h *handle) orderOf(f *field) query.Order {
	if f.Target() == "" {
		return f.optionOrder()
	}
	// Sorting by titles that the actor may not read would reveal something about them, so such lookups sort by id.
	target, err := h.openBehind(h.session.openToRead, f.Target())
	if err != nil {
		h.fail(failureIn(err))
		return nil
	}
	title, ok := target.captionSort(f.DisplayField)
	if !ok {
		return nil
	}
	return &titleOrder{target: target, title: title, titles: map[string]codec.Value{}}
}

// optionOrder returns nil unless the field has options.
func (f *field) optionOrder() query.Order {
	if len(f.Options) == 0 {
		return nil
	}
	return optionOrder{f.Field}
}

// optionOrder is the order in which a field lists its options.
type optionOrder struct{ field *metadata.Field }

func (optionOrder) Learn([]codec.Value) {}

// place is -1 for a value that is no option.
func (o optionOrder) place(v codec.Value) int {
	if v.Kind() != codec.KindText {
		return -1
	}
	return o.field.OptionIndex(v.Str())
}

func (o optionOrder) Compare(a, b codec.Value, descending bool) int {
	if codec.Equal(a, b) {
		return 0
	}
	x, y := o.place(a), o.place(b)
	return rankedFirst(x >= 0, y >= 0, cmp.Or(cmp.Compare(x, y), codec.Compare(a, b)), descending)
}

func (o optionOrder) First(n int, descending bool) (values []codec.Value, _ error) {
	options := slices.All(o.field.Options)
	if descending {
		options = slices.Backward(o.field.Options)
	}
	for _, option := range options {
		if values = append(values, codec.Text(option.Value)); len(values) == n {
			break
		}
	}
	return values, nil
}

// rankedFirst applies the direction to the result of an ascending comparison. Unranked values come last in
// both directions.
func rankedFirst(aIsRanked, bIsRanked bool, ascending int, descending bool) int {
	switch {
	case aIsRanked && !bIsRanked:
		return -1
	case bIsRanked && !aIsRanked:
		return 1
	case descending:
		return -ascending
	}
	return ascending
}

// captionSort orders records by what a lookup shows of them: its display field where that
// has a value, else their title. ok is false if the actor may sort by neither.
func (h *handle) captionSort(displayField string) (_ query.Sort, ok bool) {
	var sorts []query.Sort
	for _, name := range []string{displayField, h.def.TitleField().Name} {
		if f := h.byName[name]; f != nil && f.isSingle() && !f.IsMasked() && h.limits[f.index].Plain() {
			sorts = append(sorts, query.Sort{Column: h.column(f), Order: f.optionOrder()})
		}
	}
	switch {
	case len(sorts) == 0:
		return query.Sort{}, false
	case len(sorts) == 1 || displayField == h.def.TitleField().Name:
		return sorts[0], true
	}
	shown, title := sorts[0], sorts[1]
	return query.Sort{Order: shown.Order, Column: query.Column{Words: true, Compute: func(row query.Row) codec.Value {
		if v := shown.Column.Read(row); !isEmpty(v) {
			return v
		}
		return title.Column.Read(row)
	}}}, true
}

// maxTitles bounds the titles that one query remembers.
const maxTitles = 1 << 17

// titleOrder ranks ids by the titles of their records. Records that the actor may not read have no rank.
type titleOrder struct {
	target *handle
	title  query.Sort
	// titles has nil for an id with no rank, and an empty value for a record with no title.
	titles map[string]codec.Value
}

func (o *titleOrder) Learn(ids []codec.Value) {
	if len(o.titles) > maxTitles {
		clear(o.titles)
	}
	var unknown []string
	for _, id := range ids {
		if _, known := o.titles[string(id)]; !known && id.Kind() == codec.KindText {
			o.titles[string(id)], unknown = nil, append(unknown, string(id.Bytes()))
		}
	}
	if len(unknown) > 0 {
		o.target.fail(o.target.scanReadable(unknown, func(row query.Row) { o.remember(row) }))
	}
}

func (o *titleOrder) remember(row query.Row) (id codec.Value) {
	id = codec.Text(row.ID())
	o.titles[string(id)] = append(codec.Value{}, o.title.Column.Read(row)...)
	return id
}

func (o *titleOrder) titleOf(id codec.Value) (title codec.Value, isRanked bool) {
	title, known := o.titles[string(id)]
	if !known {
		o.Learn([]codec.Value{id})
		title = o.titles[string(id)]
	}
	if len(title) == 0 {
		return nil, title != nil
	}
	return title, true
}

func (o *titleOrder) Compare(a, b codec.Value, descending bool) int {
	if codec.Equal(a, b) {
		return 0
	}
	x, aIsRanked := o.titleOf(a)
	y, bIsRanked := o.titleOf(b)
	byTitle := o.title
	if byTitle.Descending = descending; aIsRanked && bIsRanked {
		if order := byTitle.Compare(x, y); order != 0 {
			return order
		}
	}
	return rankedFirst(aIsRanked, bIsRanked, codec.Compare(a, b), descending)
}

func (o *titleOrder) First(n int, descending bool) (ids []codec.Value, err error) {
	f := query.Find{Order: []query.Sort{o.title}, Limit: n}
	f.Order[0].Descending = descending
	rows, _, err := o.target.findReadable(f, nil)
	for _, row := range rows {
		ids = append(ids, o.remember(row))
	}
	return ids, err
}
