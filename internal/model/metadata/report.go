package metadata

import (
	"github.com/draftgate/draftgate/internal/base/shape"
)

// ReportJoined is the type of a report that is made of blocks.
const ReportJoined = "joined"

// Report is a table of a dataset's figures, or several.
type Report struct {
	Item
	Label Label  `json:"label" jsonschema:"required"`
	Type  string `json:"type,omitzero" jsonschema:"enum=tabular,enum=summary,enum=matrix,enum=joined" jsonschema_description:"tabular if omitted."`
	ReportTable
	Blocks    []ReportBlock `json:"blocks,omitzero" jsonschema_description:"The tables of a joined report."`
	Drilldown DefaultTrue   `json:"drilldown,omitzero"`
	Icon      string        `json:"icon,omitzero"`
	Color     string        `json:"color,omitzero"`
	Aria      shape.Object  `json:"aria,omitzero"`
}

// ReportBlock is one table of a joined report.
type ReportBlock struct {
	Name        string `json:"name" jsonschema:"required"`
	Label       Label  `json:"label,omitzero"`
	Description Label  `json:"description,omitzero"`
	Type        string `json:"type,omitzero" jsonschema:"enum=tabular,enum=summary,enum=matrix"`
	ReportTable
}

// ReportTable is what a report and a block of one have in common.
type ReportTable struct {
	Dataset       string        `json:"dataset,omitzero"`
	Values        []string      `json:"values,omitzero" jsonschema_description:"Names of the dataset's measures."`
	Rows          []string      `json:"rows,omitzero" jsonschema_description:"Names of the dataset's dimensions."`
	Columns       []string      `json:"columns,omitzero" jsonschema_description:"The dimensions across a matrix."`
	RuntimeFilter shape.Object  `json:"runtimeFilter,omitzero" jsonschema_description:"A where filter on the fields of the dataset's object."`
	Order         []ReportOrder `json:"order,omitzero"`
	Chart         *ReportChart  `json:"chart,omitzero"`
}

// ReportOrder sorts a report by one of its dimensions or measures.
type ReportOrder struct {
	By        string `json:"by" jsonschema:"required"`
	Direction string `json:"direction,omitzero" jsonschema:"enum=asc,enum=desc"`
}

// ReportChart draws a report's figures.
type ReportChart struct {
	Type  ChartType `json:"type" jsonschema:"required"`
	XAxis string    `json:"xAxis,omitzero" jsonschema_description:"A dimension."`
	YAxis string    `json:"yAxis,omitzero" jsonschema_description:"A measure."`
	ChartStyle
}
