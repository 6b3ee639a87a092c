package sheet

import (
	"archive/zip"
	"compress/flate"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
)

const (
	// maxUnpackedBytes bounds the time that a small, tightly packed workbook can take.
	maxUnpackedBytes = 2 << 30
	// maxIndexBytes bounds the parts that are decoded whole.
	maxIndexBytes = 16 << 20
)

// workbook is an XLSX file that is open for reading. excelize does not do this job:
// its stream of rows does not tell a date from a number, and takes damage for the end.
type workbook struct {
	parts   map[string]*zip.File // by path in lower case
	epoch   time.Time
	formats []numberFormat // by a cell's style
	strings sharedStrings
}

// relationship leads from one part of a workbook to another.
type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

type sheetEntry struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	ID    string `xml:"id,attr"`
}

func openWorkbook(source io.ReadSeeker, wanted string) (*File, error) {
	size, err := source.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(&seekingReader{source, size}, size)
	if err != nil {
		return nil, damaged(err)
	}
	w := &workbook{parts: map[string]*zip.File{}, epoch: epoch1900}
	for _, part := range archive.File {
		w.parts[strings.ToLower(strings.ReplaceAll(part.Name, `\`, "/"))] = part
	}
	file, err := w.open(wanted)
	if err != nil {
		return nil, errors.Join(err, w.strings.close())
	}
	return file, nil
}

func (w *workbook) open(wanted string) (*File, error) {
	top, err := w.relationships("")
	if err != nil {
		return nil, err
	}
	main := target(top, "officeDocument", "")
	if !strings.HasSuffix(main, ".xml") {
		return nil, notASheet()
	}
	var index struct {
		Settings struct {
			Date1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []sheetEntry `xml:"sheets>sheet"`
	}
	if err := w.decode(main, &index); err != nil {
		return nil, err
	}
	if len(index.Sheets) == 0 {
		return nil, notASheet()
	}
	if index.Settings.Date1904 {
		w.epoch = epoch1904
	}
	related, err := w.relationships(main)
	if err != nil {
		return nil, err
	}
	if err := w.readFormats(target(related, "styles", "")); err != nil {
		return nil, err
	}
	if part := target(related, "sharedStrings", ""); part != "" {
		if err := w.stream(part, w.strings.read); err != nil {
			return nil, err
		}
	}
	return w.choose(index.Sheets, related, wanted)
}

// choose opens the sheet of a name or, given none, the first visible one that has a row.
func (w *workbook) choose(sheets []sheetEntry, related []relationship, wanted string) (*File, error) {
	file := &File{close: w.strings.close}
	for _, entry := range sheets {
		part := target(related, "worksheet", entry.ID)
		visible := entry.State == "" || entry.State == "visible"
		if part == "" { // a chart
			continue
		}
		if visible {
			file.Sheets = append(file.Sheets, entry.Name)
		}
		named := strings.EqualFold(strings.TrimSpace(wanted), strings.TrimSpace(entry.Name))
		if file.Sheet != "" || !named && (wanted != "" || !visible) {
			continue
		}
		file.read = func(yield func(Row) bool) error {
			return w.stream(part, func(in *tokens) error { return w.readRows(in, yield) })
		}
		for _, err := range file.Rows() {
			if err != nil {
				return nil, err
			}
			named = true
			break
		}
		if named {
			file.Sheet = entry.Name
		}
	}
	if file.read == nil {
		return nil, problem.Refuse(problem.Invalid, "sheet", "the workbook has no sheet %s; its sheets are %s", problem.Quote(wanted), strings.Join(file.Sheets, ", "))
	}
	return file, nil
}

// relationships returns those of a part, or of the archive, with targets that are whole paths.
func (w *workbook) relationships(part string) ([]relationship, error) {
	folder, name := path.Split(part)
	var list struct {
		All []relationship `xml:"Relationship"`
	}
	listing := folder + "_rels/" + name + ".rels"
	if w.parts[listing] == nil {
		return nil, notASheet()
	}
	err := w.decode(listing, &list)
	for i, r := range list.All {
		whole, isWhole := strings.CutPrefix(r.Target, "/")
		if !isWhole {
			whole = path.Join(folder, r.Target)
		}
		list.All[i].Target = strings.ToLower(whole)
	}
	return list.All, err
}

// target returns the part of a type, and of an id if one is given, or "".
func target(related []relationship, partType, id string) string {
	for _, r := range related {
		if path.Base(r.Type) == partType && (id == "" || r.ID == id) {
			return r.Target
		}
	}
	return ""
}

func (w *workbook) readFormats(part string) error {
	if part == "" {
		return nil
	}
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Custom []format `xml:"numFmts>numFmt"`
		Cells  []format `xml:"cellXfs>xf"`
	}
	if err := w.decode(part, &styles); err != nil {
		return err
	}
	custom := map[int]numberFormat{}
	for _, f := range styles.Custom {
		custom[f.ID] = customFormat(problem.Shorten(f.Code, 255)) // Excel allows no longer one
	}
	for _, style := range styles.Cells {
		f, isCustom := custom[style.ID]
		if !isCustom {
			f = builtInFormat(style.ID)
		}
		w.formats = append(w.formats, f)
	}
	return nil
}

// decode reads a small part into a struct.
func (w *workbook) decode(part string, into any) error {
	return w.stream(part, func(in *tokens) error {
		in.allowance.N = maxIndexBytes
		return in.Decode(into)
	})
}

// stream passes the XML of a part to read.
func (w *workbook) stream(name string, read func(*tokens) error) error {
	part := w.parts[name]
	if part == nil {
		return damaged(zip.ErrFormat)
	}
	if part.UncompressedSize64 > maxUnpackedBytes { // archive/zip reads no more than this size
		return tooLarge("this workbook unpacks to more than %d GiB", maxUnpackedBytes>>30)
	}
	content, err := part.Open()
	if err != nil {
		return damaged(err)
	}
	in := newTokens(content)
	if err = errors.Join(read(in), content.Close()); err != nil && in.allowance.N <= 0 {
		return problem.Refuse(problem.TooLarge, "", "this workbook has a row or a list of styles that is too large to read; save the sheet as CSV")
	}
	return damaged(err)
}

var errMalformed = errors.New("sheet: malformed workbook")

// damaged turns an error that the file's bytes caused into a refusal, and leaves any other as it is.
func damaged(err error) error {
	_, badXML := errors.AsType[*xml.SyntaxError](err)
	_, badPacking := errors.AsType[flate.CorruptInputError](err)
	_, badNumber := errors.AsType[*strconv.NumError](err)
	isCause := func(cause error) bool { return errors.Is(err, cause) }
	if badXML || badPacking || badNumber || slices.ContainsFunc([]error{errMalformed, zip.ErrFormat, zip.ErrAlgorithm, zip.ErrChecksum, io.EOF, io.ErrUnexpectedEOF}, isCause) {
		return refuse("this workbook is damaged or was cut short; save or send it again")
	}
	return err
}

// seekingReader serves one reader at a time. It seeks only when a read does
// not follow the last one, so a source that is a download goes on streaming.
type seekingReader struct {
	source io.ReadSeeker
	offset int64
}

func (r *seekingReader) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, errMalformed
	}
	if offset != r.offset {
		if _, err := r.source.Seek(offset, io.SeekStart); err != nil {
			return 0, err
		}
	}
	n, err := io.ReadFull(r.source, p)
	r.offset = offset + int64(n)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}
