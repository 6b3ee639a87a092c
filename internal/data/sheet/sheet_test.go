package sheet_test

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/sheet"
	"github.com/draftgate/draftgate/internal/testing/corpus"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// readTable returns a file's header and the rows below it.
func readTable(content string, options sheet.Options) (header []string, rows []sheet.Row, err error) {
	file, err := sheet.Open(strings.NewReader(content), options)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	table, err := file.Table(0, nil)
	if err != nil {
		return nil, nil, err
	}
	for row, err := range table.Rows() {
		if err != nil {
			return nil, nil, err
		}
		rows = append(rows, row)
	}
	return table.Header, rows, nil
}

func joined(cells []sheet.Cell) string {
	var texts []string
	for _, cell := range cells {
		texts = append(texts, cell.Text)
	}
	return strings.TrimRight(strings.Join(texts, "|"), "|")
}

// outline spells a file as "a|b / 2:x|y", or gives its error.
func outline(content string, options sheet.Options) string {
	header, rows, err := readTable(content, options)
	if err != nil {
		return err.Error()
	}
	text := strings.TrimRight(strings.Join(header, "|"), "|")
	for _, row := range rows {
		text += fmt.Sprintf(" / %d:%s", row.Number, joined(row.Cells))
	}
	return text
}

func TestDelimitedFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a\tb\r\né\t2\r\n"))
	for content, want := range map[string]string{
		"a,b\n1,2":                               "a|b / 2:1|2",
		"\uFEFF\"a\";b\r\n9,99;2\n":              "a|b / 2:9,99|2",
		"a|b\r1|2\r":                             "a|b / 2:1|2",
		utf16:                                    "a|b / 2:é|2",
		"sep=;\na,x;b\n1;2\n":                    "a,x|b / 2:1|2",
		"a, \"b\"\n1, \"x, y\"\n":                "a|b / 2:1|x, y",
		"a,b\n\n,\n\"x\ny\",2\n3,4\n":            "a|b / 4:x\ny|2 / 5:3|4",
		"Vendors, May\n\na;b\nx, y;1,5\nz;2,5\n": "a|b / 4:x, y|1,5 / 5:z|2,5",
		"Vendors,,\nFrom:,2026-01-01,\na,b,c\n1,2,3\n":      "a|b|c / 4:1|2|3",
		"Sales\nregion,2025,2026\nnorth,1,2\n":              "region|2025|2026 / 3:north|1|2",
		"name,tags,n\nx,p;q\ny,p;q,1\nz,r;s\n":              "name|tags|n / 2:x|p;q / 3:y|p;q|1 / 4:z|r;s",
		"a,b\n x y\u00a0, \" z \" \n":                       "a|b / 2:x y| z ",
		"```csv\na,b\n1,2\n```":                             "a|b / 3:1|2",
		"price\n9,99\n1,5\n":                                "price / 2:9,99 / 3:1,5",
		"name\nSmith, Ann\nDoe, Jo\n":                       "name / 2:Smith, Ann / 3:Doe, Jo",
		",name\n0,x\n":                                      "Column A|name / 2:0|x",
		"a,b\nx,y\na,b\nz,w\n":                              "a|b / 2:x|y / 4:z|w",
		"a,b\nx,y\np,q,r\n":                                 "a|b / 2:x|y / 3:p|q|r",
		"a,b\n5\" disk,\"Acme\" Ltd\n":                      `a|b / 2:5" disk|"Acme" Ltd`,
		"a,b,c,d\n=\"0123\",'=1+1,'tis,12345678901234567\n": "a|b|c|d / 2:0123|=1+1|'tis|12345678901234567",
	} {
		if got := outline(content, sheet.Options{}); got != want {
			t.Errorf("%q reads as %q, want %q", content, got, want)
		}
	}
}

func TestTheEncodingIsASetting(t *testing.T) {
	content := "name\n" + strings.Repeat("plain\n", 20000) + "Caf\xe9\n"
	_, _, err := readTable(content, sheet.Options{})
	if wrong, ok := errors.AsType[*sheet.EncodingError](err); !ok || wrong.Row != 20002 {
		t.Errorf("as UTF-8: %v", err)
	}
	if got := outline(content, sheet.Options{Encoding: "windows-1252"}); !strings.HasSuffix(got, "20002:Café") {
		t.Errorf("as Windows-1252 it ends with %q", got[len(got)-20:])
	}
}

