package app

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/datachange"
	"github.com/draftgate/draftgate/internal/data/importer"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// ImportPath is where the import page of an object is, and below that the page for an uploaded file.
func ImportPath(object string) string { return appRoot + "/import/" + object }

// leaveOut is what the form sends for a column that is not imported. No field has this name.
const leaveOut = "-"

func (o *object) offersImport() bool { return o.offers("create") || o.offers("update") }

func (v listBuilder) importButton(o *object) []button {
	if !o.offersImport() || !o.Def.UserActions.Import.Enabled.On() {
		return nil
	}
	return v.actions().underConditions(button{Label: "Import", URL: ImportPath(o.Name)}, o.Compiled.Buttons["import"], nil)
}

// importView is the import page: first the choice of a file, and then its columns.
type importView struct {
	Object *object
	Form   page.Form
	Upload *page.FileInput

	Reading page.SheetReading
	// Survey is nil if the file cannot be read as Reading says.
	Survey  *importer.Survey
	Columns []importColumn
	// Fields can be filled, and Keys can match rows to records.
	Fields, Keys []choice
	Zone         string
}

type importColumn struct {
	importer.Column
	// Input names the column's select, whose value is Chosen.
	Input, Chosen, Problem string
	// Kept is a read-only field that the column may stay with, to match rows by.
	Kept *choice
}

func (p *Pages) showImport(r *page.Request, view *importView) error {
	return p.show(r, func(v *pageRequest) (content, error) {
		if view.Object = v.object(r.PathValue("object")); view.Object == nil {
			return content{}, notFound("kind of record")
		}
		if !view.Object.offersImport() {
			return content{}, problem.Refuse(problem.Forbidden, "", "you may not import %s; ask an admin", view.Object.Plural)
		}
		if view.Survey != nil {
			view.addColumns(r.Method == http.MethodPost, v.zone.String())
		}
		return content{template: "import", title: "Import " + view.Object.Plural, body: view, section: view.Object.URL}, nil
	})
}

func (p *Pages) chooseImportFile(r *page.Request) error {
	view := new(importView)
	if r.Method == http.MethodPost {
		file, err := r.RequiredUpload("file")
		if err == nil {
			return r.Redirect(ImportPath(url.PathEscape(r.PathValue("object")))+"/"+file.ID, "")
		}
		view.Form = r.Refused(err)
	}
	view.Upload = new(r.SheetInput("file"))
	return p.showImport(r, view)
}

func (p *Pages) importFile(r *page.Request) error {
	in := importRequest(r)
	view := &importView{Form: page.Form{Values: r.Form}, Reading: page.SheetReading{Source: in.Source}}
	if r.Method == http.MethodPost {
		change, err := p.draftImport(r, in)
		if err == nil {
			return r.Redirect(datachange.Path+"/"+change.ID, "")
		}
		view.Form = r.Refused(err)
	}
	var err error
	if view.Survey, err = p.app.Importer.Survey(r.Context(), r.Principal, in); err == nil {
		view.Reading.Source, view.Reading.Sheets = view.Survey.Source(), view.Survey.Sheets
	} else if view.Form = r.Refused(err); !isRefusal(err) {
		return err
	}
	view.Reading.Form = view.Form
	return p.showImport(r, view)
}

func (p *Pages) draftImport(r *page.Request, in importer.Request) (*datachange.Change, error) {
	if err := p.read(r, false, func(v *pageRequest) error {
		if !v.object(in.Object).offersImport() {
			return notFound("kind of record")
		}
		in.Timezone = v.zone.String()
		return nil
	}); err != nil {
		return nil, err
	}
	return p.app.DataChanges.Draft(r.Context(), r.Principal, datachange.DraftInput{
		Op: datachange.Import, ObjectName: in.Object, Options: in.Options, Summary: r.Form.Get("summary"),
		MatchOn: in.MatchOn, ClearEmpty: in.MatchOn != nil && r.Form.Has("clearEmpty"), FromPage: true,
	})
}

// importRequest reads the form, in which each column has a hidden header and a select.
func importRequest(r *page.Request) importer.Request {
	in := importer.Request{Object: r.PathValue("object"), MatchOn: r.PostForm["matchOn"]}
	in.Source, in.Columns = r.SheetSource(r.PathValue("file")), importer.Mapping{}
	in.DateOrder, in.Decimal = r.PostForm.Get("dateOrder"), r.PostForm.Get("decimal")
	in.Century, _ = strconv.Atoi(r.PostForm.Get("century")) // anything else leaves the question open
	for i, header := range r.PostForm["header"] {
		switch field := r.PostForm.Get(columnInput(i)); {
		case field == leaveOut:
			in.Columns[header] = ""
		case field != "" && field != readOnlyChoice:
			in.Columns[header] = field
		}
	}
	return in
}

// readOnlyChoice is what the form sends for a column that stays with the read-only field that it names.
const readOnlyChoice = "="

func columnInput(i int) string { return "column-" + strconv.Itoa(i) }

func (view *importView) addColumns(posted bool, zone string) {
	survey, o := view.Survey, view.Object
	for _, f := range survey.Fields {
		view.Fields = append(view.Fields, choice{Value: f.Name, Label: labelOf(f)})
	}
	var mapped []*metadata.Field
	for _, c := range survey.Columns {
		if c.Header == "" {
			continue
		}
		column := importColumn{Column: c, Input: columnInput(len(view.Columns)), Chosen: leaveOut, Problem: view.Form.Problem("columns." + c.Header)}
		switch f := cmp.Or(c.Field, c.ReadOnly); {
		case f != nil && !slices.Contains(survey.Fields, f):
			column.Kept, column.Chosen, mapped = &choice{Value: readOnlyChoice, Label: labelOf(f)}, readOnlyChoice, append(mapped, f)
		case f != nil:
			column.Chosen, mapped = f.Name, append(mapped, f)
			if f.Kind() == metadata.KindDateTime {
				view.Zone = zone
			}
		case c.Unmatched && c.Samples != nil:
			column.Chosen = ""
		}
		view.Columns = append(view.Columns, column)
	}
	for f := range o.Def.AllFields() {
		isOffered := slices.Contains(mapped, f) && (!f.IsSystem() || f.Name == metadata.ID) || slices.Contains(survey.Fields, f) && !f.IsSystem()
		if isOffered && o.offers("update") && o.testable(f.Name) != nil && !f.IsList() && f.Type != metadata.FieldFormula && f.Type != metadata.FieldSummary {
			view.Keys = append(view.Keys, choice{Value: f.Name, Label: labelOf(f)})
		}
	}
	// A file that has ids or a unique field is most likely meant to update the records that have them.
	at := slices.IndexFunc(mapped, func(f *metadata.Field) bool { return f.Name == metadata.ID })
	if at < 0 {
		at = slices.IndexFunc(mapped, (*metadata.Field).IsUnique)
	}
	if !posted && at >= 0 {
		view.Form.Values = url.Values{"matchOn": {mapped[at].Name}}
	}
}
