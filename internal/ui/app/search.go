package app

import (
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/search"
	"github.com/draftgate/draftgate/internal/ui/page"
)

const (
	searchResults = 30
	maxQueryBytes = 1000
)

// searchResult is a record that the search box has found.
type searchResult struct {
	search.Result
	URL, Kind string
}

// searchPage looks for words in all records that the user may read.
func (p *Pages) searchPage(r *page.Request) error {
	return p.show(r, func(v *pageRequest) (content, error) {
		body := struct {
			Query   string
			Results []searchResult
			More    bool
		}{Query: strings.TrimSpace(r.URL.Query().Get("q"))}
		query := problem.Shorten(body.Query, maxQueryBytes)
		// People stop typing once they have begun a word, but a number is meant whole.
		if last, _ := utf8.DecodeLastRuneInString(query); unicode.IsLetter(last) && len(query)-strings.LastIndexByte(query, ' ') <= 4 {
			query += "*"
		}
		answer, err := p.app.Search.SearchIn(r.Context(), v.data, search.Input{Query: query, Limit: searchResults})
		if problem.CodeOf(err) == problem.Invalid { // there are no words
			answer, err = &search.Answer{}, nil
		}
		if err != nil {
			return content{}, err
		}
		for _, found := range answer.Results {
			o := v.object(found.Object)
			if o == nil {
				continue
			}
			if found.Field == o.Def.TitleField().Name {
				found.Title, found.Passage = found.Passage, ""
			}
			body.Results = append(body.Results, searchResult{found, o.URL + "/" + url.PathEscape(found.ID), o.Label})
		}
		body.More = len(answer.Results) == searchResults
		return content{template: "search", title: "Search", body: body}, nil
	})
}
