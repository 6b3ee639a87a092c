package app

import (
	"fmt"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// lookupBuilder finds the records that a lookup offers.
type lookupBuilder struct{ *pageRequest }

func (v *pageRequest) lookups() lookupBuilder { return lookupBuilder{v} }

// offerRecords lists the chosen records of a lookup, then the first that match the search.
func (v lookupBuilder) offerRecords(in *input, f *metadata.Field, offered *filter.Filter) error {
	if v.targetOf(f) == nil {
		return nil
	}
	found, err := v.search(f, in.Texts, offered)
	if err != nil {
		return err
	}
	in.Texts = found.held
	var ids []any
	for _, id := range in.Texts {
		if id != "" {
			ids = append(ids, id)
		}
	}
	choices, _, err := v.findRecords(f, filter.In(metadata.ID, ids...), "", len(ids))
	if err != nil {
		return err
	}
	in.Searches = found.more || v.Form.Has(findPrefix+v.nameOf(f))
	in.Narrowed = in.Searches || len(f.DependsOn) > 0
	if in.Found = found.inWords(); !found.decided {
		in.Search = found.text
	}
	in.offer(f, append(choices, slices.DeleteFunc(found.matches, func(c choice) bool { return slices.Contains(choices, c) })...))
	return nil
}

// lookupQuery is what a lookup's search box asks for.
type lookupQuery struct {
	lookup  *metadata.Field
	offered *filter.Filter
	text    string
}

// lookupSearch is what a lookup's search box finds.
type lookupSearch struct {
	text    string
	matches []choice
	more    bool
	// held are the chosen ids. decided is false if there is search text and it matches none of them.
	held    []string
	decided bool
}

func (v lookupBuilder) isSearched(f *metadata.Field) bool {
	return strings.TrimSpace(v.Form.Get(findPrefix+v.nameOf(f))) != "" && f.Kind() == metadata.KindReference && v.targetOf(f) != nil
}

// search finds a lookup's records by its search box. If the text names just one, that is chosen.
func (v lookupBuilder) search(f *metadata.Field, held []string, offered *filter.Filter) (s lookupSearch, err error) {
	text := strings.TrimSpace(v.Form.Get(findPrefix + v.nameOf(f)))
	query := lookupQuery{f, offered, text}
	s, known := v.found[query]
	if !known {
		s.matches, s.more, err = v.matchesOf(f, offered, text)
		v.found[query] = s
	}
	s.text, s.held, s.matches = text, held, slices.Clone(s.matches)
	s.decided = s.text == "" || len(s.chosen()) > 0
	named := s.matches
	if len(named) > 1 {
		named = slices.DeleteFunc(slices.Clone(named), func(c choice) bool { return !strings.EqualFold(c.Label, s.text) })
	}
	if !s.decided && len(named) == 1 && !f.IsList() {
		s.held, s.decided = []string{named[0].Value}, true
	}
	return s, err
}

// chosen returns the titles of the matches that are chosen.
func (s lookupSearch) chosen() (titles []string) {
	for _, match := range s.matches {
		if slices.Contains(s.held, match.Value) {
			titles = append(titles, match.Label)
		}
	}
	return titles
}

func (s lookupSearch) inWords() string {
	switch {
	case s.text == "":
		return ""
	case s.decided:
		return "Chosen: " + strings.Join(s.chosen(), ", ")
	case s.more:
		return "Many found. Choose below, or type more."
	case len(s.matches) > 0:
		return fmt.Sprintf("%d found. Choose below.", len(s.matches))
	}
	return "None found."
}

// undecided returns the problem for a lookup in which the person searched but chose none of the matches.
func undecided(input string) problem.Problem {
	return problem.New(problem.Invalid, problem.Path(input), "what you searched for is not chosen; choose a record, or empty the search box")
}

// targetOf is the object to which a field points, or nil.
func (v lookupBuilder) targetOf(f *metadata.Field) *metadata.Object {
	return v.data.Catalog.Objects().Object(f.Target())
}

// captionHas selects the records of a lookup's target by some text in what the lookup shows of them.
func (v lookupBuilder) captionHas(lookup *metadata.Field, text string) *filter.Filter {
	target := v.targetOf(lookup)
	fields := []*metadata.Field{target.TitleField()}
	if target == metadata.SysUser {
		fields = append(fields, target.Field("email"))
	}
	if shown := target.Field(lookup.DisplayField); shown != nil && isTestable(shown, v.rights.Object(target.Name)) {
		fields = append(fields, shown)
	}
	return matching(fields, text)
}

// findRecords returns up to limit records of a lookup's target whose captions contain text, sorted by caption. It
// returns none if the user may not read them.
func (v lookupBuilder) findRecords(lookup *metadata.Field, where *filter.Filter, text string, limit int) (choices []choice, more bool, err error) {
	target := v.targetOf(lookup)
	if text != "" {
		where = filter.And(where, eachWord(text, func(word string) *filter.Filter { return v.captionHas(lookup, word) }))
	}
	var order []records.Order
	for _, f := range []*metadata.Field{target.Field(lookup.DisplayField), target.TitleField()} {
		if f != nil && !f.IsList() && isTestable(f, v.rights.Object(target.Name)) {
			order = append(order, records.Order{Field: f.Name})
		}
	}
	found, err := v.data.Query(records.Query{Object: target.Name, Where: where, OrderBy: order, Limit: limit, CountTo: limit})
	if isRefusal(err) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	for _, record := range found.Records {
		choices = append(choices, choice{record.ID(), captionOf(target, record, lookup.DisplayField)})
	}
	slices.SortStableFunc(choices, func(a, b choice) int { return collation.Compare(a.Label, b.Label) })
	return choices, found.HasMore, nil
}
