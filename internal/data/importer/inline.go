package importer

import (
	"context"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// Resolve reads the texts in rows that came as JSON as it reads cells: options by
// their labels, references by their titles, and dates and numbers as people write them.
func (s *Service) Resolve(ctx context.Context, p *auth.Principal, object string, options Options, rows []Row) (ordered []Row, err error) {
	refs := newReferences()
	err = s.records.Read(ctx, p, false, func(session *records.Session) error {
		d, err := newDestination(session, object)
		if err != nil {
			return err
		}
		conventions, err := options.conventions(session.Now.Location())
		if err != nil {
			return err
		}
		for i := range rows {
			for _, f := range d.fields {
				if given := rows[i].Values[f.Name]; given != nil {
					rows[i].parseGiven(f, given, conventions)
					refs.want(f, rows[i].Values[f.Name])
				}
			}
		}
		return refs.findStored(session)
	})
	if err != nil {
		return nil, err
	}
	if own := refs.missingIn(object); own != nil {
		for _, row := range rows {
			own.offer(row.Number, func(f *metadata.Field) string { return value.Text(row.Values[f.Name]) })
		}
	}
	order := newParentsFirst(func(row Row) error { ordered = append(ordered, row); return nil })
	for _, row := range rows {
		parents := refs.resolve(&row)
		if err := order.add(row, parents); err != nil {
			return nil, err
		}
	}
	err = order.finish()
	return ordered, err
}

func (r *Row) parseGiven(f *metadata.Field, given any, c notation.Conventions) {
	kind := f.Kind().Traits()
	text, isText := given.(string)
	list, isList := given.([]any)
	var err error
	switch {
	case kind.Structured || kind.FreeText:
	case isText:
		r.Values[f.Name], err = f.Parse(text, c)
	case isList && f.IsList() && len(list) > 0:
		texts := make([]string, len(list))
		for i, element := range list {
			texts[i] = value.Text(element)
		}
		r.Values[f.Name], err = f.ParseEach(texts, c)
	}
	if err != nil {
		r.refuse(f, problem.WordsOf(err))
	}
}