func archive(parts map[string]string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for name, content := range parts {
		must(io.WriteString(must(w.Create(name)), content))
	}
	must(0, w.Close())
	return out.String()
}

// workbook makes one whose styles are: 0 plain, 1 a date, 2 a postal code, 3 a percentage, 4 a time, 5 a quoted "d".
func workbook(settings, sheetXML, sharedStrings string) string {
	return archive(map[string]string{
		"_rels/.rels":     `<Relationships><Relationship Type="x/officeDocument" Target="xl/workbook.xml"/></Relationships>`,
		"xl/workbook.xml": `<workbook>` + settings + `<sheets><sheet name="Empty" id="e"/><sheet name="Data" id="d"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="e" Type="x/worksheet" Target="e.xml"/><Relationship Id="d" Type="x/worksheet" Target="/xl/d.xml"/>
			<Relationship Type="x/styles" Target="styles.xml"/><Relationship Type="x/sharedStrings" Target="strings.xml"/></Relationships>`,
		"xl/styles.xml": `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="00000"/><numFmt numFmtId="165" formatCode="h:mm\ AM/PM"/><numFmt numFmtId="166" formatCode="[Red]0.0 &quot;days&quot;"/></numFmts>
			<cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="10"/><xf numFmtId="165"/><xf numFmtId="166"/></cellXfs></styleSheet>`,
		"xl/strings.xml": `<sst><si><t>a</t></si>` + sharedStrings + `</sst>`,
		"xl/e.xml":       `<worksheet><sheetData/></worksheet>`,
		"xl/d.xml":       `<worksheet><sheetData><row><c t="s"><v>0</v></c></row>` + sheetXML,
	})
}

const endOfSheet = `</sheetData></worksheet>`

func TestCellsOfAWorkbook(t *testing.T) {
	const from1904 = `<workbookPr date1904="1"/>`
	for _, c := range []struct {
		settings, xml string
		kind          sheet.Kind
		text          string
	}{
		{"", `<c><v>1.1000000000000001</v></c>`, sheet.Number, "1.1"},
		{"", `<c><v>0.30000000000000004</v></c>`, sheet.Number, "0.3"},
		{"", `<c><v>12345678901234567</v></c>`, sheet.Number, "12345678901234567"},
		{"", `<c s="2"><v>123</v></c>`, sheet.Number, "00123"},
		{"", `<c s="5"><v>3</v></c>`, sheet.Number, "3"},
		{"", `<c s="3"><v>7.0000000000000007E-2</v></c>`, sheet.Percent, "0.07"},
		{"", `<c s="1"><v>45000</v></c>`, sheet.Date, "2023-03-15"},
		{from1904, `<c s="1"><v>45000</v></c>`, sheet.Date, "2027-03-16"},
		{"", `<c s="1"><v>1</v></c>`, sheet.Date, "1900-01-01"},
		{"", `<c s="1"><v>45000.5</v></c>`, sheet.DateTime, "2023-03-15T12:00:00"},
		{"", `<c s="4"><v>0.39583333333333331</v></c>`, sheet.Time, "09:30:00"},
		{"", `<c t="d"><v>2026-03-14</v></c>`, sheet.Date, "2026-03-14"},
		{"", `<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`, sheet.Error, "#DIV/0!"},
		{"", `<c><f>1+1</f><v/></c>`, sheet.Error, "a formula that was never calculated"},
		{"", `<c t="inlineStr"><is><t>東京_x000D__x005F_x0041_</t><rPh><t>トウキョウ</t></rPh></is></c>`, sheet.Text, "東京\r_x0041_"},
	} {
		_, rows, err := readTable(workbook(c.settings, `<row r="7">`+c.xml+`</row>`+endOfSheet, ""), sheet.Options{})
		if want := []sheet.Row{{Number: 7, Cells: []sheet.Cell{{Kind: c.kind, Text: c.text}}}}; err != nil || !reflect.DeepEqual(rows, want) {
			t.Errorf("%s reads as %v, %v; want %v", c.xml, rows, err, want)
		}
	}
}

