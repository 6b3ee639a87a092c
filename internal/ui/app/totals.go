package app

import (
	"cmp"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/analytics"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

var totalNames = map[metadata.Total]string{
	"count": "Count", "count_empty": "Empty", "count_filled": "Filled", "count_unique": "Unique", "percent_empty": "Empty", "percent_filled": "Filled",
	"sum": "Sum", "avg": "Average", "min": "Least", "max": "Most",
}

// addTotals computes the columns' summaries over all the records that the list selects.
func (v listBuilder) addTotals(g *grid, selected listing) error {
	q := records.Aggregate{Object: selected.Name, Where: selected.where, Aggregations: []records.Aggregation{{Function: "count", Alias: "all"}}}
	var totalled []*column
	for _, c := range g.Columns {
		kind, f := c.Summary.Type, selected.testable(cmp.Or(c.Summary.Field, c.Field))
		if f == nil || totalNames[kind] == "" {
			continue
		}
		q.Aggregations, totalled = append(q.Aggregations, aggregationOf(kind, f, "of_"+c.Field)), append(totalled, c)
	}
	if len(totalled) == 0 || len(g.Rows) == 0 {
		return nil
	}
	groups, err := v.data.Aggregate(q)
	if err != nil {
		return err
	}
	all, _ := value.Decimal(groups.Rows[0][0])
	for i, c := range totalled {
		kind, of := c.Summary.Type, selected.field(cmp.Or(c.Summary.Field, c.Field))
		c.TotalName, c.Total = totalNames[kind], cell{v.total(kind, of, groups.Rows[0][i+1], all)}
	}
	g.HasTotals = true
	return nil
}

func aggregationOf(kind metadata.Total, f *metadata.Field, alias string) records.Aggregation {
	switch kind {
	case "count":
		return records.Aggregation{Function: "count", Alias: alias}
	case "count_empty", "percent_empty":
		return records.Aggregation{Function: "count", Alias: alias, Filter: filter.Empty(f.Name)}
	case "count_filled", "percent_filled":
		return records.Aggregation{Function: "count", Alias: alias, Filter: filter.Not(filter.Empty(f.Name))}
	case "count_unique":
		return records.Aggregation{Function: "count_distinct", Alias: alias, Field: f.Name}
	}
	return records.Aggregation{Function: string(kind), Alias: alias, Field: f.Name}
}

// total shows a summary of a field over all records: as a count, as a share, or as a value of the field.
func (v listBuilder) total(kind metadata.Total, f *metadata.Field, figure any, all decimal.Decimal) *piece {
	n, _ := value.Decimal(figure)
	switch {
	case figure == nil || strings.HasPrefix(string(kind), "count"):
		return &piece{Text: analytics.Column{}.Text(figure)}
	case strings.HasPrefix(string(kind), "percent"):
		return &piece{Text: analytics.Column{Format: "percent"}.Text(n.Div(all))}
	case f.Kind() != metadata.KindNumber:
		p := &piece{Text: value.Text(figure)}
		v.format(p, f, figure, true)
		return p
	case kind == "avg":
		n = n.Round(4)
	}
	return &piece{Text: numberText(f, n)}
}
