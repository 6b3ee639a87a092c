package compile

import (
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// reportCheck checks a report.
type reportCheck struct{ datasetRefs }

// Report checks a report.
func Report(ctx *Context, report *metadata.Report) *CompiledReport {
	c := reportCheck{datasetRefs{ctx}}
	if report.Type != metadata.ReportJoined {
		if len(report.Blocks) == 0 {
			return &CompiledReport{Tables: []*CompiledTable{c.table("", report.Type, string(report.Label), &report.ReportTable)}}
		}
		c.Missingf("type", `only a joined report has blocks; set "type": "joined"`)
		return &CompiledReport{}
	}
	c.variantKeys("", "a joined report", []string{"blocks*"}, key{"blocks", len(report.Blocks) > 0}, key{"dataset", report.Dataset != ""},
		key{"values", len(report.Values) > 0}, key{"rows", len(report.Rows) > 0}, key{"columns", len(report.Columns) > 0},
		key{"order", len(report.Order) > 0}, key{"chart", report.Chart != nil})
	compiled, names := &CompiledReport{}, nameSet{}
	if c.tooMany("blocks", len(report.Blocks)) {
		return compiled
	}
	shared := map[*metadata.Object]*filter.Filter{}
	for i := range report.Blocks {
		at, block := problem.Path("blocks").Index(i), &report.Blocks[i]
		c.declare(at.Key("name"), names, block.Name, &metadata.MachineName)
		table := c.table(at, block.Type, block.Label.Or(block.Name), &block.ReportTable)
		object := c.datasetObject(Find[metadata.Dataset](ctx, metadata.TypeDataset, block.Dataset))
		if _, parsed := shared[object]; !parsed {
			shared[object] = c.joinedWhere("runtimeFilter", report.RuntimeFilter, object)
		}
		table.Where = filter.And(shared[object], table.Where)
		compiled.Tables = append(compiled.Tables, table)
	}
	return compiled
}

func (c reportCheck) table(at problem.Path, reportType, label string, table *metadata.ReportTable) *CompiledTable {
	compiled := &CompiledTable{ReportTable: table, Label: label}
	c.variantKeys(at, "a report", []string{"dataset*", "values*"}, key{"dataset", table.Dataset != ""}, key{"values", len(table.Values) > 0})
	if reportType != "matrix" && len(table.Columns) > 0 {
		c.Missingf(at.Key("columns"), `columns are the dimensions across a matrix; set "type": "matrix", or move them to rows`)
	}
	if table.Dataset == "" {
		return compiled
	}
	dataset := Need[metadata.Dataset](c.Context, at.Key("dataset"), metadata.TypeDataset, table.Dataset)
	c.measureList(at.Key("values"), dataset, table.Values)
	c.dimensionList(at.Key("rows"), dataset, table.Rows)
	if reportType == "matrix" {
		c.dimensionList(at.Key("columns"), dataset, table.Columns)
	}
	compiled.Where = c.joinedWhere(at.Key("runtimeFilter"), table.RuntimeFilter, c.datasetObject(dataset))
	if c.HasUndecodedKey(at) || len(table.Values) == 0 {
		return compiled
	}
	for i, order := range table.Order {
		c.needShown(at.Key("order").Index(i).Key("by"), dataset, order.By, table.Rows, table.Columns, table.Values)
	}
	if chart := table.Chart; chart != nil {
		c.needShown(at.Key("chart.xAxis"), dataset, chart.XAxis, table.Rows, table.Columns)
		c.needShown(at.Key("chart.yAxis"), dataset, chart.YAxis, table.Values)
	}
	return compiled
}
