package filter

import (
	"strings"

	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Reads returns the fields that a filter on an object tests, also behind lookups, possibly more than once.
func (f *Filter) Reads(object string, objects metadata.Objects) (reads []expr.Read) {
	if f == nil {
		return nil
	}
	for _, path := range [...]string{f.Field, f.Other} {
		holder := objects.Object(object)
		for name := range strings.SplitSeq(path, ".") {
			if holder == nil || holder.Field(name) == nil {
				break
			}
			reads = append(reads, expr.Read{Object: holder.Name, Field: name})
			holder = objects.Object(holder.Field(name).Target())
		}
	}
	if f.Object != "" {
		object = f.Object
	}
	for _, child := range f.Children {
		reads = append(reads, child.Reads(object, objects)...)
	}
	return reads
}
