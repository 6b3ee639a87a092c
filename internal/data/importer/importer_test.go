package importer_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
	"github.com/xuri/excelize/v2"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/datachange"
	"github.com/draftgate/draftgate/internal/data/files"
	"github.com/draftgate/draftgate/internal/data/importer"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/sheet"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/internal/testing/corpus"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// office has vendors and their parts. A clerk sees only their own vendors, and no part's cost.
type office struct {
	*apptest.App
	t      *testing.T
	person auth.Human
}

func newOffice(t *testing.T) *office {
	t.Parallel()
	o := &office{App: apptest.New(t), t: t}
	o.person = o.Admin
	o.Publish(
		apptest.Item(metadata.TypeObject, "vendor", `{"name":"vendor","label":"Vendor","fields":{"name":{"type":"text"},"code":{"type":"text","unique":true}}}`),
		apptest.Item(metadata.TypeObject, "part", `{"name":"part","label":"Part","fields":{
			"name":{"type":"text"},"code":{"type":"text","label":"Part no.","unique":true},"price":{"type":"number"},"cost":{"type":"number"},"share":{"type":"percent"},
			"made":{"type":"date"},"sold":{"type":"date"},"seen":{"type":"datetime"},"active":{"type":"boolean"},
			"state":{"type":"select","options":[{"value":"in_stock","label":"In stock"},{"value":"gone","label":"Sold out"}]},
			"vendor":{"type":"lookup","reference":"vendor"},"others":{"type":"lookup","reference":"vendor","multiple":true},"within":{"type":"lookup","reference":"part"},"buyer":{"type":"user"},"notes":{"type":"textarea"},
			"twice":{"type":"formula","returnType":"text","expression":"record.name + record.name"}}}`),
		apptest.Item(metadata.TypePermission, "clerk", `{"name":"clerk","label":"Clerk","objects":{"vendor":{"allowRead":true},
			"part":{"allowRead":true,"allowCreate":true,"allowEdit":true}},"fields":{"part.cost":{"readable":false,"editable":false}}}`),
	)
	return o
}

func (o *office) upload(content string) string {
	return must(o.Files.Store(o.t.Context(), o.person.Principal(), files.Upload{Name: "parts.csv", Body: strings.NewReader(content)})).ID
}

// draft imports a file. options are members of the arguments, as JSON.
func (o *office) draft(object, content, options string) (*datachange.Change, error) {
	arguments := fmt.Sprintf(`{"op":"import","objectName":%q,"fileId":%q,%s`, object, o.upload(content), options)
	return o.DraftChange(o.person.Principal(), *must(shape.DecodeArguments[datachange.DraftInput]([]byte(strings.TrimSuffix(arguments, ",") + "}"))))
}

func (o *office) apply(change *datachange.Change) *datachange.Change {
	must(o.DataChanges.Apply(o.t.Context(), o.person, change.ID, datachange.ApplyInput{Revision: change.Revision, SkipRefused: true}))
	must(0, o.DataChanges.RunDue(o.t.Context()))
	return must(o.DataChanges.Get(o.t.Context(), o.person.Principal(), datachange.GetInput{ChangeID: change.ID}))
}

func (o *office) load(object, content, options string) *datachange.Change {
	return o.apply(must(o.draft(object, content, options)))
}

// stored gives some fields of each record, sorted, with a lookup as its record's name.
func (o *office) stored(object string, fields ...string) string {
	var rows []string
	must(0, o.Records.Read(o.t.Context(), o.Admin.Principal(), false, func(s *records.Session) error {
		rows = nil
		for _, record := range must(s.Query(records.Query{Object: object, Limit: 100})).Records {
			var texts []string
			for _, name := range fields {
				v, _ := record.Field(name)
				if id, isID := v.(string); isID && s.Catalog.Object(object).Def.Field(name).Target() != "" {
					v, _ = must(s.Get(s.Catalog.Object(object).Def.Field(name).Target(), id)).Field("name")
				}
				texts = append(texts, value.Text(v))
			}
			rows = append(rows, strings.Join(texts, "|"))
		}
		return nil
	}))
	slices.Sort(rows)
	return strings.Join(rows, " / ")
}

// outcome gives the values of each planned row and then each problem, or the refusal of the file.
func outcome(change *datachange.Change, err error) string {
	if err != nil {
		return err.Error()
	}
	var parts []string
	for _, sample := range change.Samples {
		parts = append(parts, string(must(json.Marshal(sample.After, json.Deterministic(true)))))
	}
	for _, p := range change.Problems {
		parts = append(parts, fmt.Sprintf("row %d %s: %s", p.Row, p.Field, p.Message))
	}
	return strings.Join(parts, "\n")
}

