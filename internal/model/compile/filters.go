package compile

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Each function here returns nil if no filter is written or the object is nil.

// where parses a where filter on an object's own fields.
func (c *Context) where(at problem.Path, raw shape.Object, object *metadata.Object) *filter.Filter {
	return c.parseWhere(at, raw, object, filter.Options{})
}

// joinedWhere parses a where filter for analytics, which may also go through lookups.
func (c *Context) joinedWhere(at problem.Path, raw shape.Object, object *metadata.Object) *filter.Filter {
	return c.parseWhere(at, raw, object, filter.Options{Objects: c})
}

func (c *Context) parseWhere(at problem.Path, raw shape.Object, object *metadata.Object, options filter.Options) *filter.Filter {
	if raw == nil || object == nil || c.Full() {
		return nil
	}
	parsed, problems := filter.ParseWhere(jsontext.Value(raw), object, at, options)
	c.Report("", problems)
	c.CanMatch(at, parsed, object)
	return parsed
}

// CanMatch reports a filter, or an alternative in it, that no record can meet.
func (c *Context) CanMatch(at problem.Path, f *filter.Filter, object *metadata.Object) {
	if tests := f.Impossible(object, c); tests != nil && !object.IsPartial() {
		c.Errorf(at, "no record can be such that %s; correct the values, or make these tests alternatives", problem.Shorten(tests.String(), 300))
	}
}

// viewFilter parses a list of rules that must all hold.
func (c *Context) viewFilter(at problem.Path, rules []metadata.FilterRule, object *metadata.Object) *filter.Filter {
	if len(rules) == 0 || object == nil || c.Full() {
		return nil
	}
	parsed, problems := filter.ParseRules(rules, object, at, filter.Options{Objects: c})
	c.Report("", slices.DeleteFunc(problems, func(p problem.Problem) bool { return c.HasUndecodedKey(parent(p.Path)) }))
	c.CanMatch(at, parsed, object)
	return parsed
}

// policy parses the condition of a row policy or a sharing rule.
func (c *Context) policy(at problem.Path, e metadata.Expression, object *metadata.Object) *filter.Filter {
	if !c.isCEL(at, e) || object == nil {
		return nil
	}
	parsed, problems := filter.ParsePolicy(e.Source, object, c)
	c.Report(at, problems)
	if problems == nil {
		c.positionsNamedIn(at, e.Source)
		c.CanMatch(at, parsed, object)
	}
	return parsed
}
