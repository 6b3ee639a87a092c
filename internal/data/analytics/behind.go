package analytics

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Source is the records from which one figure is computed.
type Source struct {
	Object string
	Where  *filter.Filter
	// Group names the figure's group, as in "Stage: Won", with an element for each dimension.
	Group []string
}

// Selectable reports whether Behind can select the records of the group with a key.
func Selectable(key any) bool {
	switch key.(type) {
	case []any, map[string]any:
		return false
	}
	return true
}

var errNoGroup = problem.Refuse(problem.NotFound, "", "there is no such group among these figures")

// Behind returns the source of one of a query's figures. keys has the group's key by the name of each dimension, and
// is empty for the total. If measure is not empty, only the records that it counts are selected.
func Behind(s *records.Session, q Query, keys map[string]any, measure string) (*Source, error) {
	q.Dimensions, q.Values = slices.Sorted(maps.Keys(keys)), strings.Fields(measure)
	r, err := resolve(s, q)
	if err != nil {
		return nil, err
	}
	var counted []*filter.Filter
	for _, m := range r.aggregated {
		counted = append(counted, r.compiled.MeasureWhere[m.Name])
	}
	source := &Source{Object: r.object.Name, Where: filter.And(r.compiled.Where, q.Where)}
	if len(counted) > 0 {
		source.Where = filter.And(source.Where, filter.Or(counted...))
	}
	group := []Row{{}}
	for _, column := range r.dimensions {
		where, err := r.inGroup(column, keys[column.Name])
		if err != nil {
			return nil, err
		}
		source.Where, group[0].Keys = filter.And(source.Where, where), append(group[0].Keys, keys[column.Name])
	}
	if err := r.label(group); err != nil {
		return nil, err
	}
	for i, column := range r.dimensions {
		source.Group = append(source.Group, column.Label+": "+group[0].Labels[i])
	}
	return source, nil
}

// inGroup selects the records that have a key in a dimension.
func (r *run) inGroup(column Column, key any) (where *filter.Filter, err error) {
	switch name := column.Field.Name; {
	case !Selectable(key):
		return nil, errNoGroup
	case key == nil: // which includes the records whose path ends early
		return filter.Not(r.along(column.path, filter.Not(filter.Empty(name)))), nil
	case column.Granularity == "":
		return r.along(column.path, filter.In(name, key)), nil
	}
	first, last, ok := daysOf(value.Text(key), column.Granularity)
	if !ok {
		return nil, errNoGroup
	}
	where, err = filter.Condition(column.Field, "$between", []any{first, last})
	return r.along(column.path, where), err
}

// along turns a test of the field at the end of a path into one of the dataset's records.
func (r *run) along(path string, test *filter.Filter) *filter.Filter {
	for names := strings.Split(path, "."); len(names) > 1; {
		names = names[:len(names)-1]
		lookup := r.field(strings.Join(names, "."))
		test = filter.Related(lookup.Name, lookup.Target(), test)
	}
	return test
}

// daysOf returns the first and the last day of a date bucket.
func daysOf(bucket string, granularity metadata.Granularity) (first, last string, ok bool) {
	var year int
	if _, err := fmt.Sscanf(bucket, "%4d", &year); err != nil {
		return "", "", false
	}
	// A year's first and last weeks reach into its neighbours.
	start := time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC)
	for day, end := start.AddDate(0, 0, -7), start.AddDate(1, 0, 7); day.Before(end); day = day.AddDate(0, 0, 1) {
		if (period{day, day.AddDate(0, 0, 1)}).buckets(granularity)[0] == bucket {
			if last = day.Format(metadata.DateLayout); first == "" {
				first = last
			}
		}
	}
	return first, last, first != ""
}
