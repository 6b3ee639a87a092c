package app

import (
	"slices"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// board is one page of a list, grouped into kanban lanes.
type board struct {
	Lanes []*lane
	// Field names the lanes' field, if cards may be moved.
	Field, Back string
}

type lane struct {
	// Value is the lane's value as its input would post it.
	Value, Sum string
	Heading    cell
	Cards      []card

	sum decimal.Decimal
	// opener is the id of the lane's first record. It is set only if the lane's value is not one of the field's
	// options.
	opener string
}

type card struct {
	URL, Title string
	Facts      []fact
	// Was is set if the card may be moved. It is the fingerprint of its lane's value.
	Was string
}

// fact is a field with its label.
type fact struct {
	Label string
	Value cell
	Wide  bool
}

func (v listBuilder) board(selected listing) (*board, *pager, error) {
	o, settings := selected.object, selected.list.Kanban
	by := o.field(settings.GroupByField)
	if by == nil {
		return nil, nil, problem.Refuse(problem.Forbidden, "", "you may not see the field that makes this board's lanes; choose another list")
	}
	found, pager, err := v.page(selected, maxPageSize)
	if err != nil {
		return nil, nil, err
	}
	editable, err := v.data.Editable(o.Name)
	if err != nil {
		return nil, nil, err
	}
	b := &board{Back: v.here()}
	if !v.inert && o.offers("update") && slices.Contains(editable, by.Name) {
		b.Field = by.Name
	}
	for _, option := range by.Options {
		b.Lanes = append(b.Lanes, &lane{Value: option.Value, Heading: cell{{Text: option.Label.Or(option.Value), Colour: safeColour(option.Color)}}})
	}
	summed := o.testable(settings.SummarizeField)
	columns, err := v.columns(o, found.Records, columnsNamed(settings.Columns))
	if err != nil {
		return nil, nil, err
	}
	title := o.Def.TitleField()
	columns = slices.DeleteFunc(columns, func(c *column) bool { return c.Field == title.Name || c.Field == by.Name })
	for i, record := range found.Records {
		stored, _ := record.Field(by.Name)
		at := slices.IndexFunc(b.Lanes, func(l *lane) bool { return l.Value == value.Text(stored) })
		if at < 0 {
			at, b.Lanes = len(b.Lanes), append(b.Lanes, &lane{Value: value.Text(stored), Heading: v.cellOf(by, record, true), opener: record.ID()})
		}
		l, c := b.Lanes[at], card{URL: o.recordURL(record.ID()), Title: titleOf(o.Def, record), Facts: v.factsAt(columns, i)}
		if b.Field != "" {
			c.Was = fingerprint(by, textsOf(by, stored, v.zone), v.zone)
		}
		if l.Cards = append(l.Cards, c); summed != nil {
			amount, _ := record.Field(summed.Name)
			n, _ := value.Decimal(amount)
			l.sum = l.sum.Add(n)
			l.Sum = numberText(summed, l.sum)
		}
	}
	return b, pager, v.sortLanes(o, by.Name, b.Lanes[len(by.Options):])
}

// sortLanes puts lanes in the order that a list sorted by their field would have.
func (v listBuilder) sortLanes(o *object, field string, lanes []*lane) error {
	if len(lanes) < 2 || o.testable(field) == nil {
		return nil
	}
	var openers []any
	byOpener := map[string]*lane{}
	for _, l := range lanes {
		openers, byOpener[l.opener] = append(openers, l.opener), l
	}
	found, err := v.data.Query(records.Query{Object: o.Name, Where: filter.In(metadata.ID, openers...), OrderBy: []records.Order{{Field: field}}, Limit: len(lanes)})
	if err != nil {
		return err
	}
	for i, record := range found.Records {
		lanes[i] = byOpener[record.ID()]
	}
	return nil
}

// factsAt shows the columns that have a value for the record at an index.
func (v listBuilder) factsAt(columns []*column, index int) (facts []fact) {
	for _, c := range columns {
		if shown := v.cellAt(c, index); len(shown) > 0 {
			facts = append(facts, fact{Label: c.Heading, Value: shown})
		}
	}
	return facts
}
