package filter

import (
	"errors"
	"fmt"
	"time"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

const (
	maxValues       = 10_000
	maxPatternBytes = 1000
)

// operator is one of the where language's, which the other notations translate to.
type operator struct {
	op      Op
	negated bool
	takes   takes
	words   string
}

// takes is the shape of an operator's operand.
type takes uint8

const (
	takesValue takes = iota
	takesList
	takesRange
	takesText
	takesFlag
)

var operators = map[string]operator{
	"$eq":          {OpEqual, false, takesValue, "is"},
	"$ne":          {OpEqual, true, takesValue, "is not"},
	"$gt":          {OpGreater, false, takesValue, "is above"},
	"$gte":         {OpAtLeast, false, takesValue, "is at least"},
	"$lt":          {OpLess, false, takesValue, "is below"},
	"$lte":         {OpAtMost, false, takesValue, "is at most"},
	"$in":          {OpIn, false, takesList, "is one of"},
	"$nin":         {OpIn, true, takesList, "is none of"},
	"$between":     {OpAtLeast, false, takesRange, "is between"},
	"$contains":    {OpContains, false, takesText, "contains"},
	"$notContains": {OpContains, true, takesText, "does not contain"},
	"$icontains":   {OpContainsFold, false, takesText, "contains, in any case,"},
	"$startsWith":  {OpStartsWith, false, takesText, "starts with"},
	"$endsWith":    {OpEndsWith, false, takesText, "ends with"},
	"$like":        {OpLike, false, takesText, "is like"},
	"$ilike":       {OpLike, false, takesText, "is like, in any case,"},
	"$null":        {OpEmpty, false, takesFlag, "is empty if"},
	"$exists":      {OpEmpty, true, takesFlag, "has a value if"},
}

// errTooLarge marks a refusal that is about a limit.
var errTooLarge = errors.New("over the limit")

// Condition tests a field with an operator of the where language, such as
// "$gte". The operand is taken literally. An error reads "what is wrong; how to fix it".
// If days and instants meet in it, the test waits for Bind to give it a time zone.
func Condition(field *metadata.Field, name string, operand any) (*Filter, error) {
	f, err := conditionIn(field, name, operand, time.UTC)
	if err != nil || !operators[name].needsZone(field, operand) {
		return f, err
	}
	return awaitingZone(field.Name, name, show(operand), func(zone *time.Location) (*Filter, error) {
		return conditionIn(field, name, operand, zone)
	}), nil
}

func conditionIn(field *metadata.Field, name string, operand any, zone *time.Location) (*Filter, error) {
	o, ok := operators[name]
	if !ok {
		return None(), errors.New(noOperator(name))
	}
	if err := o.appliesTo(field); err != nil {
		return None(), err
	}
	f, err := o.build(field, name, operand, zone)
	switch {
	case err != nil:
		return None(), err
	case o.negated:
		return Not(f), nil
	}
	return f, nil
}

func (o operator) appliesTo(field *metadata.Field) error {
	kind := field.Kind()
	var fits bool
	switch {
	case o.op == OpEmpty || kind == metadata.KindAny:
		return nil
	case kind.Traits().Structured:
		return fmt.Errorf("%s is a %s field, whose content cannot be filtered; test only whether it is empty", field.Name, field.Type)
	case o.op == OpEqual || o.op == OpIn:
		return nil
	case o.takes == takesText:
		fits = kind.Base() == metadata.KindText
	default:
		fits = kind.Base() != metadata.KindBool && !field.IsList()
	}
	switch {
	case fits:
		return nil
	case o.takes == takesText && kind.Base() != metadata.KindBool:
		return fmt.Errorf("%s is a %s field, not text; compare it with a value or a range", field.Name, field.Type)
	}
	return fmt.Errorf("%s is a %s field, which this operator cannot test; test it for equality", field.Name, field.Type)
}

func (o operator) build(field *metadata.Field, name string, operand any, zone *time.Location) (*Filter, error) {
	list, isList := operand.([]any)
	switch o.takes {
	case takesList:
		if !isList {
			return nil, fmt.Errorf("%s is not an array; write [%[1]s]", show(operand))
		}
		return among(field, list, zone)
	case takesRange:
		if len(list) != 2 {
			return nil, fmt.Errorf("%s is not a range; write [low, high]", show(operand))
		}
		low, err := ordered(field, OpAtLeast, list[0], zone)
		if err != nil {
			return nil, err
		}
		high, err := ordered(field, OpAtMost, list[1], zone)
		return And(low, high), err
	case takesFlag:
		flag, ok := operand.(bool)
		if !ok {
			return nil, fmt.Errorf("%s is not a boolean; write true or false", show(operand))
		}
		if !flag {
			return Not(Empty(field.Name)), nil
		}
		return Empty(field.Name), nil
	}
	switch {
	case isList:
		return nil, errors.New(`an array is not one value; to match any of several write {"$in": [...]}, or in a view's filter use the operator in`)
	case o.takes == takesText:
		return textTest(field, o.op, name == "$ilike", operand)
	case o.op == OpEqual:
		return among(field, []any{operand}, zone)
	}
	return ordered(field, o.op, operand, zone)
}

func among(field *metadata.Field, operands []any, zone *time.Location) (*Filter, error) {
	if len(operands) > maxValues {
		return nil, fmt.Errorf("the list has %d values, %w of %d; use fewer", len(operands), errTooLarge, maxValues)
	}
	values := make([]any, 0, len(operands))
	var days []time.Time
	empty := None()
	for _, operand := range operands {
		if operand == nil || operand == "" && field.Kind().IsQuoted() {
			empty = Empty(field.Name)
			continue
		}
		if day, ok := metadata.ParseDay(operand); ok && mayHoldInstants(field) {
			days = append(days, day)
			continue
		}
		v, err := stored(field, operand)
		if err != nil {
			return nil, err
		}
		values = append(values, v)
	}
	if empty.IsNone() && days == nil {
		return In(field.Name, values...), nil
	}
	onDays, err := onAnyDay(field, days, zone)
	return Or(In(field.Name, values...), onDays, empty), err
}

// stored is Field.Operand, which leaves anything to a formula of unknown type.
func stored(field *metadata.Field, operand any) (any, error) {
	switch operand.(type) {
	case []any, map[string]any, value.Row:
		if field.Kind() == metadata.KindAny {
			return nil, fmt.Errorf("%s is not a single value; give text, a number or a boolean", show(operand))
		}
	}
	return field.Operand(operand)
}

func ordered(field *metadata.Field, op Op, operand any, zone *time.Location) (*Filter, error) {
	if operand == nil {
		return nil, errors.New(`nothing is above or below null; test for no value with {"$null": true}`)
	}
	if day, ok := metadata.ParseDay(operand); ok && mayHoldInstants(field) {
		return onDay(field, op, day, zone), nil
	}
	if instant, ok := metadata.ParseInstant(operand); ok && field.Kind().Base() == metadata.KindDate {
		op, operand = againstInstant(op, instant, zone)
	}
	v, err := stored(field, operand)
	return &Filter{Op: op, Field: field.Name, Value: v, ids: holdsIDs(field)}, err
}

func textTest(field *metadata.Field, op Op, fold bool, operand any) (*Filter, error) {
	text, ok := operand.(string)
	f := &Filter{Op: op, Field: field.Name, Value: text, anyCase: fold}
	switch {
	case !ok:
		return nil, fmt.Errorf("%s is not text; give the text to look for", show(operand))
	case op == OpContains && field.IsList() && text != "":
		return among(field, []any{text}, time.UTC)
	case op == OpContainsFold:
		f.Value = collation.Fold(text)
	case op == OpLike && len(text) > maxPatternBytes:
		return nil, fmt.Errorf("the pattern has %d bytes, %w of %d; shorten it", len(text), errTooLarge, maxPatternBytes)
	case op == OpLike:
		var err error
		f.like, err = likeTest(text, fold)
		return f, err
	}
	return f, nil
}

// compareFields tests one field against another.
func compareFields(left *path, name string, right *path) (*Filter, error) {
	o, field, other := operators[name], left.field, right.field
	if o.takes != takesValue {
		return nil, errors.New("another field can be compared only with $eq, $ne, $gt, $gte, $lt or $lte; give a value")
	}
	for _, side := range [...]*metadata.Field{field, other} {
		if err := o.appliesTo(side); err != nil {
			return nil, err
		}
	}
	a, b := family(field.Kind()), family(other.Kind())
	if field.IsList() || other.IsList() || a != b && a != metadata.KindAny && b != metadata.KindAny {
		return nil, fmt.Errorf("the %s field %s cannot be compared with the %s field %s; compare single values of one kind", field.Type, left.name, other.Type, right.name)
	}
	if field.Target() != "" && other.Target() != "" && field.Target() != other.Target() {
		return nil, fmt.Errorf("%s is the id of a %s record and %s of a %s record, so they never match; compare lookups to one object", left.name, field.Target(), right.name, other.Target())
	}
	test := func(days *time.Location) (*Filter, error) {
		return notIf(o.negated, &Filter{Op: o.op, Field: left.name, Other: right.name, days: days, ids: holdsIDs(field) || holdsIDs(other)}), nil
	}
	mayBeDated := func(kind metadata.Kind) bool { return kind == metadata.KindDate || kind == metadata.KindAny }
	if mayBeDated(a) && mayBeDated(b) && (field.Kind() != other.Kind() || a == metadata.KindAny) {
		f := awaitingZone(left.name, name, right.name, test)
		f.Other = right.name
		return f, nil
	}
	return test(nil)
}

// family groups the kinds that can be compared with each other.
func family(kind metadata.Kind) metadata.Kind {
	if kind.IsDated() {
		return metadata.KindDate
	}
	return kind.Base()
}

func show(v any) string { return problem.Shorten(string(value.AppendJSON(nil, v)), 80) }