func TestSharedStringsBeyondMemory(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	long := strings.Repeat("<si><t>"+strings.Repeat("x", 1<<20)+"</t></si>", 8)
	content := workbook("", `<row><c t="s"><v>10</v></c></row><row><c t="s"><v>9</v></c></row>`+endOfSheet, long+`<si><t>nine</t></si><si><t>ten</t></si>`)
	if got := outline(content, sheet.Options{}); got != "a / 2:ten / 3:nine" {
		t.Error(got)
	}
	if left := must(os.ReadDir(os.TempDir())); len(left) > 0 {
		t.Errorf("%s was left behind", left[0].Name())
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	whole := workbook("", `<row><c><v>1</v></c></row>`+endOfSheet, "")
	for name, c := range map[string]struct{ content, want string }{
		"empty":                {"\n\n", "is empty"},
		"picture":              {"\x89PNG\r\n\x1a\n\x00\x00", "not a spreadsheet"},
		"PDF":                  {"%PDF-1.7\n", "not a spreadsheet"},
		"web page":             {"<html><table></table></html>", "not a spreadsheet"},
		"JSON":                 {`[{"a":1,"b":2}]`, "not a spreadsheet"},
		"other archive":        {archive(map[string]string{"a.txt": "a"}), "not a spreadsheet"},
		"XLS":                  {"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1", "old Office format"},
		"archive cut short":    {whole[:len(whole)-30], "cut short"},
		"sheet cut at a row":   {workbook("", `<row><c><v>1</v></c></row>`, ""), "cut short"},
		"sheet cut in a cell":  {workbook("", `<row><c><v>1`, ""), "cut short"},
		"missing string":       {workbook("", `<row><c t="s"><v>1</v></c></row>`+endOfSheet, ""), "damaged"},
		"cut in a quote":       {"a,b\n1,2\n3,\"x", "row 3 opens a quote"},
		"quote left open":      {"a,b\n1,\"x\n2,\"y\"\n", "row 2 opens a quote"},
		"cut in a row":         {"a,b,c\n1,2,3\n4,5", "middle of row 3"},
		"one header twice":     {"Name,x,name \n1,2,3\n", `columns A and C both have the header "name"`},
		"too many rows":        {"a\n" + strings.Repeat("\n", sheet.MaxRows) + "x\n", "more than 1048576 rows"},
		"too many columns":     {strings.Repeat("a,", sheet.MaxColumns+1), "longer than a spreadsheet"},
		"a row that is a bomb": {workbook("", `<row><c><v>`+strings.Repeat("1", 5<<20)+`</v></c></row>`+endOfSheet, ""), "too large"},
	} {
		_, _, err := readTable(c.content, sheet.Options{})
		if err == nil || problem.CodeOf(err) == problem.Internal || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want a refusal with %q", name, err, c.want)
		}
	}
	if got := outline(whole, sheet.Options{Sheet: "Other"}); !strings.Contains(got, "its sheets are Empty, Data") {
		t.Error(got)
	}
}

func write(format sheet.Format, header []string, rows ...[]sheet.Cell) (string, error) {
	var out strings.Builder
	err := sheet.Write(&out, format, "Orders: [all]", header, func(write func([]sheet.Cell) error) error {
		for _, row := range rows {
			if err := write(row); err != nil {
				return err
			}
		}
		return nil
	})
	return out.String(), err
}

func TestWrittenCellsKeepTheirTypes(t *testing.T) {
	row := []sheet.Cell{
		{Kind: sheet.Text, Text: "=1+1"}, {Kind: sheet.Text, Text: "0123"}, {Kind: sheet.Number, Text: "-12.50"}, {Kind: sheet.Number, Text: "1.125"}, {Kind: sheet.Number, Text: "12345678901234567"}, {Kind: sheet.Percent, Text: "0.125"}, {},
		{Kind: sheet.Bool, Text: "true"}, {Kind: sheet.Date, Text: "2026-03-14"}, {Kind: sheet.Date, Text: "1850-01-01"}, {Kind: sheet.DateTime, Text: "2026-03-14T09:30:00.25"}, {Kind: sheet.Time, Text: "09:30:00"},
	}
	header := strings.Split("@a b c d e f g h i j k l", " ")
	want := "\uFEFF'@a,b,c,d,e,f,g,h,i,j,k,l\r\n'=1+1,0123,-12.50,1.1250,12345678901234567,12.5%,,true,2026-03-14,1850-01-01,2026-03-14 09:30:00.25,09:30:00\r\n"
	if got := must(write(sheet.CSV, header, row)); got != want {
		t.Errorf("CSV is %q", got)
	}

	content := must(write(sheet.XLSX, header, row))
	shown := must(must(excelize.OpenReader(strings.NewReader(content))).GetRows("Orders all"))[1]
	if got := strings.Join(shown, "|"); got != "=1+1|0123|-12.50|1.125|12345678901234567|12.5%||TRUE|2026-03-14|1850-01-01|2026-03-14 09:30:00|09:30:00" {
		t.Errorf("a spreadsheet shows %s", got)
	}
	row[2].Text, row[4].Kind, row[9].Kind = "-12.5", sheet.Text, sheet.Text
	if _, rows, err := readTable(content, sheet.Options{}); err != nil || !slices.Equal(rows[0].Cells, row) {
		t.Errorf("it reads back as %v, %v", rows, err)
	}
	if _, err := write(sheet.XLSX, header, []sheet.Cell{{Text: strings.Repeat("x", 40000)}}); problem.CodeOf(err) != problem.TooLarge {
		t.Errorf("a cell that Excel would cut: %v", err)
	}
}

