package published

import (
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/collation"
	"github.com/draftgate/draftgate/internal/filter"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/records"
)

// offerRecords lists the chosen records of a lookup, then the first that match the search.
func (v *visit) offerRecords(in *input, f *metadata.Field, offered *filter.Filter) error {
	if v.targetOf(f) == nil {
		return nil
	}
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
	in.Search = strings.TrimSpace(v.Form.Get(findPrefix + f.Name))
	found, more, err := v.findRecords(f, offered, in.Search, maxChoices)
	in.Searches = more || v.Form.Has(findPrefix+f.Name)
	in.Narrowed = in.Searches || len(f.DependsOn) > 0
	in.offer(f, append(choices, slices.DeleteFunc(found, func(c choice) bool { return slices.Contains(choices, c) })...))
	return err
}

// targetOf is the object to which a field points, or nil.
func (v *visit) targetOf(f *metadata.Field) *metadata.Object {
	return v.data.Catalog.Objects().Object(f.Target())
}

// captionHas selects the records of a lookup's target by some text in what the lookup shows of them.
func (v *visit) captionHas(lookup *metadata.Field, text string) *filter.Filter {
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

// findRecords returns the first records for a lookup whose caption has some text, by
// caption. It finds none where the visitor may not look.
func (v *visit) findRecords(lookup *metadata.Field, where *filter.Filter, text string, limit int) (choices []choice, more bool, err error) {
	target := v.targetOf(lookup)
	if text != "" {
		where = filter.And(where, v.captionHas(lookup, text))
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
