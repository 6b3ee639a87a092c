package records

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

const defaultLimit = 50

// ObjectRef names the object of a call.
type ObjectRef struct {
	ObjectName string `json:"objectName" jsonschema:"required"`
	// Large lets the answer be larger than an MCP client accepts.
	Large bool `json:"-"`
}

// Selection is the arguments that queries and aggregates share.
type Selection struct {
	Where    shape.Object `json:"where,omitzero" jsonschema_description:"Such as {\"vendor.name\":\"Acme\",\"due\":{\"$lt\":\"{today}\"}}. Operators: $ne $gt $gte $lt $lte $in $nin $between $contains $icontains $startsWith $null; $and $or $not."`
	Limit    int          `json:"limit,omitzero" jsonschema:"minimum=1,maximum=1000" jsonschema_description:"50 by default."`
	Offset   int          `json:"offset,omitzero" jsonschema:"minimum=0,maximum=500000000"`
	Timezone string       `json:"timezone,omitzero" jsonschema_description:"IANA name for the days of filters and buckets; the deployment's by default."`
}

// QueryInput is the arguments of query_records.
type QueryInput struct {
	ObjectRef
	Selection
	Fields  []string `json:"fields,omitzero" jsonschema_description:"Only these come back; name id if you need it."`
	OrderBy []Order  `json:"orderBy,omitzero" jsonschema:"maxItems=20"`
}

// GetInput is the arguments of get_record.
type GetInput struct {
	ObjectRef
	RecordID string   `json:"recordId" jsonschema:"required"`
	Fields   []string `json:"fields,omitzero"`
	Offset   *int     `json:"offset,omitzero" jsonschema:"minimum=0" jsonschema_description:"With one field that is too long for an answer: read its text in parts, from 0."`
}

// AggregateInput is the arguments of aggregate_records.
type AggregateInput struct {
	ObjectRef
	Aggregations []Aggregation `json:"aggregations" jsonschema:"required,minItems=1,maxItems=50"`
	GroupBy      []Group       `json:"groupBy,omitzero" jsonschema:"maxItems=10"`
	Selection
}

// openForAPI opens an object, and refuses if its definition turns off any of the methods for the data API.
func (s *Session) openForAPI(object string, methods ...metadata.APIMethod) (*handle, error) {
	h, err := s.open(object)
	if err != nil || !h.granted.Any() { // a caller without rights must not learn the object's API settings
		return h, err
	}
	return h, h.offer(methods...)
}

// offer makes h the handle of a call of the data API, or refuses if the object does not allow all the methods.
func (h *handle) offer(methods ...metadata.APIMethod) error {
	h.forAPI = true
	for _, method := range methods {
		if !h.def.Enable.Allows(method) {
			return problem.Reword(problem.Refuse(problem.Forbidden, "", "the data API does not offer %s on %s; its enable.apiEnabled or enable.apiMethods must allow it", method, h.name),
				"this is switched off for these records; ask an admin")
		}
	}
	return nil
}

// read runs fn on an object that p may read, and returns its answer.
func (s *Service) read(ctx context.Context, p *auth.Principal, ref ObjectRef, method metadata.APIMethod, fn func(*handle, *answer) error) (jsontext.Value, error) {
	var a *answer
	err := s.Read(ctx, p, false, func(session *Session) error {
		h, err := session.openForAPI(ref.ObjectName, method)
		if err != nil {
			return err
		}
		if !h.granted.Read {
			return h.forbidden("read", "allowRead")
		}
		a = newAnswer(ref)
		err = fn(h, a)
		return cmp.Or(err, h.failure)
	})
	if err != nil {
		return nil, err
	}
	return a.json, nil
}

// parseSelection reads a call's filter, and makes its time zone the viewer's.
func (h *handle) parseSelection(in Selection) (*filter.Filter, problem.List) {
	where, problems := h.parseWhere(in.Where)
	if in.Timezone != "" {
		var ok bool
		if h.session.Viewer, ok = value.Zone(in.Timezone); !ok {
			problems.Add(problem.Invalid, "timezone", `%s is not a time zone; give an IANA name such as "Europe/Berlin"`, problem.Quote(in.Timezone))
		}
	}
	return where, problems
}

func (h *handle) parseWhere(where shape.Object) (*filter.Filter, problem.List) {
	if len(where) == 0 {
		return nil, nil
	}
	options, targets := h.session.Rights().FilterOptions(), &pathTargets{from: h}
	options.Objects = targets
	parsed, problems := filter.ParseWhere(jsontext.Value(where), h.def, "where", options)
	if refusal, ok := errors.AsType[*problem.Refusal](targets.refusal); ok {
		return nil, refusal.Problems.Under("where")
	}
	for i, p := range problems {
		name := string(p.Path[strings.LastIndexByte(string(p.Path), '.')+1:])
		if h.isOnlyDrafted(name) {
			problems[i].Message = h.noField(name)
		}
	}
	return parsed, problems
}

