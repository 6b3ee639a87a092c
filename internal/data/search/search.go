// Package search finds records by the words of their text, best first.
//
// An index proposes records, and each is then read under the caller's rights and scored as it is now. So the
// index may hold too much, but never too little: what it lacks yet is scanned. docs/search.md has the design.
package search

import (
	"cmp"
	"context"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

const defaultLimit = 10

// Input is what to search for.
type Input struct {
	Query      string `json:"query" jsonschema:"required,minLength=1,maxLength=1000" jsonschema_description:"Keywords in the records' language, a \"phrase\" or a prefix*."`
	ObjectName string `json:"objectName,omitzero" jsonschema_description:"Omitted means every object that you may read."`
	Limit      int    `json:"limit,omitzero" jsonschema:"minimum=1,maximum=50" jsonschema_description:"10 if omitted."`
}

// Answer is the results, best first.
type Answer struct {
	Results  []Result `json:"results"`
	Warnings []string `json:"warnings,omitzero"`
}

// Result is the best passage of one record.
type Result struct {
	Object  string `json:"object"`
	ID      string `json:"id"`
	Title   string `json:"title,omitzero"`
	Field   string `json:"field"`
	Passage string `json:"passage"`
}

type withinKey struct{}

// Within returns a context in which a search that names no object covers only these, if there are any.
func Within(ctx context.Context, objects []string) context.Context {
	return context.WithValue(ctx, withinKey{}, objects)
}

// Search ranks the records that p may read by how well the text that p may read matches the query.
func (s *Service) Search(ctx context.Context, p *auth.Principal, in Input) (answer *Answer, err error) {
	err = s.data.Read(ctx, p, false, func(session *records.Session) error {
		answer, err = s.SearchIn(ctx, session, in)
		return err
	})
	return answer, err
}

// SearchIn is Search in a caller's session.
func (s *Service) SearchIn(ctx context.Context, session *records.Session, in Input) (*Answer, error) {
	sources, err := sourcesFor(ctx, session, in.ObjectName)
	if err != nil {
		return nil, err
	}
	q := parseQuery(in.Query)
	if len(q.terms) == 0 {
		return nil, problem.Refuse(problem.Invalid, "query", "the query has no words; give some to look for")
	}
	answer := &Answer{}
	if q.cut {
		answer.Warnings = []string{"query: only its first 16 keywords were used; give fewer"}
	}
	r := &ranking{query: q, limit: cmp.Or(in.Limit, defaultLimit)}
	if err := s.rank(ctx, session, r, sources); err != nil {
		return nil, err
	}
	for _, m := range r.best {
		answer.Results = append(answer.Results, r.result(m))
	}
	answer.fit()
	return answer, nil
}

// Titles returns the readable records whose title has a word that begins with each word of the text, best first.
// They are valid until the session's transaction ends.
func (s *Service) Titles(ctx context.Context, session *records.Session, object, text string, limit int) ([]*records.Record, error) {
	if err := session.RequireRead(object); err != nil {
		return nil, err
	}
	from := newSource(session, object, func(f *metadata.Field) bool { return f == session.Catalog.Object(object).Def.TitleField() })
	r := &ranking{query: beginnings(text), limit: limit}
	if from == nil || len(r.terms) == 0 {
		return nil, nil
	}
	err := s.rank(ctx, session, r, []*source{from})
	var found []*records.Record
	for _, m := range r.best {
		found = append(found, m.record)
	}
	return found, err
}

// rank learns from every source how rare the words are, and then scores their records.
func (s *Service) rank(ctx context.Context, session *records.Session, r *ranking, sources []*source) error {
	for _, from := range sources {
		if err := cmp.Or(from.open(session, r), ctx.Err()); err != nil {
			return err
		}
		if len(from.queued) >= shortQueue {
			s.schedule(from.id, soon)
		}
	}
	r.weigh()
	for _, from := range sources {
		if err := from.rank(ctx, session, r); err != nil {
			return err
		}
	}
	return nil
}

// fit drops the last results if escaping would make the answer too large.
func (a *Answer) fit() {
	size := 0
	for i, result := range a.Results {
		const keysAndID = 128
		if size += len(value.AppendJSON(nil, []any{result.Object, result.Title, result.Field, result.Passage})) + keysAndID; size > shape.MaxAnswerBytes {
			a.Results, a.Warnings = a.Results[:i], append(a.Warnings, "the last results are left out to keep the answer small; narrow the query to see them")
			return
		}
	}
}

func sourcesFor(ctx context.Context, s *records.Session, only string) ([]*source, error) {
	names, _ := ctx.Value(withinKey{}).([]string)
	if only != "" {
		if err := s.RequireRead(only); err != nil {
			return nil, err
		}
		names = []string{only}
	} else if len(names) == 0 {
		names = slices.Collect(s.Catalog.Names(metadata.TypeObject))
	}
	var sources []*source
	for _, name := range names {
		if from := newSource(s, name, func(f *metadata.Field) bool { return slices.Contains(Searchable(s.Catalog.Object(name)), f) }); from != nil {
			sources = append(sources, from)
		}
	}
	if only != "" && sources == nil {
		return nil, problem.Refuse(problem.Invalid, "objectName", "%s has no text that you may search; use query_records, or search another object", only)
	}
	return sources, nil
}
