// Package filter reads where clauses, view filters and row policies into one
// typed tree.
//
// The tree has two truth values. A test of a field that has no value is false,
// except OpEmpty, so "not equal" includes the records with no value. A test of
// a list field holds if it holds for any element.
package filter

import (
	"iter"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Op is what a node tests.
type Op uint8

// The operations. Everything that can be written is reduced to these.
const (
	OpAnd Op = iota // all Children; with none, every record
	OpOr            // any of Children; with none, no record
	OpNot           // not Children[0]

	OpEmpty // Field is null, "" or []
	OpIn    // Field equals one of Values, none of which is empty

	// These compare Field with Value or, if Other is set, with that field. In a policy, Field and Other may be paths
	// through lookups.
	OpEqual // only with Other
	OpLess
	OpAtMost
	OpGreater
	OpAtLeast

	// These test the text of Field against Value. Holds does it.
	OpContains
	OpContainsFold
	OpStartsWith
	OpEndsWith
	OpLike

	OpRelated // the record of Object that the lookup Field points to exists and matches Children[0]
	OpUnbound // waits for Bind, and is never in its result
)

// Filter is a node of the tree. It never changes, and a nil *Filter matches
// every record. Values are in their field's stored form.
type Filter struct {
	Op       Op
	Children []*Filter
	Field    string
	Value    any
	Values   []any
	Other    string
	Object   string

	like    func(text string) bool
	anyCase bool           // like ignores case
	ids     bool           // Field holds ids
	days    *time.Location // the zone in which an instant is turned into a day
	open    bool           // there is an OpUnbound at or below this node
	pending *pending
}

// pending is a test whose operand is known only at run time.
type pending struct {
	bind     func(*Env) (*Filter, error)
	operator string
	words    string
	// constant is set if bind reads nothing but the time zone.
	constant bool
}

// Env is what macros, tokens and current_user stand for.
type Env struct {
	// Env gives the time with its zone, and for a flow's filter the variables.
	expr.Env
	// User is nil if there is none, and a filter that names the user then fails to bind.
	User *expr.User
}

// None matches no record.
func None() *Filter { return &Filter{Op: OpOr} }

// IsAll reports whether the filter plainly matches every record.
func (f *Filter) IsAll() bool { return f == nil || f.Op == OpAnd && len(f.Children) == 0 }

// IsNone reports whether the filter plainly matches no record.
func (f *Filter) IsNone() bool { return f != nil && f.Op == OpOr && len(f.Children) == 0 }

// IsBound reports whether the filter can be run without Bind.
func (f *Filter) IsBound() bool { return f == nil || !f.open }

// And matches the records that all the filters match.
func And(filters ...*Filter) *Filter { return join(OpAnd, filters, (*Filter).IsNone) }

// Or matches the records that any of the filters matches.
func Or(filters ...*Filter) *Filter { return join(OpOr, filters, (*Filter).IsAll) }

func join(op Op, filters []*Filter, decides func(*Filter) bool) *Filter {
	if at := slices.IndexFunc(filters, decides); at >= 0 {
		return filters[at]
	}
	var children []*Filter
	for _, f := range filters {
		if f != nil && f.Op == op {
			children = append(children, f.Children...)
		} else if f != nil {
			children = append(children, f)
		}
	}
	switch {
	case len(children) == 1:
		return children[0]
	case len(children) == 0 && op == OpAnd:
		return nil
	}
	return &Filter{Op: op, Children: children, open: slices.ContainsFunc(children, func(f *Filter) bool { return f.open })}
}

// Not matches the records that f does not.
func Not(f *Filter) *Filter {
	switch {
	case f.IsAll():
		return None()
	case f.IsNone():
		return nil
	case f.Op == OpNot:
		return f.Children[0]
	}
	return &Filter{Op: OpNot, Children: []*Filter{f}, open: f.open}
}

// In matches the records whose field equals one of the values, which must be in
// stored form. For values from outside, use Condition.
func In(field string, values ...any) *Filter {
	if len(values) == 0 {
		return None()
	}
	return &Filter{Op: OpIn, Field: field, Values: values}
}

// Empty matches the records whose field has no value.
func Empty(field string) *Filter { return &Filter{Op: OpEmpty, Field: field} }

// Related matches the records whose lookup points to a record of object that f matches.
func Related(lookup, object string, f *Filter) *Filter {
	if f.IsNone() {
		return f
	}
	return &Filter{Op: OpRelated, Field: lookup, Object: object, Children: []*Filter{f}, open: !f.IsBound()}
}

// Bind replaces macros, tokens and references to the user by their values. It
// fails rather than leave a condition out.
func (f *Filter) Bind(env *Env) (*Filter, error) {
	if f.IsBound() {
		return f, nil
	}
	if f.Op == OpUnbound {
		return f.pending.bind(env)
	}
	children := make([]*Filter, len(f.Children))
	for i, child := range f.Children {
		var err error
		if children[i], err = child.Bind(env); err != nil {
			return None(), err
		}
	}
	switch f.Op {
	case OpAnd:
		return And(children...), nil
	case OpOr:
		return Or(children...), nil
	case OpNot:
		return Not(children[0]), nil
	}
	return Related(f.Field, f.Object, children[0]), nil
}

// Conjuncts returns the parts of the filter that must all hold.
func (f *Filter) Conjuncts() []*Filter {
	switch {
	case f == nil:
		return nil
	case f.Op == OpAnd:
		return f.Children
	}
	return []*Filter{f}
}

// Fields yields the fields of the filtered object that are tested, possibly more than once.
func (f *Filter) Fields() iter.Seq[string] {
	return func(yield func(string) bool) { f.eachField(yield) }
}

func (f *Filter) eachField(yield func(string) bool) bool {
	switch {
	case f == nil:
		return true
	case f.Field != "":
		return yield(f.Field) && (f.Other == "" || yield(f.Other))
	}
	for _, child := range f.Children {
		if !child.eachField(yield) {
			return false
		}
	}
	return true
}

// NamesOneRecord reports whether the filter requires id to equal one value.
func (f *Filter) NamesOneRecord() bool {
	return slices.ContainsFunc(f.Conjuncts(), func(test *Filter) bool {
		return test.Field == metadata.ID && (test.Op == OpIn && len(test.Values) == 1 || test.Op == OpUnbound && test.pending.operator == "$eq")
	})
}
