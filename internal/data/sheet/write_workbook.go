package sheet

import (
	"archive/zip"
	"cmp"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// exactDigits is how many digits of a number a spreadsheet keeps.
const exactDigits = 15

// workbookWriter writes one sheet of a new workbook.
type workbookWriter struct {
	file   *excelize.File
	stream *excelize.StreamWriter
	styles map[string]int // by number format
	rows   int
	values []any
}

func writeWorkbook(w io.Writer, title string, header []string, rows func(func([]Cell) error) error) (err error) {
	out := &workbookWriter{file: excelize.NewFile(), styles: map[string]int{}}
	defer func() { err = errors.Join(err, out.file.Close()) }()
	if err := out.begin(sheetName(title), header); err != nil {
		return err
	}
	if err := rows(out.write); err != nil {
		return err
	}
	if err := out.stream.Flush(); err != nil {
		return err
	}
	// Left to itself, excelize builds the whole archive in memory.
	out.file.SetZipWriter(func(io.Writer) excelize.ZipWriter { return zip.NewWriter(w) })
	return out.file.Write(io.Discard)
}

// sheetName leaves out of a title what Excel refuses in the name of a sheet.
func sheetName(title string) string {
	name := []rune(strings.Join(strings.FieldsFunc(title, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`:\/?*[]'`, r) }), " "))
	for len(utf16.Encode(name)) > excelize.MaxSheetNameLength {
		name = name[:len(name)-1]
	}
	return cmp.Or(string(name), "Sheet1")
}

// begin writes a bold header that stays in view, over columns wide enough for a date and time.
func (w *workbookWriter) begin(name string, header []string) (err error) {
	if err := w.file.SetSheetName(w.file.GetSheetName(0), name); err != nil {
		return err
	}
	if w.stream, err = w.file.NewStreamWriter(name); err != nil {
		return err
	}
	bold, err := w.file.NewStyle(&excelize.Style{Font: &excelize.Font{Bold: true}})
	if err != nil {
		return err
	}
	cells := make([]any, len(header))
	for i, text := range header {
		cells[i] = excelize.Cell{StyleID: bold, Value: text}
	}
	w.rows = 1
	return errors.Join(
		w.stream.SetColWidth(1, max(len(header), 1), 20),
		w.stream.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}),
		w.stream.SetRow("A1", cells),
	)
}

func (w *workbookWriter) write(cells []Cell) error {
	if w.rows++; w.rows > MaxRows {
		return problem.Refuse(problem.TooLarge, "", "a workbook holds at most %d rows; choose CSV, or fewer records", MaxRows)
	}
	w.values = w.values[:0]
	for i, cell := range cells {
		if cell.Text == "" {
			w.values = append(w.values, nil)
			continue
		}
		if isTooLong(cell.Text) {
			return problem.Refuse(problem.TooLarge, "", "cell %s%d has more than the %d characters that a workbook holds in one; choose CSV",
				ColumnName(i), w.rows, excelize.TotalCellChars)
		}
		v, format := workbookValue(cell)
		style, err := w.style(format)
		if err != nil {
			return err
		}
		w.values = append(w.values, excelize.Cell{StyleID: style, Value: v})
	}
	return w.stream.SetRow("A"+strconv.Itoa(w.rows), w.values)
}

func isTooLong(text string) bool {
	const limit = excelize.TotalCellChars
	return len(text) > limit && (utf8.RuneCountInString(text) > limit || len(utf16.Encode([]rune(text))) > limit)
}

func (w *workbookWriter) style(format string) (id int, err error) {
	id, known := w.styles[format]
	if !known && format != "" {
		id, err = w.file.NewStyle(&excelize.Style{CustomNumFmt: new(format)})
		w.styles[format] = id
	}
	return id, err
}

// workbookValue returns what excelize is to store for a cell, and its number format. What a
// workbook cannot hold exactly, such as a number of 17 digits or a date of 1850, becomes text.
func workbookValue(cell Cell) (v any, format string) {
	switch cell.Kind {
	case Bool:
		return cell.Text == "true", ""
	case Number, Percent:
		whole, decimals, _ := strings.Cut(cell.Text, ".")
		n, err := strconv.ParseFloat(cell.Text, 64)
		if err != nil || len(strings.TrimLeft(whole+strings.TrimRight(decimals, "0"), "-0")) > exactDigits {
			break
		}
		if cell.Kind == Percent {
			return n, withDecimals(len(decimals)-2) + "%"
		}
		return n, withDecimals(len(decimals))
	case Date:
		if t, err := time.Parse(DateLayout, cell.Text); err == nil && !t.Before(firstTrueDay) {
			return serial(t, epoch1900), "yyyy-mm-dd"
		}
	case DateTime:
		if t, err := time.Parse(DateTimeLayout, cell.Text); err == nil && !t.Before(firstTrueDay) {
			return serial(t, epoch1900), "yyyy-mm-dd hh:mm:ss"
		}
	case Time:
		if t, err := time.Parse(TimeLayout, cell.Text); err == nil {
			return serial(t, t.Truncate(24*time.Hour)), "hh:mm:ss"
		}
	default:
		return cell.Text, "@"
	}
	return delimitedText(cell), "@"
}

func withDecimals(n int) string {
	const most = 30 // that Excel accepts in a format
	if n <= 0 {
		return "0"
	}
	return "0." + strings.Repeat("0", min(n, most))
}
