package filter

import (
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// MaxLookups is how many lookups a path may go through.
const MaxLookups = 3

// path is a field that a filter names: one of its object's own, or one behind lookups.
type path struct {
	// name is the lookups and the field, joined by dots.
	name    string
	lookups []*metadata.Field
	object  *metadata.Object
	field   *metadata.Field
}

// path resolves a name such as status or account.region, or reports why not and returns nil.
func (p *parser) path(name string, at problem.Path) *path {
	found := &path{name: name, object: p.object}
	for {
		first, rest, goesOn := strings.Cut(name, ".")
		if found.field = p.field(found.object, first, at); found.field == nil {
			return nil
		}
		if !goesOn {
			return found
		}
		found.lookups, name = append(found.lookups, found.field), rest
		if found.object = p.target(found.field, len(found.lookups), at); found.object == nil {
			return nil
		}
	}
}

// target returns the object behind the nth lookup of a path, or reports why not and returns nil.
func (p *parser) target(lookup *metadata.Field, n int, at problem.Path) *metadata.Object {
	switch {
	case lookup.Target() == "":
		p.fail(at, "%s is a %s field, which a filter cannot look into; test %[1]s itself", lookup.Name, lookup.Type)
	case lookup.IsList():
		p.fail(at, "%s points to several records, which a filter cannot look into; test %[1]s itself", lookup.Name)
	case p.Objects == nil:
		p.fail(at, `a filter cannot go through the lookup %s; find the %s records first, then filter on {%[1]q: {"$in": [their ids]}}`, lookup.Name, lookup.Target())
	case n > MaxLookups:
		p.fail(at, "the path goes through more than %d lookups; shorten it", MaxLookups)
	case p.Objects.Object(lookup.Target()) == nil:
		p.fail(at, "%s points to %s, which does not exist; mend the lookup", lookup.Name, lookup.Target())
	default:
		return p.Objects.Object(lookup.Target())
	}
	return nil
}

// field returns a field that may be tested, or reports why not and returns nil.
func (p *parser) field(object *metadata.Object, name string, at problem.Path) *metadata.Field {
	field := object.Field(name)
	switch {
	case field == nil && p.Hidden == nil:
		p.fail(at, "%s", object.NoField(name))
	case field == nil || p.Hidden != nil && p.Hidden(object.Name, name):
		shown := slices.DeleteFunc(slices.Collect(object.FieldNames()), func(name string) bool { return p.Hidden(object.Name, name) })
		p.fail(at, "%s has no field %s; %s", object.Name, problem.Quote(name), problem.Suggest(name, slices.Values(shown)))
	case field.IsMasked():
		p.fail(at, "%s is a %s field, which cannot be filtered on; filter on another field", name, field.Type)
	case p.Masked != nil && p.Masked(object.Name, name):
		p.problems.Add(problem.Forbidden, at, "%s is masked for you, so you cannot filter on it; filter on another field", name)
	case p.Hidden == nil: // with hidden fields this is skipped, since the options of a computed field's source may be hidden too
		return field.Typed(p.Objects)
	default:
		return field
	}
	return nil
}

// reaching matches the records whose lookups lead to a record that test matches.
func (p *path) reaching(test *Filter) *Filter {
	for _, lookup := range slices.Backward(p.lookups) {
		test = Related(lookup.Name, lookup.Target(), test)
	}
	return test
}

// reachingOrEmpty is like reaching, except that an empty lookup counts as pointing to a record with no values. So "is
// not" includes the records that point nowhere.
func (p *path) reachingOrEmpty(test *Filter) *Filter {
	switch {
	case len(p.lookups) == 0:
		return test
	case !test.IsBound():
		related := p.reaching(test)
		return &Filter{Op: OpUnbound, Field: related.Field, Object: related.Object, Children: related.Children, open: true, pending: &pending{words: related.String(), bind: func(env *Env) (*Filter, error) {
			bound, err := test.Bind(env)
			return p.reachingOrEmpty(bound), err
		}}}
	case test.Match(nil, nil):
		return Not(p.reaching(Not(test)))
	}
	return p.reaching(test)
}
