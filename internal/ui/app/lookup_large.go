package app

import (
	"slices"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/search"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

const (
	// maxScanned is the most records of a lookup that are read and sorted for one search.
	maxScanned = 2000
	// maxCandidates is how many of the index's best matches are tested against a lookup's filters.
	maxCandidates = 500
)

// matchesOf returns the first records that a lookup offers for some text. Where it offers too many to read them all,
// those are the newest if there is no text, and otherwise the best matches of the search index.
func (v lookupBuilder) matchesOf(lookup *metadata.Field, offered *filter.Filter, text string) (choices []choice, more bool, err error) {
	target := v.targetOf(lookup)
	newest, err := v.data.Query(records.Query{
		Object: target.Name, Where: offered, OrderBy: []records.Order{{Field: metadata.ID, Order: "desc"}}, Limit: maxChoices, CountTo: maxScanned,
	})
	if err != nil && !isRefusal(err) {
		return nil, false, err
	}
	if err != nil || !newest.Capped || text != "" && !v.isIndexed(lookup) {
		return v.findRecords(lookup, offered, text, maxChoices)
	}
	found, more := newest.Records, true
	if text != "" {
		limit := maxCandidates
		if offered.IsAll() {
			limit = maxChoices
		}
		if found, err = v.FindTitles(v.data, target.Name, text, limit); err != nil {
			return nil, false, err
		}
		more = len(found) == limit
	}
	ids := make([]any, len(found))
	for i, record := range found {
		ids[i] = record.ID()
	}
	choices, cut, err := v.findRecords(lookup, filter.And(filter.In(metadata.ID, ids...), offered), "", maxChoices)
	return choices, more || cut, err
}

// isIndexed reports whether the search index has what a lookup shows of its records.
func (v lookupBuilder) isIndexed(lookup *metadata.Field) bool {
	target := v.data.Catalog.Object(lookup.Target())
	if target == nil {
		return false
	}
	title := target.Def.TitleField()
	return (lookup.DisplayField == "" || lookup.DisplayField == title.Name) && slices.Contains(search.Searchable(target), title)
}
