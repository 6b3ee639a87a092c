package records

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// converter works out one field's values under its new key, from records as the published catalog shows them. It is
// tied to a transaction.
type converter struct {
	*catalog.Conversion
	// source shows the records as published, and next is the session of the catalog that has the new key.
	source *handle
	next   *Session
	after  *object
	// from is nil if the field is new.
	from, to *field
	// numbering is set for an autonumber.
	numbering *numbering
}

// unconverted is the error of a value that will not convert, as opposed to a failure of the store.
type unconverted struct{ error }

func (e unconverted) Unwrap() error { return e.error }

// converters returns the conversions of an object that publishing s.Catalog over s.Live makes.
func (s *Session) converters(after *object) (all []*converter, err error) {
	conversions, _ := catalog.Conversions(s.Live, s.Catalog, after.name) // a fill with errors blocks the release anyway
	for _, conversion := range conversions {
		c, err := s.converter(conversion, s.Live)
		if err != nil {
			return nil, err
		}
		all = append(all, c)
	}
	others := slices.DeleteFunc(slices.Clone(all), func(c *converter) bool { return c.numbering != nil })
	for _, c := range all {
		if c.numbering != nil {
			c.numbering.after = others
		}
	}
	return all, nil
}

// converter returns the converter from the catalog before to s.Catalog. It reads with the session's rights.
func (s *Session) converter(conversion *catalog.Conversion, before *catalog.Catalog) (c *converter, err error) {
	s.needSurveys()
	c = &converter{Conversion: conversion, next: s, after: objectIn(s.Catalog, conversion.Object)}
	if c.source, err = s.within(before).open(c.Object); err != nil {
		return nil, err
	}
	if c.to = c.after.byName[c.To.Name]; c.From != nil {
		c.from = c.source.byName[c.From.Name]
	}
	if c.To.Type == metadata.FieldAutonumber {
		c.numbering = &numbering{counts: map[string]uint64{}, given: map[string]codec.Value{}}
	}
	return c, nil
}

// within returns a copy of the session in which a catalog is both the schema and live.
func (s *Session) within(c *catalog.Catalog) *Session {
	other := *s
	other.Catalog, other.Live = c, c
	return &other
}

// unlimited returns a copy of the session that reads everything, even in a dry run.
func (s *Session) unlimited() *Session {
	return s.As(Actor{User: cmp.Or(s.Actor.User, s.Actor.Reader), System: true})
}

// fill is a field that a build writes in each record.
type fill struct {
	to    *field
	value func(query.Row) (codec.Value, error)
}

// fills returns what a build must write in an object's records. A value that will not convert gives ErrConflicting.
func (s *Session) fills(after *object) (fills []fill, err error) {
	converters, err := s.unlimited().converters(after)
	for _, c := range converters {
		fills = append(fills, fill{c.to, func(row query.Row) (codec.Value, error) {
			v, err := c.value(row)
			if errors.As(err, new(unconverted)) {
				err = ErrConflicting
			}
			return v, err
		}})
	}
	return fills, err
}

// value returns the field's new value in a stored record.
func (c *converter) value(row query.Row) (codec.Value, error) {
	v, err := c.converted(row)
	if err == nil && isMissing(v) && c.Fill != nil && !c.Computes() {
		v, err = c.computed(c.Fill.Constant(c.source.now.Location()), notation.Conventions{})
	}
	switch err = cmp.Or(c.source.failure, err); {
	case err != nil:
		return nil, err
	case isMissing(v) && c.numbering != nil:
		return c.number(row)
	case v != nil && c.to.kind == metadata.KindFile:
		return c.withOwnUploads(row, v)
	}
	return v, c.checkNoCycle(row, v)
}

// withOwnUploads returns a file field's value with each upload as the record holds it already. It refuses any other
// upload, since whoever reads the field could then read a file of which they only knew the id.
func (c *converter) withOwnUploads(row query.Row, v codec.Value) (codec.Value, error) {
	held := map[string]any{}
	for _, f := range c.source.fields {
		if f.kind == metadata.KindFile && (f == c.from || c.Computes() && slices.Contains(c.Fill.Program.Fields(c.Object), f.Name)) {
			for element := range row.Data.Get(f.slot).Elements() {
				held[uploadIn(element)] = element.Decode()
			}
		}
	}
	var files []any
	for element := range v.Elements() {
		file := element.Decode()
		if id := metadata.UploadID(file); id != "" {
			if file = held[id]; file == nil {
				return nil, unconverted{errors.New("an uploaded file can come only from a file field of the same record")}
			}
		}
		files = append(files, file)
	}
	if c.To.IsList() {
		return codec.Encode(files), nil
	}
	return codec.Encode(files[0]), nil
}

