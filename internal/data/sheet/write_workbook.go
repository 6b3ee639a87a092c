package sheet

import (
	"archive/zip"
	"bufio"
	"cmp"
	"compress/flate"
	"fmt"
	"html"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// ExactDigits is how many digits of a number a spreadsheet keeps.
const ExactDigits = 15

// These are counted in UTF-16.
const maxNameLength, maxCellLength = 31, 32767

// heldBytes of a workbook are held back, so that all but a long one can be refused before its first byte.
const heldBytes = 1 << 20

const (
	schemas       = "http://schemas.openxmlformats.org/"
	spreadsheetML = schemas + "spreadsheetml/2006/main"
	relations     = schemas + "officeDocument/2006/relationships"
	partType      = "application/vnd.openxmlformats-officedocument.spreadsheetml."
)

// The styles of a workbook are the default, the header's, and then one for each number format.
const headerStyle, firstFormatStyle = 1, 2

// workbookWriter writes the rows of a workbook's only sheet. Excelize would send nothing before
// the last row, and would replace the control characters in text.
type workbookWriter struct {
	out     io.Writer
	formats []string
	rows    int
	line    []byte
}

func writeWorkbook(w io.Writer, title string, header []string, rows func(func([]Cell) error) error) error {
	held := bufio.NewWriterSize(w, heldBytes)
	archive := zip.NewWriter(held)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	book := new(workbookWriter)
	text := func(format string, args ...any) func(io.Writer) error {
		return func(w io.Writer) error { _, err := fmt.Fprintf(w, format, args...); return err }
	}
	const relationships = `<Relationships xmlns="` + schemas + `package/2006/relationships">%s</Relationships>`
	relation := func(kind, target string) string {
		return `<Relationship Id="` + kind + `" Type="` + relations + "/" + kind + `" Target="` + target + `"/>`
	}
	for _, part := range []struct {
		name  string
		write func(io.Writer) error
	}{
		{"[Content_Types].xml", text(`<Types xmlns="%spackage/2006/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>`+
			`<Default Extension="xml" ContentType="application/xml"/><Override PartName="/xl/workbook.xml" ContentType="%[2]ssheet.main+xml"/>`+
			`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="%[2]sworksheet+xml"/><Override PartName="/xl/styles.xml" ContentType="%[2]sstyles+xml"/></Types>`, schemas, partType)},
		{"_rels/.rels", text(relationships, relation("officeDocument", "xl/workbook.xml"))},
		{"xl/_rels/workbook.xml.rels", text(relationships, relation("worksheet", "worksheets/sheet1.xml")+relation("styles", "styles.xml"))},
		{"xl/workbook.xml", text(`<workbook xmlns="%s" xmlns:r="%s"><bookViews><workbookView/></bookViews><sheets><sheet name="%s" sheetId="1" r:id="worksheet"/></sheets></workbook>`,
			spreadsheetML, relations, appendEscaped(nil, sheetName(title)))},
		{"xl/worksheets/sheet1.xml", func(w io.Writer) error { return book.writeSheet(w, header, rows) }},
		{"xl/styles.xml", book.writeStyles},
	} {
		file, err := archive.Create(part.name)
		if err != nil {
			return err
		}
		if _, err := io.WriteString(file, `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>`+"\n"); err != nil {
			return err
		}
		if err := part.write(file); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return held.Flush()
}

// sheetName leaves out of a title what Excel refuses in the name of a sheet.
func sheetName(title string) string {
	name := []rune(strings.Join(strings.FieldsFunc(title, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`:\/?*[]'`, r) }), " "))
	for len(utf16.Encode(name)) > maxNameLength {
		name = name[:len(name)-1]
	}
	return cmp.Or(string(name), "Sheet1")
}

// writeSheet writes a bold header that stays in view, over columns wide enough for a date and time.
func (w *workbookWriter) writeSheet(out io.Writer, header []string, rows func(func([]Cell) error) error) error {
	w.out = out
	w.line = fmt.Appendf(nil, `<worksheet xmlns="%s"><sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>`+
		`<cols><col min="1" max="%d" width="20" customWidth="1"/></cols><sheetData>`, spreadsheetML, max(len(header), 1))
	if err := w.write(textCells(header)); err != nil {
		return err
	}
	if err := rows(w.write); err != nil {
		return err
	}
	_, err := io.WriteString(out, `</sheetData></worksheet>`)
	return err
}