func wantAll(t *testing.T, what, got string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			t.Errorf("%q gives\n%s\nwhich lacks %s", what, got, part)
		}
	}
}

func TestTheWholeFileSettlesItsConventionsOrAsks(t *testing.T) {
	o := newOffice(t)
	for _, c := range []struct {
		content, options string
		want             []string
	}{
		{"Part no.,name\n0123,vmx-15\n12345678901234567,b\n", "", []string{`"code":"0123"`, `"name":"vmx-15"`, `"code":"12345678901234567"`}},
		{"name;price\na;9,99\nb;1.250\n", "", []string{`"price":9.99`, `"price":1250`}},
		{"name;price\na;1.250\n", "", []string{`decimal: "1.250" in row 2 under "price"`}},
		{"name;price\na;1.250\n", `"decimal":"."`, []string{`"price":1.25`}},
		{"name;price\na;1.250\nb;1,5\nc;1.5\n", "", []string{`decimal: "1.250"`}},
		{"made,sold\n01/02/2027,13/02/2027\n", "", []string{`"made":"2027-02-01"`, `"sold":"2027-02-13"`}},
		{"made,sold\n01/02/2027,03/02/2027\n", "", []string{`dateOrder: "01/02/2027"`, "1 February", "2 January"}},
		{"made,sold\n01/02/2027,03/02/2027\n", `"dateOrder":"mdy"`, []string{`"made":"2027-01-02"`, `"sold":"2027-03-02"`}},
		{"made\n01/02/2027\n13/02/2027\n02/13/2027\n", "", []string{"dateOrder: "}},
		{"made\n13/02/2027\n", `"dateOrder":"mdy"`, []string{"row 2 made: ", "write the month first"}},
		{"made\n3/14/55\n", "", []string{`century: "3/14/55"`, "1955", "2055"}},
		{"made\n3/14/55\n", `"century":1950`, []string{`"made":"1955-03-14"`}},
		{"made,price,colour\n1/2/55,1.250,red\n", "", []string{"dateOrder: ", "century: ", "decimal: ", "columns.colour: "}},
		{"name\nCaf\xe9\n", "", []string{"encoding: row 2", "windows-1252"}},
		{"name\nCaf\xe9\n", `"encoding":"windows-1252"`, []string{`"name":"Café"`}},
		{"seen\n2027-07-01 09:30\n", `"timezone":"Europe/Berlin"`, []string{`"seen":"2027-07-01T07:30:00.000Z"`}},
		{"Parts\n\n STATE ;Active;Share;Price (€)\nsold OUT;ja;12,5 %;1.234,50 €\n", "", []string{`"state":"gone"`, `"active":true`, `"share":0.125`, `"price":1234.5`}},
		{"state\nＩｎ  ｓｔｏｃｋ\n", "", []string{`"state":"in_stock"`}},
		{"name,Name\na,b\n", "", []string{"columns A and B"}},
		{"code,Part no.\na,b\n", "", []string{`"code" and "Part no." both fill code`}},
		{"Title,Old,name\na,b,c\n", `"columns":{"title":"name","Old":null,"name":"code"}`, []string{`"name":"a"`, `"code":"c"`}},
		{"name\na\n", `"columns":{"nome":"name"}`, []string{`no column "nome"`}},
		{"name\na\n", `"columns":{"name":"twice"}`, []string{"twice is read-only"}},
		{"name\na\n", `"matchOn":["code"]`, []string{"no column holds code"}},
		{"name,price,code\nTotal,5,\nAcme Ltd,,\nSubtotal,5,\nb,1,\nSum:,6,\n\nMade on Friday,,\n", "", []string{`"name":"Total"`, `"name":"Acme Ltd"`, "row 4 : ", "row 6 : ", "row 8 : this row looks like a note"}},
		{"name,price\n", "", []string{"no rows below its header"}},
		{"name,price\nSmith, Ann,5\nb,1\nc,x\nTotal,6\n", "", []string{`row 2 : "5" is in column C`, `"name":"b"`, "row 4 price: ", "row 5 : this row looks like a total"}},
	} {
		wantAll(t, c.content, outcome(o.draft("part", c.content, c.options)), c.want...)
	}
}

func TestACoverSheetIsPassedOver(t *testing.T) {
	o := newOffice(t)
	workbook := excelize.NewFile()
	must(0, workbook.SetCellStr("Sheet1", "A1", "Stock in May"))
	must(workbook.NewSheet("Empty"))
	must(workbook.NewSheet("Parts"))
	must(0, workbook.SetSheetCol("Parts", "A1", &[]string{"Name", "bolt"}))
	content := must(workbook.WriteToBuffer()).String()
	change := must(o.draft("part", content, ""))
	wantAll(t, "the workbook", outcome(change, nil)+fmt.Sprint(change.Notes), `"name":"bolt"`, `only the sheet "Parts"`)
	wantAll(t, "its cover", outcome(o.draft("part", content, `"sheet":"Sheet1"`)), "no rows below its header")
}