// converted is value without the numbers and literals that stand in for empty values.
func (c *converter) converted(row query.Row) (codec.Value, error) {
	input, err := c.input(row)
	if input == nil {
		return nil, err
	}
	v, err := c.cast(input, notation.Conventions{})
	unclear, isUnclear := errors.AsType[*notation.UnclearError](err)
	if !isUnclear {
		return v, err
	}
	column, err := c.column()
	if err != nil {
		return nil, err
	}
	if v, err = c.cast(input, column.conventions()); errors.As(err, &unclear) {
		err = unconverted{problem.Errorf("%s can be read in two ways, and the field's other values do not settle %s", problem.Quote(unclear.Text), unsettled[unclear.Needs])}
	}
	return v, err
}

var unsettled = map[notation.Convention]string{
	notation.NeedsDateOrder: "whether the day or the month comes first",
	notation.NeedsDecimal:   "whether the decimal separator is a point or a comma",
	notation.NeedsCentury:   "which century its year is in",
}

// input returns what the new value is made from: the result of the fill, or else the old value.
func (c *converter) input(row query.Row) (any, error) {
	record := c.source.record(row)
	switch {
	case c.Computes():
		v, err := c.Fill.Program.Eval(&expr.Env{Vars: &expr.RecordVars{Record: record}, Now: c.source.now, Follow: c.source.follow})
		if err != nil {
			return nil, unconverted{problem.Errorf("the fill fails: %s", problem.WordsOf(err))}
		}
		return v, nil
	case c.from != nil:
		return record.value(c.from).Decode(), nil
	}
	return nil, nil
}

func (c *converter) cast(input any, conventions notation.Conventions) (codec.Value, error) {
	if c.Computes() || c.From.Type == metadata.FieldFormula {
		return c.computed(input, conventions)
	}
	return caster{c.source.session}.cast(input, c.From, c.to, c.Merges, conventions)
}

// computed converts the result of an expression, whose type only the value tells.
func (c *converter) computed(v any, conventions notation.Conventions) (codec.Value, error) {
	if v == "" {
		return nil, nil
	}
	if stored, err := c.to.NormalizeComputed(v, c.source.now.Location()); err == nil && c.To.Target() == "" {
		return c.to.encode(stored), nil
	}
	from, sample := &metadata.Field{Type: metadata.FieldJSON}, v
	if elements, isList := v.([]any); isList && len(elements) > 0 {
		from.Multiple, sample = true, elements[0]
	}
	switch sample.(type) {
	case string:
		from.Type = metadata.FieldText
	case decimal.Decimal:
		from.Type = metadata.FieldNumber
	case bool:
		from.Type = metadata.FieldBoolean
	}
	return caster{c.source.session}.cast(v, from, c.to, c.Merges, conventions)
}

// checkNoCycle refuses a parent that would make a record its own ancestor.
func (c *converter) checkNoCycle(row query.Row, parent codec.Value) error {
	if c.To.Type != metadata.FieldTree {
		return nil
	}
	for seen := map[string]bool{}; parent != nil && !seen[string(parent)]; {
		if seen[string(parent)] = true; bytes.Equal(parent.Bytes(), row.ID()) {
			return unconverted{errors.New("the record would be its own ancestor")}
		}
		ancestor, err := c.source.stored(string(parent.Bytes()))
		if ancestor.Data == nil {
			return err
		}
		parent, _ = c.converted(ancestor) // its own error is reported with its own record
	}
	return nil
}

// previews returns, for a session on drafts, the converters by which it shows the values that publishing would store.
// It leaves out those that read other records, since a Record may outlive its transaction.
func (s *Session) previews(o *object) (previews map[*field]*converter) {
	if s.settingUp {
		return nil
	}
	converters, _ := s.converters(o) // without them the fields show as empty
	for _, c := range converters {
		if c.readsRecordAlone() {
			if previews == nil {
				previews = map[*field]*converter{}
			}
			previews[c.to] = c
		}
	}
	return previews
}

func (c *converter) readsRecordAlone() bool {
	if c.numbering != nil || c.To.Target() != "" || c.From != nil && c.From.Target() != "" || c.Computes() && len(c.Fill.Program.Followed()) > 0 {
		return false
	}
	return !slices.ContainsFunc(c.Sources(c.source.session.Catalog), func(read expr.Read) bool {
		f := c.source.byName[read.Field]
		return f == nil || f.FollowsLookups
	})
}

// preview is value for a converter that reads the record alone. A value that will not convert by itself shows as empty.
func (c *converter) preview(row query.Row) (v codec.Value) {
	if input, _ := c.input(row); input != nil {
		v, _ = c.cast(input, notation.Conventions{})
	}
	if isMissing(v) && c.Fill != nil && !c.Computes() {
		v, _ = c.computed(c.Fill.Constant(c.source.now.Location()), notation.Conventions{})
	}
	return v
}
