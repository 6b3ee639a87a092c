package compile

import (
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// maxJoins is how many lookups a path may go through.
const maxJoins = 3

var joinField = use{"a lookup to one record", func(f *metadata.Field) bool { return f.Kind() == metadata.KindReference && !f.IsList() }}

// fieldAtPath is like field, for a name that may also be a path through lookups.
func (c *Context) fieldAtPath(at problem.Path, object *metadata.Object, path string, u use) *metadata.Field {
	lookups, name, goesThrough := cutLast(path, ".")
	if goesThrough {
		object = c.join(at, object, lookups)
	}
	return c.field(at, object, name, u)
}

// SortPath checks a field to sort by, which may lie behind lookups. It returns those lookups and then the field, or nil.
func (c *Context) SortPath(at problem.Path, object *metadata.Object, path string) (reads []expr.Read) {
	if c.fieldAtPath(at, object, path, plainField) == nil {
		return nil
	}
	for name := range strings.SplitSeq(path, ".") {
		reads = append(reads, expr.Read{Object: object.Name, Field: name})
		object = c.Object(object.Field(name).Target())
	}
	return reads
}

// join returns the object at the end of a dotted path of lookups.
func (c *Context) join(at problem.Path, object *metadata.Object, path string) *metadata.Object {
	if strings.Count(path, ".") >= maxJoins {
		c.Errorf(at, "the path goes through more than %d lookups; shorten it", maxJoins)
		return nil
	}
	for name := range strings.SplitSeq(path, ".") {
		link := c.field(at, object, name, joinField)
		if link == nil {
			return nil
		}
		object = c.Object(link.Target())
	}
	return object
}

func cutLast(text, separator string) (before, after string, found bool) {
	i := strings.LastIndex(text, separator)
	if i < 0 {
		return "", text, false
	}
	return text[:i], text[i+len(separator):], true
}
