package analytics

import (
	"slices"
	"strconv"
	"time"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

const (
	// maxBuckets is the longest time axis that is filled in.
	maxBuckets = 400
	// maxYears bounds the work of listing a period's buckets.
	maxYears = 100
)

// period is the time from start up to but not including end, as the viewer's clock shows it.
type period struct{ start, end time.Time }

func (p period) String() string {
	return p.start.Format(metadata.DateLayout) + " to " + p.end.Add(-time.Millisecond).Format(metadata.DateLayout)
}

// where matches the records whose date field lies in the period.
func (p period) where(field *metadata.Field, zone *time.Location) (*filter.Filter, error) {
	start, _ := value.InstantOf(p.start, zone)
	end, _ := value.InstantOf(p.end, zone)
	return filter.Condition(field, "$between", []any{
		start.Format(metadata.DateTimeLayout), end.Add(-time.Millisecond).Format(metadata.DateTimeLayout),
	})
}

// earlier is the period to compare with. Whole months are compared with as many
// whole months, whatever their lengths.
func (p period) earlier(kind string) period {
	isMonthStart := func(t time.Time) bool { return t.Day() == 1 && t.Equal(t.Truncate(24*time.Hour)) }
	switch {
	case kind == "previousYear":
		return period{expr.AddMonths(p.start, -12), expr.AddMonths(p.end, -12)}
	case isMonthStart(p.start) && isMonthStart(p.end):
		months := 12*(p.end.Year()-p.start.Year()) + int(p.end.Month()-p.start.Month())
		return period{p.start.AddDate(0, -months, 0), p.start}
	}
	return period{time.UnixMilli(2*p.start.UnixMilli() - p.end.UnixMilli()).UTC(), p.start}
}

// buckets lists the date buckets that the period touches, in order.
func (p period) buckets(granularity metadata.Granularity) []string {
	if p.end.Year()-p.start.Year() > maxYears {
		return nil
	}
	bucket := query.DateBucket(string(granularity), time.UTC)
	var labels []string
	for day := p.start.Truncate(24 * time.Hour); day.Before(p.end); day = day.AddDate(0, 0, 1) {
		if label := value.Text(bucket(codec.Instant(day)).Decode()); len(labels) == 0 || labels[len(labels)-1] != label {
			labels = append(labels, label)
		}
	}
	return labels
}

// fillGaps adds the empty buckets of a plain time series, which a chart would otherwise skip.
func (r *run) fillGaps(rows []Row) []Row {
	if len(r.dimensions) != 1 || r.dimensions[0].Granularity == "" || r.Limit > 0 || len(r.Order) > 0 {
		return rows
	}
	var present []string
	for _, row := range rows {
		if label, ok := row.Keys[0].(string); ok {
			present = append(present, label)
		}
	}
	if slices.Sort(present); len(present) < 2 {
		return rows
	}
	first, last := present[0], present[len(present)-1]
	january := func(label string, later int) time.Time {
		year, _ := strconv.Atoi(label[:4]) // every bucket's label begins with its year
		return time.Date(year+later, time.January, 1, 0, 0, 0, 0, time.UTC)
	}
	all := period{january(first, 0), january(last, 1)}.buckets(r.dimensions[0].Granularity)
	if all = slices.DeleteFunc(all, func(label string) bool { return label < first || label > last }); len(all) > maxBuckets {
		return rows
	}
	for _, label := range all {
		if _, found := slices.BinarySearch(present, label); !found {
			rows = append(rows, Row{Keys: []any{label}, Values: r.nothing()})
		}
	}
	return rows
}

// clockAt returns what a zone's clocks show at an instant. On a day whose clocks skip midnight, the first instant still
// counts as midnight.
func clockAt(instant time.Time, zone *time.Location) time.Time {
	if day := value.DayOf(instant.In(zone)); instant.Equal(value.StartOf(day, zone)) {
		return day
	}
	return value.ClockOf(instant.In(zone))
}

// periodOf finds the period to which a bound filter limits a date field, and the
// rest of the filter. A period with no end runs through today.
func (r *run) periodOf(where *filter.Filter, field string) (p period, rest *filter.Filter, ok bool) {
	now := r.session.ViewerNow()
	for _, test := range where.Conjuncts() {
		from, isDated := metadata.ParseDay(test.Value)
		after := from.AddDate(0, 0, 1)
		if instant, ok := metadata.ParseInstant(test.Value); ok {
			from, after, isDated = clockAt(instant, now.Location()), clockAt(instant.Add(time.Millisecond), now.Location()), true
		}
		if test.Op == filter.OpGreater || test.Op == filter.OpAtMost {
			from = after
		}
		switch isBound := isDated && test.Field == field; {
		case isBound && (test.Op == filter.OpAtLeast || test.Op == filter.OpGreater):
			if from.After(p.start) {
				p.start = from
			}
		case isBound && (test.Op == filter.OpAtMost || test.Op == filter.OpLess):
			if p.end.IsZero() || from.Before(p.end) {
				p.end = from
			}
		default:
			rest = filter.And(rest, test)
		}
	}
	if p.end.IsZero() {
		p.end = value.DayOf(now).AddDate(0, 0, 1)
	}
	return p, rest, !p.start.IsZero() && p.start.Before(p.end)
}

// comparableFields lists the date fields whose period could be shifted, the likeliest first.
func (r *run) comparableFields(where *filter.Filter) []*metadata.Field {
	var names []string
	if dimension := r.dataset.Dimension(r.CompareTo.Dimension); dimension != nil {
		names = append(names, dimension.Field)
	} else {
		for _, column := range r.dimensions {
			names = append(names, column.path)
		}
		names = slices.AppendSeq(names, where.Fields())
	}
	var fields []*metadata.Field
	for _, name := range names {
		if field := r.object.Field(name); field != nil && isDated(field) {
			fields = append(fields, field)
		}
	}
	return fields
}

// compare adds the figures of the earlier period. If the filters set no period, there is none.
func (r *run) compare(t *Table, where *filter.Filter) error {
	for _, field := range r.comparableFields(where) {
		current, rest, ok := r.periodOf(where, field.Name)
		if !ok {
			continue
		}
		earlier := current.earlier(r.CompareTo.Kind)
		inEarlier, err := earlier.where(field, r.session.ViewerNow().Location())
		if err != nil { // it begins before the first year
			continue
		}
		rows, total, err := r.figures(filter.And(rest, inEarlier))
		if err != nil {
			return err
		}
		for i, column := range r.dimensions {
			if column.path == field.Name {
				rows = moveBuckets(rows, i, earlier.buckets(column.Granularity), current.buckets(column.Granularity))
			}
		}
		t.ComparedWith, t.Total.Previous, t.Rows = earlier.String(), total.Values, r.merge(t.Rows, rows)
		break
	}
	return nil
}

// moveBuckets renames the nth bucket of one period to the nth of another, and drops rows that have no such place.
func moveBuckets(rows []Row, dimension int, from, to []string) (moved []Row) {
	for _, row := range rows {
		if at, ok := slices.BinarySearch(from, value.Text(row.Keys[dimension])); ok && at < len(to) {
			row.Keys[dimension] = to[at]
			moved = append(moved, row)
		}
	}
	return moved
}

// merge sets each group's earlier figures, keeping the groups that occur in one period alone.
func (r *run) merge(current, earlier []Row) []Row {
	index := make(map[string]int, len(current))
	for i := range current {
		index[value.Text(current[i].Keys)], current[i].Previous = i, r.nothing()
	}
	for _, row := range earlier {
		if i, ok := index[value.Text(row.Keys)]; ok {
			current[i].Previous = row.Values
		} else {
			current = append(current, Row{Keys: row.Keys, Values: r.nothing(), Previous: row.Values})
		}
	}
	return current
}
