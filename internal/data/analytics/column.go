package analytics

import (
	"cmp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Column describes a dimension or a measure.
type Column struct {
	Name, Label string
	// Field and Granularity are a dimension's. Only a date has a Granularity.
	Field       *metadata.Field
	Granularity metadata.Granularity
	// Format is a measure's numeral pattern, such as 0,0 or 0.0%, or "currency" or "percent".
	Format, Currency, Suffix string

	// Decimals is how many a figure shows at least, if Format gives no pattern.
	Decimals int

	path string
}

// NoValue is the label of the group of records that have no value.
const NoValue = "(none)"

// IsPercent reports whether a measure's figures are fractions that are shown as percentages.
func (c Column) IsPercent() bool { return c.Format == "percent" || strings.Contains(c.Format, "%") }

// Text shows one of a measure's figures.
func (c Column) Text(v any) string {
	n, ok := value.Decimal(v)
	if !ok {
		return cmp.Or(value.Text(v), "–")
	}
	return notation.Figure{Pattern: c.Format, Currency: c.Currency, Suffix: c.Suffix, Decimals: c.Decimals}.Text(n)
}

// measureColumn describes a measure. A sum, mean or extreme of a field has the
// field's decimals and currency, and so has a sum or difference of such measures.
func (r *run) measureColumn(measure *metadata.Measure) Column {
	column := Column{Name: measure.Name, Label: cmp.Or(string(measure.Label), measure.Name), Format: measure.Format, Currency: measure.Currency}
	source := measure
	for source.Derived != nil && (source.Derived.Op == "sum" || source.Derived.Op == "difference") {
		source = r.dataset.Measure(source.Derived.Of[0])
	}
	if source.Field == "" || source.Derived != nil || strings.HasPrefix(source.Aggregate, "count") {
		return column
	}
	field := r.field(source.Field)
	if column.Decimals = field.ShownDecimals(); field.CurrencyConfig != nil && column.Format == "" {
		column.Currency = cmp.Or(column.Currency, field.CurrencyConfig.DefaultCurrency)
	}
	return column
}

// label fills in how each row's keys are shown.
func (r *run) label(rows []Row) error {
	for i, column := range r.dimensions {
		titles, err := r.titles(rows, i)
		if err != nil {
			return err
		}
		for j := range rows {
			rows[j].Labels = append(rows[j].Labels, keyLabel(column.Field, rows[j].Keys[i], titles))
		}
	}
	return nil
}

func keyLabel(field *metadata.Field, key any, titles map[string]string) string {
	switch key := key.(type) {
	case bool:
		if key {
			return "Yes"
		}
		return "No"
	case string:
		if option := field.Option(key); option != nil {
			return cmp.Or(string(option.Label), key)
		}
		return cmp.Or(titles[key], key, NoValue)
	case []any:
		labels := make([]string, len(key))
		for i, element := range key {
			labels[i] = keyLabel(field, element, titles)
		}
		return cmp.Or(strings.Join(labels, ", "), NoValue)
	}
	return cmp.Or(value.Text(key), NoValue)
}

// titles reads the titles of the records that a dimension's keys point to. One
// that the viewer may not read has none, and is shown by its id.
func (r *run) titles(rows []Row, dimension int) (map[string]string, error) {
	target := r.session.Catalog.Objects().Object(r.dimensions[dimension].Field.Target())
	if target == nil {
		return nil, nil
	}
	var ids []string
	for _, row := range rows {
		keys, ok := row.Keys[dimension].([]any)
		if !ok {
			keys = row.Keys[dimension : dimension+1]
		}
		for _, key := range keys {
			if id, ok := key.(string); ok {
				ids = append(ids, id)
			}
		}
	}
	titles, titleField := make(map[string]string, len(ids)), target.TitleField().Name
	for batch := range slices.Chunk(ids, MaxRows) {
		found, err := r.session.GetMany(target.Name, batch)
		if problem.CodeOf(err) == problem.Forbidden {
			break
		} else if err != nil {
			return nil, err
		}
		for _, record := range found {
			if record != nil {
				title, _ := record.Field(titleField)
				titles[record.ID()] = value.Text(title)
			}
		}
	}
	return titles, nil
}

func (r *run) sort(rows []Row) {
	slices.SortStableFunc(rows, func(a, b Row) int {
		for _, order := range r.Order {
			direction := 1
			if order.Direction == "desc" {
				direction = -1
			}
			result := 0
			if i := slices.Index(r.Dimensions, order.By); i >= 0 {
				result = r.compareKeys(i, a, b, direction)
			} else if i := slices.Index(r.Values, order.By); i >= 0 {
				result = compareValues(a.Values[i], b.Values[i], direction)
			}
			if result != 0 {
				return result
			}
		}
		for i := range r.dimensions {
			if result := r.compareKeys(i, a, b, 1); result != 0 {
				return result
			}
		}
		return 0
	})
}

func (r *run) compareKeys(dimension int, a, b Row, direction int) int {
	x, y, field := a.Keys[dimension], b.Keys[dimension], r.dimensions[dimension].Field
	if x == nil || y == nil {
		return compareValues(x, y, direction)
	}
	// rank is a key's place among the stages, then among the options, and last otherwise.
	rank := func(key any) int {
		text := value.Text(key)
		if at := slices.IndexFunc(r.Stages, func(stage any) bool { return value.Text(stage) == text }); at >= 0 && dimension == 0 {
			return at - len(r.Stages)
		}
		if at := field.OptionIndex(text); at >= 0 {
			return at
		}
		return len(field.Options)
	}
	if field.Target() != "" {
		return direction * cmp.Or(cmp.Compare(rank(x), rank(y)), collation.Compare(a.Labels[dimension], b.Labels[dimension]), compareValues(x, y, 1))
	}
	return direction * cmp.Or(cmp.Compare(rank(x), rank(y)), compareValues(x, y, 1))
}

// compareValues puts "no value" last in either direction.
func compareValues(a, b any, direction int) int {
	switch {
	case a == nil && b == nil:
		return 0
	case a == nil:
		return 1
	case b == nil:
		return -1
	}
	x, okA := value.Decimal(a)
	y, okB := value.Decimal(b)
	if okA && okB {
		return direction * x.Cmp(y)
	}
	return direction * collation.Compare(value.Text(a), value.Text(b))
}
