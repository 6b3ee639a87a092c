package records

import (
	"cmp"
	"maps"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Aggregate asks for figures over groups of records. A field may be a path through lookups.
type Aggregate struct {
	Object       string
	Where        *filter.Filter
	GroupBy      []Group
	Aggregations []Aggregation
}

// Group is a field to group by. In JSON it may be the field's name alone.
type Group struct {
	Field           string `json:"field" jsonschema:"required"`
	DateGranularity string `json:"dateGranularity,omitzero" jsonschema:"enum=day,enum=week,enum=month,enum=quarter,enum=year"`
	Alias           string `json:"alias,omitzero" jsonschema:"maxLength=100"`
}

type spelledOutGroup Group

// JSONSchema allows both spellings.
func (Group) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, shape.Inline[spelledOutGroup]()}}
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (g *Group) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == '"' {
		return json.UnmarshalDecode(dec, &g.Field)
	}
	return json.UnmarshalDecode(dec, (*spelledOutGroup)(g))
}

// Aggregation is one figure for each group.
type Aggregation struct {
	Function string `json:"function" jsonschema:"required,enum=count,enum=sum,enum=avg,enum=min,enum=max,enum=count_distinct"`
	Field    string `json:"field,omitzero" jsonschema_description:"Leave out to count records."`
	Alias    string `json:"alias,omitzero" jsonschema:"maxLength=100"`
	// Filter narrows this aggregation alone.
	Filter *filter.Filter `json:"-"`
}

// column names the figure: by its alias, or else as in count and sum_amount.
func (a Aggregation) column() string {
	if a.Field == "" || a.Field == "*" {
		return cmp.Or(a.Alias, a.Function)
	}
	return cmp.Or(a.Alias, a.Function+"_"+a.Field)
}

// Groups has a row for each group, in the order of the groups' values. A row has
// those values and then the aggregations, as Columns names them.
type Groups struct {
	Columns []string
	Rows    [][]any
}

// Aggregate computes figures over the records that the actor may read.
func (s *Session) Aggregate(q Aggregate) (*Groups, error) {
	h, err := s.openToRead(q.Object)
	if err != nil {
		return nil, err
	}
	columns, rows, err := h.aggregate(q, nil)
	if err != nil {
		return nil, err
	}
	groups := &Groups{Columns: columns, Rows: make([][]any, len(rows))}
	for i, row := range rows {
		groups.Rows[i] = make([]any, len(row))
		for j, v := range row {
			groups.Rows[i][j] = v.Decode()
		}
	}
	return groups, nil
}

var functions = map[string]query.Function{
	"count": query.Count, "count_distinct": query.CountDistinct, "sum": query.Sum, "avg": query.Avg, "min": query.Min, "max": query.Max,
}

// aggregate runs q. If q is invalid or problems is not empty, it returns all the problems instead.
func (h *handle) aggregate(q Aggregate, problems problem.List) (columns []string, rows [][]codec.Value, err error) {
	groupings := make([]query.Grouping, len(q.GroupBy))
	for i, group := range q.GroupBy {
		groupings[i] = h.groupingOf(group, h.session.ViewerNow().Location(), problem.Path("groupBy").Index(i), &problems)
		columns = append(columns, cmp.Or(group.Alias, group.Field))
	}
	measures := make([]query.Measure, len(q.Aggregations))
	for i, aggregation := range q.Aggregations {
		measures[i] = h.measureOf(aggregation, problem.Path("aggregations").Index(i), &problems)
		if measures[i].Where, err = h.lowerRequested(aggregation.Filter); err != nil {
			return nil, nil, err
		}
		columns = append(columns, aggregation.column())
	}
	if err := cmp.Or(h.failure, problems.Err()); err != nil {
		return nil, nil, err
	}
	where, err := h.selecting(q.Where)
	if err != nil {
		return nil, nil, err
	}
	source, err := h.source()
	if err != nil {
		return nil, nil, err
	}
	rows, err = h.table.Aggregate(source, where, groupings, measures)
	return columns, rows, cmp.Or(err, h.failure)
}

func (h *handle) groupingOf(group Group, zone *time.Location, at problem.Path, problems *problem.List) query.Grouping {
	f := h.findJoined(group.Field, at, problems)
	switch bucket := query.DateBucket(group.DateGranularity, zone); {
	case f.field == nil:
	case group.DateGranularity == "":
		return query.Grouping{Column: f.own, Bucket: f.then, Words: f.hasWords(), Order: h.orderOf(f.field)}
	case bucket == nil:
		problems.Add(problem.Invalid, at.Key("dateGranularity"), "%s is not a granularity; use day, week, month, quarter or year", problem.Quote(group.DateGranularity))
	case !f.kind.IsDated() && f.kind != metadata.KindAny:
		problems.Add(problem.Invalid, at.Key("dateGranularity"), "%s is a %s field, not a date; leave dateGranularity out", f.Name, f.Type)
	default:
		f = f.followedBy(bucket)
	}
	return query.Grouping{Column: f.own, Bucket: f.then}
}

func (h *handle) measureOf(a Aggregation, at problem.Path, problems *problem.List) query.Measure {
	function, known := functions[a.Function]
	switch {
	case !known:
		problems.Add(problem.Invalid, at.Key("function"), "%s is not a function; %s", problem.Quote(a.Function), problem.Suggest(a.Function, maps.Keys(functions)))
		return query.Measure{}
	case function == query.Count && (a.Field == "" || a.Field == "*" || a.Field == metadata.ID):
		return query.Measure{Function: query.CountRows}
	case a.Field == "":
		problems.Add(problem.Invalid, at.Key("field"), "%s needs a field; name one", a.Function)
		return query.Measure{}
	}
	f, adds := h.findJoined(a.Field, at.Key("field"), problems), function == query.Sum || function == query.Avg
	switch {
	case f.field == nil:
		return query.Measure{}
	case adds && f.kind.Base() == metadata.KindBool:
		f = f.followedBy(oneIfTrue)
	case adds && f.kind.Base() != metadata.KindNumber && f.kind != metadata.KindAny:
		problems.Add(problem.Invalid, at.Key("field"), "%s is a %s field, and %s needs numbers; use a number field, or count", f.Name, f.Type, a.Function)
	case (function == query.Min || function == query.Max) && !f.isSingle():
		problems.Add(problem.Invalid, at.Key("field"), "the values of the %s field %s have no order; use another field, or count", f.Type, f.Name)
	case function == query.Min || function == query.Max:
		return query.Measure{Function: function, Column: f.column(), Order: h.orderOf(f.field)}
	}
	return query.Measure{Function: function, Column: f.column()}
}

var encodedTrue, zero, one = codec.Encode(true), codec.Int(0), codec.Int(1)

// oneIfTrue makes the sum of a boolean a count, and its average a rate.
func oneIfTrue(v codec.Value) codec.Value {
	if codec.Equal(v, encodedTrue) {
		return one
	}
	return zero
}