func TestLookupsFindOneRecordOrRefuseTheRow(t *testing.T) {
	o := newOffice(t)
	o.load("vendor", "name,code\nAcme,V1\nTwin,V2\ntwin,V3\n", "")
	change := o.load("part", "name,vendor,others,buyer,within\n"+
		"bolt, ACME ,V2; v3,"+strings.ToUpper(o.Admin.Principal().User.Email)+",frame\n"+
		"frame,v2,,,bike\nbike,,,,\nnut,Twin,,,\npin,Nobody,,,\ncap,,,,nut\nhen,,,,egg\negg,,,,hen\n", "")
	if got, want := o.stored("part", "name", "vendor", "within", "buyer"), "bike||| / bolt|Acme|frame|"+o.Admin.Principal().User.DisplayName()+" / frame|Twin|bike|"; got != want {
		t.Errorf("stored %s, want %s", got, want)
	}
	wantAll(t, "the import", outcome(change, nil), `row 5 vendor: more than one vendor is called "Twin"`, `"V2"`, `"V3"`, `row 6 vendor: no vendor`, "row 7 : this row points to row 5", "row 8 : ", "row 9 : ")

	inline := must(shape.DecodeArguments[datachange.DraftInput]([]byte(`{"op":"import","objectName":"part","rows":[{"name":"axle","vendor":"acme","state":"In stock","within":"cart"},{"name":"cart"}]}`)))
	o.apply(must(o.DraftChange(o.Admin.Principal(), *inline)))
	wantAll(t, "rows as JSON", o.stored("part", "name", "vendor", "state", "within"), "axle|Acme|in_stock|cart")
}

func TestARowFindsItsParentFarAboveIt(t *testing.T) {
	o := newOffice(t)
	filler := strings.Repeat(",,"+strings.Repeat("x", 60_000)+"\n", 450) // more than a draft keeps in memory
	if change := must(o.draft("part", "name,within,notes\nbike,,\n"+filler+"bolt,bike,\n", "")); change.Counts != (datachange.Counts{Create: 452}) {
		t.Error(change.Counts, change.Problems)
	}
}

func TestAnImportRevealsNothingThatIsHidden(t *testing.T) {
	o := newOffice(t)
	o.load("vendor", "name\nSecret\n", "")
	adminsFile := o.upload("name\na\n")
	o.person = o.NewUser("clerk", auth.Member, "clerk")
	same := func(content, hidden, missing string) {
		got := outcome(o.draft("part", content+hidden+"\n1\n", ""))
		if want := outcome(o.draft("part", content+missing+"\n1\n", "")); strings.ReplaceAll(got, hidden, missing) != want {
			t.Errorf("what is hidden gives %s, and what is missing %s", got, want)
		}
	}
	same("vendor\n", "Secret", "Absent")
	same("", "cost", "coat")
	if _, err := o.Importer.Describe(t.Context(), o.person.Principal(), importer.Source{FileID: adminsFile}); err == nil {
		t.Error("a clerk can describe another's upload")
	}
	wantAll(t, "an object that is only read", outcome(o.draft("vendor", "name\na\n", "")), "you may not create")
}

func TestRefusedRowsAreMendedAndLoadedAgain(t *testing.T) {
	o := newOffice(t)
	const content, matchOn = "Stock\n\nPart no.;name;price;twice\nA;=bolt;1,5;x\nB;nut;cheap;x\nC;pin;2;x\n", `"matchOn":["code"]`
	change := o.load("part", content, matchOn)
	wantAll(t, "the notes", fmt.Sprint(change.Notes), `read-only: "twice"`)
	var refused strings.Builder
	must(0, o.DataChanges.WriteRefused(t.Context(), o.Admin.Principal(), datachange.RefusedInput{GetInput: datachange.GetInput{ChangeID: change.ID}}, func(string, sheet.Format) io.Writer { return &refused }))
	if want := "\uFEFFPart no.,name,price,twice,Why it was refused\r\nB,nut,cheap,x,\"Price: \"\"cheap\"\" is not a number; write it as in 1234,5\"\r\n"; refused.String() != want {
		t.Fatalf("the refused rows are %q", refused.String())
	}
	o.load("part", strings.Replace(refused.String(), "cheap", "3", 1), matchOn)
	if again := o.load("part", strings.Replace(content, "cheap", "", 1), matchOn); again.Counts != (datachange.Counts{Unchanged: 3}) {
		t.Errorf("loading it again gives %+v", again.Counts)
	}
	if got := o.stored("part", "code", "name", "price"); got != "A|=bolt|1.5 / B|nut|3 / C|pin|2" {
		t.Error(got)
	}
}