func (w *workbookWriter) write(cells []Cell) error {
	if w.rows++; w.rows > MaxRows {
		return problem.Refuse(problem.TooLarge, "", "a workbook holds at most %d rows; choose CSV, or fewer records", MaxRows)
	}
	line := fmt.Appendf(w.line, `<row r="%d">`, w.rows)
	for i, cell := range cells {
		if cell.Text == "" {
			continue
		}
		if isTooLong(cell.Text) {
			return problem.Refuse(problem.TooLarge, "", "cell %s%d has more than the %d characters that a workbook holds in one; choose CSV",
				ColumnName(i), w.rows, maxCellLength)
		}
		v, format := workbookValue(cell)
		line = fmt.Appendf(line, `<c r="%s%d" s="%d"`, ColumnName(i), w.rows, w.style(format))
		switch v := v.(type) {
		case bool:
			digit := byte('0')
			if v {
				digit = '1'
			}
			line = append(append(append(line, ` t="b"><v>`...), digit), `</v></c>`...)
		case float64:
			line = append(strconv.AppendFloat(append(line, `><v>`...), v, 'f', -1, 64), `</v></c>`...)
		case string:
			line = append(appendEscaped(append(line, ` t="inlineStr"><is><t xml:space="preserve">`...), v), `</t></is></c>`...)
		}
	}
	line = append(line, `</row>`...)
	_, err := w.out.Write(line)
	w.line = line[:0]
	return err
}

// appendEscaped writes text as XML, with _x000D_ for a character that XML cannot hold, and for the _ of what looks like that.
func appendEscaped(line []byte, text string) []byte {
	text = html.EscapeString(text)
	for i, r := range text {
		if r < ' ' && r != '\n' && r != '\t' || r == 0xFFFE || r == 0xFFFF || r == '_' && isLikeEscape(text[i:]) {
			line = fmt.Appendf(line, "_x%04X_", r)
		} else {
			line = utf8.AppendRune(line, r)
		}
	}
	return line
}

// isLikeEscape does not ask for the closing _, which the escape of the next character may supply.
func isLikeEscape(text string) bool {
	return len(text) > 6 && text[1] == 'x' && strings.Trim(text[2:6], "0123456789abcdefABCDEF") == ""
}

func isTooLong(text string) bool {
	return len(text) > maxCellLength && (utf8.RuneCountInString(text) > maxCellLength || len(utf16.Encode([]rune(text))) > maxCellLength)
}

func (w *workbookWriter) style(format string) int {
	if w.rows == 1 {
		return headerStyle
	}
	if !slices.Contains(w.formats, format) {
		w.formats = append(w.formats, format)
	}
	return firstFormatStyle + slices.Index(w.formats, format)
}

func (w *workbookWriter) writeStyles(out io.Writer) error {
	const firstCustomFormat = 164
	var formats, styles []byte
	for i, format := range w.formats {
		formats = fmt.Appendf(formats, `<numFmt numFmtId="%d" formatCode="%s"/>`, firstCustomFormat+i, format)
		styles = fmt.Appendf(styles, `<xf numFmtId="%d" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>`, firstCustomFormat+i)
	}
	_, err := fmt.Fprintf(out, `<styleSheet xmlns="%s"><numFmts count="%d">%s</numFmts>`+
		`<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="11"/><name val="Calibri"/></font></fonts>`+
		`<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>`+
		`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>`+
		`<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>`+
		`<cellXfs count="%d"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/><xf numFmtId="0" fontId="1" fillId="0" borderId="0" xfId="0" applyFont="1"/>%s</cellXfs>`+
		`<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`,
		spreadsheetML, len(w.formats), formats, firstFormatStyle+len(w.formats), styles)
	return err
}

// workbookValue returns the bool, float64 or string to store for a cell, and its number format. What a
// workbook cannot hold exactly, such as a number of 17 digits or a date of 1850, becomes text.
func workbookValue(cell Cell) (v any, format string) {
	switch cell.Kind {
	case Bool:
		return cell.Text == "true", "General"
	case Number, Percent:
		whole, decimals, _ := strings.Cut(cell.Text, ".")
		n, err := strconv.ParseFloat(cell.Text, 64)
		if err != nil || len(strings.TrimLeft(whole+strings.TrimRight(decimals, "0"), "-0")) > ExactDigits {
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
