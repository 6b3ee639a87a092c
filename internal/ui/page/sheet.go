package page

import (
	"strconv"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/files"
	"github.com/draftgate/draftgate/internal/data/importer"
)

// SheetInput returns an input for a spreadsheet.
func (r *Request) SheetInput(name string) FileInput {
	in := r.FileInput(name)
	in.Accept, in.Required = ".csv,.tsv,.txt,.xlsx,.xlsm", true
	return in
}

// RequiredUpload is Upload for an input that must have a file.
func (r *Request) RequiredUpload(input string) (*files.File, error) {
	file, err := r.Upload(input)
	if file == nil && err == nil {
		err = problem.Refuse(problem.Invalid, problem.Path(input), "choose a file")
	}
	return file, err
}

// SheetSource returns how the page's address says to read an uploaded file.
func (r *Request) SheetSource(fileID string) importer.Source {
	query := r.URL.Query()
	row, _ := strconv.Atoi(query.Get("headerRow")) // without a number, the header is found
	return importer.Source{FileID: fileID, Sheet: query.Get("sheet"), Encoding: query.Get("encoding"), HeaderRow: max(row, 0)}
}

// SheetReading is the dot of the template "sheet-reading", a form that loads the page again with another SheetSource.
type SheetReading struct {
	importer.Source
	// Sheets are those of a workbook.
	Sheets []string
	// Form has the problems of the page.
	Form Form
}

// Encoding is a choice of encoding.
type Encoding struct{ Name, Label string }

// Encodings lists those in which spreadsheets save text.
func (SheetReading) Encodings() []Encoding {
	return []Encoding{
		{"", "UTF-8"},
		{"windows-1252", "Western (Windows-1252)"}, {"macintosh", "Western (Mac Roman)"}, {"windows-1250", "Central European (Windows-1250)"},
		{"windows-1257", "Baltic (Windows-1257)"}, {"windows-1251", "Cyrillic (Windows-1251)"}, {"windows-1253", "Greek (Windows-1253)"},
		{"windows-1254", "Turkish (Windows-1254)"}, {"windows-1255", "Hebrew (Windows-1255)"}, {"windows-1256", "Arabic (Windows-1256)"},
		{"windows-874", "Thai (Windows-874)"}, {"windows-1258", "Vietnamese (Windows-1258)"}, {"shift_jis", "Japanese (Shift JIS)"},
		{"gb18030", "Simplified Chinese (GB 18030)"}, {"big5", "Traditional Chinese (Big5)"}, {"euc-kr", "Korean (EUC-KR)"}, {"utf-16le", "UTF-16"},
	}
}