func TestAWorkbookIsReadByItsTypesAndRefusedWholeIfCut(t *testing.T) {
	o := newOffice(t)
	book := excelize.NewFile()
	must(0, book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)}))
	must(0, book.SetSheetRow("Sheet1", "A1", &[]any{"code", "price", "share", "made", "cost"}))
	must(0, book.SetSheetRow("Sheet1", "A2", &[]any{4711, 1.125, 0.07, 45000, "9,99"}))
	must(0, book.SetCellStyle("Sheet1", "C2", "C2", must(book.NewStyle(&excelize.Style{NumFmt: 9}))))
	must(0, book.SetCellStyle("Sheet1", "D2", "D2", must(book.NewStyle(&excelize.Style{NumFmt: 14}))))
	for row := 3; row < 100; row++ {
		must(0, book.SetCellInt("Sheet1", fmt.Sprint("A", row), int64(row)))
	}
	content := must(book.WriteToBuffer()).Bytes()

	var cut bytes.Buffer
	out := zip.NewWriter(&cut)
	for _, part := range must(zip.NewReader(bytes.NewReader(content), int64(len(content)))).File {
		text, _, _ := bytes.Cut(must(io.ReadAll(must(part.Open()))), []byte(`<row r="90"`))
		must(must(out.Create(part.Name)).Write(text))
	}
	must(0, out.Close())
	wantAll(t, "a workbook that was cut short", outcome(o.draft("part", cut.String(), "")), "cut short")
	if listing := must(o.DataChanges.List(t.Context(), o.Admin, "")); len(listing.Waiting)+len(listing.Others) > 0 {
		t.Errorf("it left %+v", listing)
	}
	wantAll(t, "the workbook", outcome(o.draft("part", string(content), "")), `"code":"4711"`, `"price":1.125`, `"share":0.07`, `"made":"2027-03-16"`, `"cost":9.99`)
}

func TestAnObjectDesignedFromAFileTakesAllItsRows(t *testing.T) {
	o := newOffice(t)
	const content = "ID;Größe;名前;Zip;Fee;Off;Since;At;Opens;Paid;Kind;Mail;Site;Mixed;Notes;in\n" +
		"1;1,5;vmx-15;0123;€ 5;5%;13.02.2027;2027-01-01 09:30;09:30;yes;Big;a@example.com;https://example.com;$1;\"a\nb\";\n" +
		"2;2;b;4567;7;6%;01.03.2027;2027-01-02;10:00;no;big;;;€1;;\n" +
		"3;2;c;4567;;;;;;;1st;;;;;\n4;2;d;8900;;;;;;;1st;;;;;\n"
	described := must(o.Importer.Describe(t.Context(), o.Admin.Principal(), importer.Source{FileID: o.upload(content)}))
	answer := gjson.ParseBytes(must(json.Marshal(described)))
	if got, want := answer.Get("[rows,columns.#.type,columns.0.unique,columns.3.samples,columns.10.options,questions]").Raw,
		`[4,["number","number","text","text","currency","percent","date","datetime","time","boolean","select","email","url","text","textarea","text"],true,["0123","4567","8900"],["Big","1st"]]`; got != want {
		t.Errorf("described as\n%s, want\n%s", got, want)
	}
	name, definition, err := importer.Design("Café list", described.Columns)
	o.Publish(apptest.Item(metadata.TypeObject, name, string(must(definition, err))))
	if change := o.load("cafe_list", content, ""); change.Counts != (datachange.Counts{Create: 4}) {
		t.Fatal(outcome(change, nil))
	}
	wantAll(t, "the records", o.stored(name, "column_id", "grosse", "column", "zip", "fee", "since", "kind"), "1|1.5|vmx-15|0123|5|2027-02-13|big / 2|2|b|4567|7|2027-03-01|big / 3|")
}

func TestTheConversionsOfCSVKit(t *testing.T) {
	o := newOffice(t)
	for name, c := range map[string]struct {
		options string
		want    []string
	}{
		"test_locale":            {`"columns":{"a":"price","b":"cost","c":null}`, []string{`"price":1.7`, `"cost":200000000`}},
		"test_date_format":       {`"columns":{"a":"made"}`, []string{`"made":"2014-01-02"`, `"made":"2012-12-31"`}},
		"test_no_leading_zeroes": {`"columns":{"a":"name","b":"code","c":"price"}`, []string{`"name":"01"`, `"code":"00.11"`, `"price":0.1`}},
	} {
		content := must(os.ReadFile(corpus.Sheets(t, "csvkit/"+name+".csv")[0]))
		wantAll(t, name, outcome(o.draft("part", string(content), c.options)), c.want...)
	}
}