func TestWrittenTextReadsBackUnchanged(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "é", "1", " ", ",", ";", "|", "\t", "\n", "\r", `"`, "'", "=", "-", "<", "&", "_x0041_", "_x0041", "\v", "😀"})
	rapid.Check(t, func(t *rapid.T) {
		header := []string{"one", "two", "three"}[:rapid.IntRange(2, 3).Draw(t, "columns")]
		rows := make([][]sheet.Cell, 3)
		for i := range rows {
			for range header {
				rows[i] = append(rows[i], sheet.Cell{Text: strings.Join(slices.Insert(rapid.SliceOfN(piece, 2, 5).Draw(t, "text"), rapid.IntRange(0, 2).Draw(t, "at"), "."), "")})
			}
		}
		format := rapid.SampledFrom([]sheet.Format{sheet.CSV, sheet.TSV, sheet.XLSX}).Draw(t, "format")
		gotHeader, got, err := readTable(must(write(format, header, rows...)), sheet.Options{})
		if err != nil || !slices.Equal(gotHeader, header) || !slices.EqualFunc(got, rows, func(a sheet.Row, b []sheet.Cell) bool { return slices.Equal(a.Cells, b) }) {
			t.Fatalf("%q reads back as %q %v, %v", rows, gotHeader, got, err)
		}
	})
}

func TestCSVSpectrum(t *testing.T) {
	for _, path := range corpus.Sheets(t, "csv-spectrum/*.csv") {
		var got, want []map[string]string
		must(0, json.Unmarshal(must(os.ReadFile(strings.TrimSuffix(path, "csv")+"json")), &want))
		header, rows, err := readTable(string(must(os.ReadFile(path))), sheet.Options{})
		for i, row := range rows {
			got = append(got, map[string]string{})
			for column, name := range header {
				got[i][name] = row.Cell(column).Text
			}
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s reads as %q, %v", filepath.Base(path), got, err)
		}
	}
}

func TestWorkbooksOfOtherPrograms(t *testing.T) {
	// The expected files of these hold what a spreadsheet displays, and a Cell holds the value.
	values := map[string][]string{
		"datetime":   {"2011-09-15T15:22:00"},
		"float":      {"0.103", "0.276", "0.103", "0.276"},
		"junk-small": {"1940-03-29|2008-07-25|2008-07-25|2009-04-08|test|false"},
		"percentage": {"0.01234", "0.5", "0.005", "0.00005"},
	}
	respell := strings.NewReplacer("True", "true", "False", "false", "empty_column|h", "empty_column")
	for _, path := range corpus.Sheets(t, "*/*.xlsx") {
		name := strings.TrimSuffix(filepath.Base(path), ".xlsx")
		expected, options := strings.TrimSuffix(path, "xlsx")+"expected.csv", sheet.Options{}
		if name == "test" || name == "sheets" {
			expected = filepath.Join(filepath.Dir(path), "testxlsx_converted.csv")
		}
		if name == "sheets" {
			options.Sheet = "data"
		}
		want := values[name]
		if want == nil {
			for _, record := range must(csv.NewReader(bytes.NewReader(must(os.ReadFile(expected)))).ReadAll()) {
				if line := strings.TrimRight(strings.Join(record, "|"), "|"); line != "" {
					want = append(want, respell.Replace(line))
				}
			}
		}
		var got []string
		file := must(sheet.Open(bytes.NewReader(must(os.ReadFile(path))), options))
		for row, err := range file.Rows() {
			got = append(got, joined(must(row, err).Cells))
		}
		if err := file.Close(); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s reads as\n%q, %v; want\n%q", name, got, err, want)
		}
	}
}
