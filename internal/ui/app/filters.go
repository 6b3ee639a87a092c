package app

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/search"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// filterBar is the user's own search and filters. A filter is a parameter
// named is.FIELD, has.FIELD, from.FIELD or to.FIELD.
type filterBar struct {
	Searches bool
	Search   string
	Fields   []*fieldFilter
	// Kept are the page's other parameters.
	Kept     url.Values
	Active   int
	IsSet    bool
	ClearURL string
}

type fieldFilter struct {
	Name, Label string
	// Kind is choice, text, or the type of the two inputs of a range.
	Kind              string
	Is, Has, From, To string
	Choices           []choice
	// Record is the one record to which a lookup is narrowed.
	Record  cell
	Problem string
}

var filterTests = []string{"is", "has", "from", "to"}

// filterBar returns the controls of a list, and what they select.
func (v listBuilder) filterBar(o *object, l list) (*filterBar, *filter.Filter) {
	bar := &filterBar{Search: strings.TrimSpace(v.Form.Get("q")), Kept: url.Values{}}
	for _, name := range []string{"view", "as", "tab", "sort", "order", "month", "app", "entry"} {
		if kept := v.Form.Get(name); kept != "" {
			bar.Kept.Set(name, kept)
		}
	}
	for name := range v.Form {
		if strings.HasPrefix(name, figureParam) {
			bar.Kept.Set(name, v.Form.Get(name))
		}
	}
	bar.ClearURL = strings.TrimSuffix(o.URL+"?"+bar.Kept.Encode(), "?")

	var conditions []*filter.Filter
	for _, name := range v.filterNames(o, l) {
		f := o.testable(name)
		if f == nil || slices.ContainsFunc(bar.Fields, func(known *fieldFilter) bool { return known.Name == name }) {
			continue
		}
		control := v.fieldFilter(f, l)
		bar.Fields = append(bar.Fields, control)
		if control.Is+control.Has+control.From+control.To != "" {
			bar.Active++
			conditions = append(conditions, v.conditionOf(control, f))
		}
	}

	searched := v.searched(o, l)
	if bar.Searches = len(searched) > 0; bar.Search != "" {
		conditions = append(conditions, eachWord(bar.Search, func(word string) *filter.Filter {
			anywhere := make([]*filter.Filter, len(searched))
			for i, f := range searched {
				anywhere[i] = v.containing(f, word)
			}
			return filter.Or(anywhere...)
		}))
	}
	bar.IsSet = len(conditions) > 0
	return bar, filter.And(conditions...)
}

// filterNames returns the fields that a list offers as filters, its columns, and the fields that the address filters
// by. It may hold duplicates.
func (v listBuilder) filterNames(o *object, l list) (names []string) {
	for _, offered := range l.UserFilters.Fields {
		names = append(names, offered.Field)
	}
	names = slices.Concat(names, l.FilterableFields, o.columnNames(l))
	for _, param := range slices.Sorted(maps.Keys(v.Form)) {
		if test, name, _ := strings.Cut(param, "."); slices.Contains(filterTests, test) {
			names = append(names, name)
		}
	}
	return names
}

// columnNames names the fields that a list shows.
func (o *object) columnNames(l list) (names []string) {
	for _, c := range l.Columns {
		if !c.Hidden {
			names = append(names, c.Field)
		}
	}
	if len(l.Columns) == 0 {
		for _, f := range o.firstFields() {
			names = append(names, f.Name)
		}
	}
	return names
}

func (v listBuilder) fieldFilter(f *metadata.Field, l list) *fieldFilter {
	param := func(test string) string { return strings.TrimSpace(v.Form.Get(test + "." + f.Name)) }
	control := &fieldFilter{Name: f.Name, Label: labelOf(f), Kind: "text", Is: param("is"), Has: param("has"), From: param("from"), To: param("to")}
	switch kind := f.Kind(); {
	case kind == metadata.KindOption:
		control.Kind, control.Choices = "choice", optionChoices(f)
	case kind.Base() == metadata.KindBool:
		control.Kind, control.Choices = "choice", []choice{{Value: "true", Label: "Yes"}, {Value: "false", Label: "No"}}
	case kind.Base() == metadata.KindNumber:
		control.Kind = "number"
	case kind.IsDated():
		control.Kind = "date"
	case kind.Base() == metadata.KindTime:
		control.Kind = "time"
	case kind == metadata.KindReference:
		control.Record = v.reference(f.Target(), control.Is)
	}
	for _, offered := range l.UserFilters.Fields {
		if offered.Field != f.Name {
			continue
		}
		if control.Label = offered.Label.Or(control.Label); len(offered.Options) > 0 {
			control.Kind, control.Choices = "choice", writtenChoices(offered.Options)
		}
	}
	return control
}