// selected returns the named fields, or with no names all that the actor may see.
func (h *handle) selected(names []string, problems *problem.List) []*field {
	if len(names) == 0 {
		return h.shown
	}
	var fields []*field
	for i := 0; i < len(names) && len(*problems) < maxListedProblems; i++ {
		if f := h.findShown(names[i], problem.Path("fields").Index(i), problems); f != nil && !slices.ContainsFunc(fields, func(other *field) bool { return other.Name == f.Name }) {
			fields = append(fields, f)
		}
	}
	return fields
}

// Query answers {object, records, total, hasMore}, and nextOffset if there are more.
func (s *Service) Query(ctx context.Context, p *auth.Principal, in QueryInput) (jsontext.Value, error) {
	return s.read(ctx, p, in.ObjectRef, "list", func(h *handle, a *answer) error {
		where, problems := h.parseSelection(in.Selection)
		fields := h.selected(in.Fields, &problems)
		rows, total, err := h.find(Query{Where: where, OrderBy: in.OrderBy, Limit: cmp.Or(in.Limit, defaultLimit), Offset: in.Offset, CountTo: CountAll}, problems)
		if err != nil {
			return err
		}
		a.reserve(fields, rows...)
		a.add(`{"object":"`, h.name, `","records":[`)
		record := Record{decoder: &h.decoder}
		shown := a.list(len(rows), func(i int) {
			record.moveTo(rows[i])
			if i == 0 {
				a.record(&record, fields)
			} else {
				a.json = record.appendJSON(a.json, fields)
				a.warnOfEmptiedFormulas(&record)
			}
		})
		next := in.Offset + shown
		a.add(`],"total":`, strconv.Itoa(total), `,"hasMore":`, strconv.FormatBool(next < total))
		if next < total {
			a.add(`,"nextOffset":`, strconv.Itoa(next))
		}
		if shown < len(rows) {
			a.warn("only %d of the %d records fit in one answer; ask again with offset %d for the rest, or name fewer fields", shown, len(rows), next)
		}
		a.end("warnings")
		return nil
	})
}

// Get answers with the record itself.
func (s *Service) Get(ctx context.Context, p *auth.Principal, in GetInput) (jsontext.Value, error) {
	return s.read(ctx, p, in.ObjectRef, "get", func(h *handle, a *answer) error {
		var problems problem.List
		fields := h.selected(in.Fields, &problems)
		if in.Offset != nil && len(in.Fields) != 1 {
			problems.Add(problem.Invalid, "offset", "an offset is into the text of one field; name exactly one in fields")
		}
		if err := cmp.Or(h.failure, problems.Err()); err != nil {
			return err
		}
		row, err := h.mustGet(in.RecordID)
		if err != nil {
			return err
		}
		if in.Offset != nil {
			return a.part(h.record(row), fields[0], *in.Offset)
		}
		a.reserve(fields, row)
		a.record(h.record(row), fields)
		a.json = a.json[:len(a.json)-1]
		if h.byName["warnings"] != nil {
			a.end("$warnings")
		} else {
			a.end("warnings")
		}
		return nil
	})
}

func (in AggregateInput) check() (problems problem.List) {
	var names []string
	claim := func(at problem.Path, name string) {
		if slices.Contains(names, name) {
			problems.Add(problem.Invalid, at, "two columns are called %s; give this one another alias", problem.Quote(name))
		}
		names = append(names, name)
	}
	for i, group := range in.GroupBy {
		claim(problem.Path("groupBy").Index(i), cmp.Or(group.Alias, group.Field))
	}
	for i, aggregation := range in.Aggregations {
		claim(problem.Path("aggregations").Index(i).Key("alias"), aggregation.column())
	}
	return problems
}

// Aggregate answers {rows, totalGroups}, and truncated and nextOffset if there are more.
func (s *Service) Aggregate(ctx context.Context, p *auth.Principal, in AggregateInput) (jsontext.Value, error) {
	return s.read(ctx, p, in.ObjectRef, "list", func(h *handle, a *answer) error {
		problems := in.check()
		where, whereProblems := h.parseSelection(in.Selection)
		columns, groups, err := h.aggregate(Aggregate{Where: where, GroupBy: in.GroupBy, Aggregations: in.Aggregations}, append(problems, whereProblems...))
		if err != nil {
			return err
		}
		rows := groups[min(in.Offset, len(groups)):]
		a.add(`{"rows":[`)
		shown := a.list(min(len(rows), cmp.Or(in.Limit, defaultLimit)), func(i int) { a.group(columns, rows[i]) })
		if len(a.json) > a.budget {
			return problem.Refuse(problem.TooLarge, "", "one group's values pass the limit of %d KB for an answer; use fields with shorter values", a.budget>>10)
		}
		a.add(`],"totalGroups":`, strconv.Itoa(len(groups)))
		if next := in.Offset + shown; next < len(groups) {
			a.add(`,"truncated":true,"nextOffset":`, strconv.Itoa(next))
			a.warn("these are %d of the %d groups; ask again with offset %d for more, or narrow the filter", shown, len(groups), next)
		}
		a.end("warnings")
		return nil
	})
}
