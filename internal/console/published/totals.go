package published

import (
	"cmp"
	"strings"

	"github.com/draftgate/draftgate/internal/analytics"
	"github.com/draftgate/draftgate/internal/filter"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/records"
	"github.com/draftgate/draftgate/internal/value"
)

var totalNames = map[metadata.Total]string{
	"count": "Count", "count_empty": "Empty", "count_filled": "Filled", "count_unique": "Unique", "percent_empty": "Empty", "percent_filled": "Filled",
	"sum": "Sum", "avg": "Average", "min": "Least", "max": "Most",
}

// addTotals computes the columns' summaries over all the records that the list selects.
func (v *visit) addTotals(g *grid, selected listing) error {
	q := records.Aggregate{Object: selected.Name, Where: selected.where, Aggregations: []records.Aggregation{{Function: "count", Alias: "all"}}}
	var totalled []*column
	for _, c := range g.Columns {
		kind, f := c.Summary.Type, selected.testable(cmp.Or(c.Summary.Field, c.Field))
		if f == nil || totalNames[kind] == "" {
			continue
		}
		figure := records.Aggregation{Function: "count", Alias: "of_" + c.Field}
		switch {
		case strings.HasSuffix(string(kind), "_empty"):
			figure.Filter = filter.Empty(f.Name)
		case strings.HasSuffix(string(kind), "_filled"):
			figure.Filter = filter.Not(filter.Empty(f.Name))
		case kind == "count_unique":
			figure.Function, figure.Field = "count_distinct", f.Name
		case kind != "count":
			figure.Function, figure.Field = string(kind), f.Name
		}
		q.Aggregations, totalled = append(q.Aggregations, figure), append(totalled, c)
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
		asked, figure := q.Aggregations[i+1], groups.Rows[0][i+1]
		text := analytics.Column{}.Text(figure)
		if n, isNumber := value.Decimal(figure); strings.HasPrefix(string(c.Summary.Type), "percent") {
			text = analytics.Column{Format: "percent"}.Text(n.Div(all))
		} else if isNumber && asked.Function == "avg" {
			text = numberText(selected.field(asked.Field), n.Round(4))
		} else if isNumber && !strings.HasPrefix(asked.Function, "count") {
			text = numberText(selected.field(asked.Field), n)
		}
		c.Total, g.HasTotals = totalNames[c.Summary.Type]+" "+text, true
	}
	return nil
}
