package app

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/exporter"
	"github.com/draftgate/draftgate/internal/data/sheet"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/page"
	"github.com/draftgate/draftgate/internal/web"
)

var formatLabels = map[sheet.Format]string{sheet.XLSX: "Excel", sheet.CSV: "CSV"}

var errNoExport = problem.Refuse(problem.Forbidden, "", "you may not export these records in this way; ask an admin")

// downloading sends the sheet that choose returns. The sheet is written after choose's transaction has ended.
func (p *Pages) downloading(choose func(*pageRequest) (*exporter.Sheet, error)) page.Handler {
	return func(r *page.Request) error {
		var chosen *exporter.Sheet
		err := p.read(r, false, func(v *pageRequest) (err error) {
			chosen, err = choose(v)
			return err
		})
		if err != nil {
			return err
		}
		return web.SendSheet(r.W, r.Request, chosen)
	}
}

// exportFormats are those in which the user may export a list.
func (o *object) exportFormats(l list) []sheet.Format {
	return slices.DeleteFunc(slices.Clone(exporter.Formats), func(format sheet.Format) bool { return !o.may.Export || !l.Exports(string(format)) })
}

// exportButtons lead to all the records that the list selects, in its order.
func (v listBuilder) exportButtons(o *object, l list) (buttons []button) {
	if v.inert || !o.Def.UserActions.ExportCSV.Enabled.On() {
		return nil
	}
	query := v.URL.Query()
	query.Del("page")
	offer := func(fields, suffix string) {
		for _, format := range o.exportFormats(l) {
			query.Set("format", string(format))
			query.Set("fields", fields)
			b := button{Label: formatLabels[format] + suffix, Class: "quiet", URL: appRoot + "/export/" + o.Name + "?" + query.Encode()}
			buttons = append(buttons, v.actions().underConditions(b, o.Compiled.Buttons["exportCsv"], nil)...)
		}
	}
	if len(l.Columns) == 0 {
		offer("all", "")
	} else {
		offer("shown", "")
		offer("all", ", with all fields")
	}
	return buttons
}

func (p *Pages) exportList(v *pageRequest) (*exporter.Sheet, error) {
	o, err := v.need(v.PathValue("object"), "list")
	if err != nil {
		return nil, err
	}
	l, err := v.shownList(o)
	if err != nil {
		return nil, err
	}
	in := exporter.Selection{Object: o.Name, Format: sheet.Format(v.Form.Get("format")), OrderBy: listBuilder{v}.order(o, l)}
	if !slices.Contains(o.exportFormats(l), in.Format) {
		return nil, errNoExport
	}
	if in.Where, err = (listBuilder{v}).wholeFilter(o, l); err != nil {
		return nil, err
	}
	if len(l.Columns) > 0 && v.Form.Get("fields") != "all" {
		columns, err := v.columns(o, nil, l.Columns, l.HiddenFields...)
		if err != nil {
			return nil, err
		}
		for _, key := range l.Grouping.Fields { // the page shows these as headings
			if o.field(key.Field) != nil && !slices.ContainsFunc(columns, func(c *column) bool { return c.Field == key.Field }) {
				in.Fields = append(in.Fields, key.Field)
			}
		}
		for _, c := range inOrder(columns, l.FieldOrder) {
			in.Fields = append(in.Fields, c.Field)
		}
		in.Fields = append(in.Fields, metadata.ID) // by which an import finds each record again
	}
	return p.app.Exporter.Select(v.Context(), v.data, in)
}

// mayExport reports whether the user may export the records from which a report's table is computed.
func (v *pageRequest) mayExport(table *compile.CompiledTable) bool {
	dataset, _ := lookup[metadata.Dataset, compile.CompiledDataset](v.data.Catalog, metadata.TypeDataset, table.Dataset)
	return dataset != nil && v.rights.Object(dataset.Object).Export
}

// tableExports lead to the table of a report at an index.
func (v figureBuilder) tableExports(report string, index int, table *compile.CompiledTable) (buttons []button) {
	if v.inert || !v.mayExport(table) {
		return nil
	}
	for _, format := range exporter.Formats {
		url := address(appRoot+"/reports/"+report+"/export", "table", strconv.Itoa(index), "format", string(format))
		buttons = append(buttons, button{Label: formatLabels[format], Class: "small quiet", Icon: "download", URL: url})
	}
	return buttons
}

func (v *pageRequest) exportReport() (*exporter.Sheet, error) {
	name := v.PathValue("name")
	if v.figuresURL(metadata.TypeReport, name) == "" {
		return nil, notFound("report")
	}
	def, compiled := lookup[metadata.Report, compile.CompiledReport](v.data.Catalog, metadata.TypeReport, name)
	index, err := strconv.Atoi(cmp.Or(v.Form.Get("table"), "0"))
	if err != nil || index < 0 || index >= len(compiled.Tables) {
		return nil, notFound("table")
	}
	table, title := compiled.Tables[index], def.Label.Or(words(name))
	if !v.mayExport(table) {
		return nil, errNoExport
	}
	if len(def.Blocks) > 0 {
		title += " " + table.Label
	}
	return exporter.Report(v.data, title, table, sheet.Format(v.Form.Get("format")))
}
