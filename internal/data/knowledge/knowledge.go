// Package knowledge finds passages in the text of records. It scans, with no
// index, and keeps only the best results in memory.
package knowledge

import (
	"cmp"
	"context"
	"html"
	"regexp"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

const (
	defaultLimit = 10
	// sampleSize is how many records of each object show how common a word is.
	sampleSize = 1000
)

// Input is what to search for.
type Input struct {
	Query      string `json:"query" jsonschema:"required,minLength=1,maxLength=1000" jsonschema_description:"Keywords, in the records' language."`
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

	score float64
}

// source is an object with the fields that the caller may search.
type source struct {
	object string
	title  *metadata.Field
	fields []*metadata.Field
}

// Search ranks the records that p may read by how well the text that p may read matches the query.
func Search(ctx context.Context, data *records.Service, p *auth.Principal, in Input) (*Answer, error) {
	answer := &Answer{}
	err := data.Read(ctx, p, false, func(s *records.Session) error {
		sources, err := sourcesFor(s, in.ObjectName)
		if err != nil {
			return err
		}
		terms, more := termsOf(in.Query)
		if len(terms) == 0 {
			return problem.Refuse(problem.Invalid, "query", "the query has no words; give some to look for")
		}
		if more {
			answer.Warnings = []string{"query: only its first 16 keywords were used; give fewer"}
		}
		r := &ranking{terms: terms, limit: cmp.Or(in.Limit, defaultLimit)}
		for _, pass := range []func(*source, *records.Record, int) bool{r.sample, r.rank} {
			for _, from := range sources {
				seen := 0
				err := s.Scan(from.object, nil, func(record *records.Record) bool {
					seen++
					return pass(from, record, seen) && (seen%256 != 0 || ctx.Err() == nil)
				})
				if err = cmp.Or(err, ctx.Err()); err != nil {
					return err
				}
			}
			r.weigh()
		}
		answer.Results = r.best
		return nil
	})
	if err != nil {
		return nil, err
	}
	answer.fit()
	return answer, nil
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

func sourcesFor(s *records.Session, only string) ([]*source, error) {
	names := slices.Collect(s.Live.Names(metadata.TypeObject))
	if only != "" {
		if err := s.RequireRead(only); err != nil {
			return nil, err
		}
		names = []string{only}
	}
	var sources []*source
	for _, name := range names {
		object, granted := s.Live.Object(name), s.Rights().Object(name)
		if object == nil || !granted.Read {
			continue
		}
		fields := slices.DeleteFunc(slices.Clone(Searchable(object)), func(f *metadata.Field) bool { return !granted.Field(f.Name).Plain() })
		if len(fields) > 0 {
			sources = append(sources, &source{name, object.Def.TitleField(), fields})
		}
	}
	if only != "" && sources == nil {
		return nil, problem.Refuse(problem.Invalid, "objectName", "%s has no text that you may search; use query_records, or search another object", only)
	}
	return sources, nil
}

// opaque are the text fields that hold no words.
var opaque = []metadata.FieldType{"color", "signature", metadata.FieldFormula}

// Searchable lists an object's searchableFields, or else its text fields less those that say searchable: false.
func Searchable(object *catalog.Object) []*metadata.Field {
	type key struct{}
	return catalog.Memo(object.Entry, key{}, func() (fields []*metadata.Field) {
		def := object.Def
		if !def.Enable.Searchable.On() || !def.Enable.Allows("list") {
			return nil
		}
		optedOut := map[string]bool{}
		gjson.GetBytes(object.Entry.Raw, "fields").ForEach(func(name, field gjson.Result) bool {
			optedOut[name.Str] = field.Get("searchable").Type == gjson.False
			return true
		})
		for field := range def.AllFields() {
			wanted := slices.Contains(def.SearchableFields, field.Name)
			if len(def.SearchableFields) == 0 {
				isText := field.Kind() == metadata.KindText && !field.IsSystem() && !slices.Contains(opaque, field.Type)
				wanted = field.Searchable || isText && !optedOut[field.Name]
			}
			if wanted && !field.IsMasked() {
				fields = append(fields, field)
			}
		}
		return fields
	})
}

var markup = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`</?[a-zA-Z][a-zA-Z0-9:-]*(\s[^<>]*)?/?>`) })

// wordsOf returns a field's value as words, in buffer if that is large enough.
func wordsOf(record *records.Record, field *metadata.Field, buffer []byte) []byte {
	text := record.AppendText(buffer[:0], field.Name)
	if field.Type == "html" || field.Type == "richtext" {
		return append(text[:0], html.UnescapeString(markup().ReplaceAllString(string(text), " "))...)
	}
	return text
}
