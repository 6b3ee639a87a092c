package console

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/importer"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/app"
	"github.com/draftgate/draftgate/internal/ui/page"
)

const fromSheetPath = "/console/from-sheet"

// fromSheetView is the page that drafts an object from a spreadsheet, in one of its three steps.
type fromSheetView struct {
	Form   page.Form
	Upload *page.FileInput

	Reading page.SheetReading
	// Description is nil if the file cannot be read as Reading says.
	Description *importer.Description

	Drafted   *draft.Envelope
	ImportURL string
}

func (view *fromSheetView) render(r *page.Request) error {
	return pages.Render(r, page.Page{Template: "from_sheet", Title: "Start from a spreadsheet", Section: "/console/metadata", Data: view})
}

func chooseSheet(r *page.Request) error {
	view := new(fromSheetView)
	if r.Method == http.MethodPost {
		file, err := r.RequiredUpload("file")
		if err == nil {
			return r.Redirect(fromSheetPath+"/"+file.ID, "")
		}
		view.Form = r.Refused(err)
	}
	view.Upload = new(r.SheetInput("file"))
	return view.render(r)
}

func (c *Console) fromSheet(r *page.Request) error {
	source := r.SheetSource(r.PathValue("file"))
	view := &fromSheetView{Reading: page.SheetReading{Source: source}}
	described, err := c.app.Importer.Describe(r.Context(), r.Principal, source)
	if err == nil {
		view.Description, view.Form.Values = described, url.Values{"label": {described.Title()}}
		view.Reading.Sheet, view.Reading.Sheets, view.Reading.HeaderRow = described.Sheet, described.Sheets, described.HeaderRow
	}
	if err == nil && r.Method == http.MethodPost {
		view.Drafted, err = c.draftFromSheet(r, described)
	}
	if err != nil {
		view.Form = r.Refused(err)
		view.Reading.Form = view.Form
	} else if view.Drafted != nil {
		query := url.Values{"sheet": {described.Sheet}, "encoding": {source.Encoding}, "headerRow": {strconv.Itoa(described.HeaderRow)}}
		view.ImportURL = app.ImportPath(view.Drafted.Name) + "/" + source.FileID + "?" + query.Encode()
	}
	return view.render(r)
}

func (c *Console) draftFromSheet(r *page.Request, described *importer.Description) (*draft.Envelope, error) {
	label := strings.TrimSpace(r.PostForm.Get("label"))
	if label == "" {
		return nil, problem.Refuse(problem.Invalid, "label", "say what one row is, such as Vendor")
	}
	var columns []importer.Profile
	for i, column := range described.Columns {
		if chosen := metadata.FieldType(r.PostForm.Get("type-" + strconv.Itoa(i))); slices.Contains(column.Types(), chosen) {
			column.Type = chosen
			columns = append(columns, column)
		}
	}
	if columns == nil {
		return nil, problem.Refuse(problem.Invalid, "", "every column is left out; choose a type for at least one")
	}
	name, definition, err := importer.Design(label, columns)
	if err != nil {
		return nil, err
	}
	ref := authoring.Ref(metadata.Key{Type: metadata.TypeObject, Name: name})
	return c.app.Drafts.Create(r.Context(), r.Principal, draft.CreateInput{ItemRef: ref, Definition: shape.Object(definition)})
}
