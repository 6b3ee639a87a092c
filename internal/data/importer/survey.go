package importer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/sheet"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// Request is a file to import into an object.
type Request struct {
	Object string
	// MatchOn names the fields by which rows find their records. Their columns are read even if they are read-only.
	MatchOn []string
	Options
}

// Survey is what one reading of the whole file has shown.
type Survey struct {
	FileName string
	// Sheet is the one that was read, and Sheets are all of the workbook's.
	Sheet     string
	Sheets    []string
	HeaderRow int
	Rows      int
	Columns   []Column
	// Fields are those that the caller may give values to.
	Fields []*metadata.Field
	// Questions are those that the file leaves open, even if the request answers them.
	Questions []Question
	// Problems keep the file from being imported as it was asked.
	Problems problem.List

	request     Request
	destination *destination
	conventions notation.Conventions
	references  *references
}

// Survey reads a file to its end, so that damage anywhere refuses it before anything is stored.
func (s *Service) Survey(ctx context.Context, p *auth.Principal, in Request) (*Survey, error) {
	v := &Survey{request: in, references: newReferences()}
	err := s.records.Read(ctx, p, false, func(session *records.Session) (err error) {
		if v.destination, err = newDestination(session, in.Object); err == nil {
			v.conventions, err = in.conventions(session.Now.Location())
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	t, err := s.openKnown(ctx, p, in.Source, func(header string) bool {
		_, isMapped := in.Columns[header]
		return isMapped || v.destination.field(header) != nil
	})
	if err != nil {
		return nil, err
	}
	defer t.close()
	v.FileName, v.Sheet, v.Sheets, v.HeaderRow = t.content.Name, t.file.Sheet, t.file.Sheets, t.HeaderRow
	v.Fields = slices.DeleteFunc(slices.Clone(v.destination.fields), func(f *metadata.Field) bool { return !v.destination.mayWrite(f) })
	v.Columns, v.Problems = v.destination.match(t.Header, in.Columns, in.MatchOn)
	var seen evidence
	err = t.eachWithAsides(ctx, func(row sheet.Row, what aside) error {
		if v.Rows++; what == "" {
			v.note(row, &seen)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if v.Rows == 0 {
		return nil, problem.Refuse(problem.Invalid, "", "this file has no rows below its header, which is row %d", v.HeaderRow)
	}
	var settled notation.Conventions
	settled, v.Questions = seen.settle()
	v.conventions.DateOrder, v.conventions.Decimal = cmp.Or(in.DateOrder, settled.DateOrder), cmp.Or(in.Decimal, settled.Decimal)
	v.check()
	return v, nil
}

func (v *Survey) note(row sheet.Row, seen *evidence) {
	for i := range v.Columns {
		c, cell := &v.Columns[i], row.Cell(i)
		switch c.Samples = addSample(c.Samples, cell); {
		case c.Field == nil:
		case c.Field.Target() != "":
			named, _ := parse(c.Field, cell, v.conventions) // reading the rows reports a cell that cannot be parsed
			v.references.want(c.Field, named)
		default:
			seen.note(c.Field.Kind(), c.Header, row.Number, cell)
		}
	}
}

// check adds all that the caller has yet to decide, so that they are asked once.
func (v *Survey) check() {
	for _, c := range v.Columns {
		if c.Unmatched && len(c.Samples) > 0 {
			advice := fmt.Sprintf("; give its field in columns, or null to leave it out; %s", problem.Suggest(c.Header, v.destination.fieldNames()))
			v.Problems.Add(problem.Invalid, columnPath(c.Header), "the column %s matches no field%s", problem.Quote(c.Header), problem.Either(advice, "; choose one, or leave the column out"))
		}
	}
	if len(v.Problems) == 0 && !slices.ContainsFunc(v.Columns, func(c Column) bool { return c.Field != nil }) {
		v.Problems.Add(problem.Invalid, "", "no column fills a field; choose a field for at least one")
	}
	for _, name := range v.request.MatchOn {
		if f := v.destination.field(name); f != nil && f.Name == name && columnOf(v.Columns, f) < 0 {
			v.Problems.Add(problem.Invalid, "matchOn", "no column holds %s; give it a column, or match on another field", term(f))
		}
	}
	for _, q := range v.Questions {
		if !q.isAnsweredBy(v.conventions) {
			v.Problems = append(v.Problems, q.problem())
		}
	}
}

// Warnings name what the file holds that is not imported, although the caller did not leave it out.
func (v *Survey) Warnings() (warnings []string) {
	var readOnly []string
	for _, c := range v.Columns {
		if c.ReadOnly != nil && len(c.Samples) > 0 {
			readOnly = append(readOnly, problem.Quote(c.Header))
		}
	}
	if readOnly != nil {
		warnings = append(warnings, "these columns are left out, since their fields are read-only: "+strings.Join(readOnly, ", "))
	}
	if len(v.request.MatchOn) == 0 && slices.ContainsFunc(v.Columns, func(c Column) bool { return c.ReadOnly != nil && c.ReadOnly.Name == metadata.ID && c.Samples != nil }) {
		warnings = append(warnings, "each row becomes a new record; to update the records whose IDs the file has, match on id")
	}
	if len(v.Sheets) > 1 && v.request.Sheet == "" {
		warnings = append(warnings, fmt.Sprintf("only the sheet %s is read, of the workbook's %d", problem.Quote(v.Sheet), len(v.Sheets)))
	}
	return warnings
}