func writtenChoices(written []metadata.Choice) (choices []choice) {
	for _, c := range written {
		choices = append(choices, choice{Value: gjson.ParseBytes(c.Value).String(), Label: string(c.Label)})
	}
	return choices
}

// conditionOf returns the filter for a control. If a value does not fit the field, it sets control.Problem and the
// filter matches nothing.
func (v listBuilder) conditionOf(control *fieldFilter, f *metadata.Field) *filter.Filter {
	var conditions []*filter.Filter
	test := func(operator, text string) {
		if text == "" {
			return
		}
		operand, err := parseOne(f, text, v.zone)
		if _, isDay := metadata.ParseDay(text); isDay && f.Kind() == metadata.KindDateTime {
			operand, err = text, nil // the whole of the viewer's day
		}
		condition := filter.None()
		if err == nil {
			condition, err = filter.Condition(f, operator, operand)
		}
		if err != nil {
			control.Problem, condition = problem.WordsOf(err).Person, filter.None()
		}
		conditions = append(conditions, condition)
	}
	if f.Kind() == metadata.KindBool && control.Is == "false" { // a box that was never ticked has no value
		test("$ne", "true")
	} else {
		test("$eq", control.Is)
	}
	test("$gte", control.From)
	test("$lte", control.To)
	if control.Has != "" {
		conditions = append(conditions, v.containing(f, control.Has))
	}
	return filter.And(conditions...)
}

// containing selects the records in which a field, as it is shown, has some text.
func (v *pageRequest) containing(f *metadata.Field, text string) *filter.Filter {
	if v.lookups().targetOf(f) == nil {
		return matching([]*metadata.Field{f}, text)
	}
	if !f.IsList() {
		return filter.Related(f.Name, f.Target(), v.lookups().captionHas(f, text))
	}
	// A filter cannot follow a multi-valued lookup, so this filters by the ids of the first matching targets.
	choices, _, _ := v.lookups().findRecords(f, nil, text, countTo) // what cannot be read matches nothing
	ids := make([]any, len(choices))
	for i, c := range choices {
		ids[i] = c.Value
	}
	return filter.In(f.Name, ids...)
}

// searched are the fields in which the search box of a list looks: its texts, and the lookups among its columns.
func (v listBuilder) searched(o *object, l list) (fields []*metadata.Field) {
	names := l.SearchableFields
	if len(names) == 0 {
		for _, f := range search.Searchable(o.Object) {
			names = append(names, f.Name)
		}
	}
	for _, name := range o.columnNames(l) {
		if f := o.field(name); f != nil && f.Kind() == metadata.KindReference && !slices.Contains(names, name) {
			names = append(slices.Clip(names), name)
		}
	}
	for _, name := range names {
		if f := o.testable(name); f != nil && (f.Kind() != metadata.KindReference || v.seesTitles(f)) {
			fields = append(fields, f)
		}
	}
	return fields
}

// seesTitles reports whether the user may search the titles of a lookup's records.
func (v *pageRequest) seesTitles(lookup *metadata.Field) bool {
	target := v.lookups().targetOf(lookup)
	if target == nil || target.TitleField().Name == metadata.ID {
		return false
	}
	may := v.rights.Object(target.Name)
	return may.Read && isTestable(target.TitleField(), may)
}

// eachWord selects the records that have all the words of a search, in any order.
func eachWord(search string, has func(word string) *filter.Filter) *filter.Filter {
	const mostWords = 12 // each may cost a scan of every lookup's records
	words := strings.Fields(search)
	if len(words) > mostWords {
		words = append(words[:mostWords-1], strings.Join(words[mostWords-1:], " "))
	}
	all := make([]*filter.Filter, len(words))
	for i, word := range words {
		all[i] = has(word)
	}
	return filter.And(all...)
}

// matching selects the records that have some text, in any case, in one of the fields.
func matching(fields []*metadata.Field, text string) *filter.Filter {
	var anywhere []*filter.Filter
	for _, f := range fields {
		if len(f.Options) == 0 {
			condition, err := filter.Condition(f, "$icontains", text)
			if err == nil { // otherwise the field holds no text
				anywhere = append(anywhere, condition)
			}
		}
		for _, option := range f.Options {
			if collation.Contains(cmp.Or(string(option.Label), option.Value), collation.Fold(text)) {
				anywhere = append(anywhere, filter.In(f.Name, option.Value))
			}
		}
	}
	return filter.Or(anywhere...)
}
