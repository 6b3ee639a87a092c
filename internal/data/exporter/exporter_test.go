package exporter_test

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
	"github.com/xuri/excelize/v2"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/datachange"
	"github.com/draftgate/draftgate/internal/data/exporter"
	"github.com/draftgate/draftgate/internal/data/files"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/sheet"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func arguments[T any](format string, args ...any) T {
	return *must(shape.DecodeArguments[T](fmt.Appendf(nil, format, args...)))
}

// office has vendors and parts. A clerk sees every part but not its cost, and only their own vendors.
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
		apptest.Item(metadata.TypeObject, "vendor", `{"name":"vendor","label":"Vendor","fields":{"name":{"type":"text"},"city":{"type":"text"}}}`),
		apptest.Item(metadata.TypeObject, "part", `{"name":"part","label":"Part","fields":{
			"name":{"type":"text"},"price":{"type":"currency","scale":2},"cost":{"type":"number"},"share":{"type":"percent"},"done":{"type":"progress"},
			"made":{"type":"date"},"seen":{"type":"datetime"},"opens":{"type":"time"},"active":{"type":"boolean"},"phone":{"type":"phone"},
			"state":{"type":"select","options":[{"value":"in_stock","label":"In stock"},{"value":"gone","label":"Sold out, for now"}]},"tags":{"type":"tags"},
			"vendor":{"type":"lookup","reference":"vendor"},"others":{"type":"lookup","reference":"vendor","multiple":true},"buyer":{"type":"user"},
			"notes":{"type":"textarea"},"remarks":{"type":"text","label":"Notes"},"place":{"type":"location"},"address":{"type":"address"},"extra":{"type":"json"},
			"plan":{"type":"file"},"pin":{"type":"password"},"number":{"type":"autonumber"},"third":{"type":"formula","returnType":"number","expression":"record.price / 3"}}}`),
		apptest.Item(metadata.TypePermission, "clerk", `{"name":"clerk","label":"Clerk","objects":{"vendor":{"allowRead":true},
			"part":{"modifyAllRecords":true,"allowCreate":true}},"fields":{"part.cost":{"readable":false,"editable":false}}}`),
	)
	return o
}

func (o *office) create(object, format string, args ...any) string {
	created := must(o.Records.Create(o.t.Context(), o.Admin.Principal(), arguments[records.CreateInput](`{"objectName":%q,"data":%s}`, object, fmt.Sprintf(format, args...))))
	return gjson.GetBytes(must(json.Marshal(created)), "id").Str
}

func (o *office) query(members string) (*exporter.Sheet, error) {
	return o.Exporter.Query(o.t.Context(), o.person.Principal(), arguments[exporter.Query](`{"objectName":"part",%s}`, members))
}

func written(s *exporter.Sheet, err error) string {
	var out strings.Builder
	if err == nil {
		err = s.Write(&out)
	}
	if err != nil {
		return err.Error()
	}
	return strings.ReplaceAll(strings.TrimPrefix(out.String(), "\uFEFF"), "\r\n", "\n")
}

func (o *office) upload(name string, content io.Reader) string {
	return must(o.Files.Store(o.t.Context(), o.person.Principal(), files.Upload{Name: name, Body: content})).ID
}

// load imports a sheet, and applies the change.
func (o *office) load(s *exporter.Sheet, members string) *datachange.Change {
	var file bytes.Buffer
	must(0, s.Write(&file))
	change := must(o.DraftChange(o.person.Principal(),
		arguments[datachange.DraftInput](`{"op":"import","objectName":"part","fileId":%q,%s}`, o.upload(s.FileName, &file), members)))
	if change.Counts.Create > 0 {
		must(o.DataChanges.Apply(o.t.Context(), o.person, change.ID, datachange.ApplyInput{Revision: change.Revision, SkipRefused: true}))
		must(0, o.DataChanges.RunDue(o.t.Context()))
	}
	return change
}

// awkwardParts makes five parts, with values that a careless export would change.
func (o *office) awkwardParts() {
	acme, twin, comma := o.create("vendor", `{"name":"Acme"}`), o.create("vendor", `{"name":"acme"}`), o.create("vendor", `{"name":"Roe, Doe; Co (UK)"}`)
	o.create("part", `{"name":"=1+1","price":1234.5,"cost":1.125,"share":0.125,"done":40,"made":"2026-02-01","seen":"2026-10-25T00:30:00.123Z","opens":"09:30","active":false,
		"phone":"+49 30 123456","state":"gone","tags":["a, b","c"],"vendor":%q,"others":[%q,%q],"buyer":%q,"notes":"one\n\"two\", three","remarks":" 007 ",
		"place":{"lat":52.5,"lng":-13.4},"address":{"street":"1 High St","city":"Ely"},"extra":{"a":[1,"=x"]},"plan":%q,"pin":"hunter2hunter2"}`,
		twin, comma, acme, o.Admin.Principal().User.ID, o.upload("plan.txt", strings.NewReader("a plan")))
	o.create("part", `{"name":"'quoted","price":-0.1,"cost":12345678901234567,"made":"1850-01-02","seen":"2026-10-25T01:30:00Z","vendor":%q,"extra":"12","plan":"https://example.com/a.pdf"}`, comma)
	o.create("part", `{"name":"Total","cost":0.000000123,"active":true,"notes":"a\r\nb\tc _x000D_ \u0007","remarks":"1/2/27","extra":12}`)
	o.create("part", `{"name":"Name","remarks":"-5","tags":["[1]"],"notes":"#DIV/0!"}`)
	o.create("part", `{}`)
}

func TestAnExportImportsAgainUnchanged(t *testing.T) {
	o := newOffice(t)
	o.awkwardParts()
	clerk := o.NewUser("clerk", auth.Member, "clerk")
	for _, o.person = range []auth.Human{o.Admin, clerk} {
		for _, format := range exporter.Formats {
			for _, fields := range []string{`[]`, `["id","vendor.name","vendor","pin"]`} {
				change := o.load(must(o.query(fmt.Sprintf(`"format":%q,"fields":%s,"timezone":"Europe/Berlin"`, format, fields))), `"matchOn":["id"],"clearEmpty":true,"timezone":"Europe/Berlin"`)
				if change.Counts != (datachange.Counts{Unchanged: 5}) {
					t.Errorf("%s of %s by %s: %s", format, fields, o.person.Principal().User.Email, must(json.Marshal(change)))
				}
			}
		}
	}
}

func TestAnExportLoadsAsCopies(t *testing.T) {
	for _, format := range exporter.Formats {
		t.Run(string(format), func(t *testing.T) {
			o := newOffice(t)
			o.awkwardParts()
			const fields = `"fields":["name","price","cost","share","done","made","seen","opens","active","phone","state","tags","vendor","others","buyer","notes","remarks","place","address","extra","plan"],"orderBy":[{"field":"number"}]`
			before := written(o.query(fields))
			o.load(must(o.query(`"orderBy":[{"field":"number"}],"format":"`+string(format)+`"`)), `"summary":"Copies"`)
			if _, rows, _ := strings.Cut(before, "\n"); written(o.query(fields)) != before+rows {
				t.Errorf("these parts and their copies differ:\n%s", written(o.query(fields)))
			}
		})
	}
}

func TestASheetHasLabelsTitlesAndTypes(t *testing.T) {
	o := newOffice(t)
	o.create("part", `{"name":"=1+1","price":1234.5,"share":0.125,"made":"2026-02-01","seen":"2026-07-01T00:30:00Z","active":true,"state":"in_stock","vendor":%q}`,
		o.create("vendor", `{"name":"0123","city":"Ely"}`))
	const query = `"fields":["name","price","share","made","seen","active","state","vendor","vendor.city"],"timezone":"Asia/Tokyo"`
	want := "Name,Price,Share,Made,Seen,Active,State,Vendor,Vendor › City\n'=1+1,1234.50,12.5%,2026-02-01,2026-07-01 09:30:00,true,In stock,0123,Ely\n"
	if got := written(o.query(query)); got != want {
		t.Errorf("the CSV is %q", got)
	}
	var file bytes.Buffer
	must(0, must(o.query(query+`,"format":"xlsx"`)).Write(&file))
	workbook := must(excelize.OpenReader(&file))
	if got := fmt.Sprint(must(workbook.GetRows("Part", excelize.Options{RawCellValue: true}))[1][:4]); got != "[=1+1 1234.5 0.125 46054]" || must(workbook.GetCellFormula("Part", "A2")) != "" {
		t.Errorf("the workbook holds %s", got)
	}
}

func TestAnExportRevealsNothingThatIsHidden(t *testing.T) {
	o := newOffice(t)
	o.create("part", `{"name":"bolt","cost":7777,"pin":"hunter2hunter2","vendor":%q}`, o.create("vendor", `{"name":"Secret","city":"Secret"}`))
	o.person = o.NewUser("clerk", auth.Member, "clerk")
	for _, query := range []string{`"fields":[]`, `"fields":["name","vendor","vendor.city","pin"]`} {
		if got := written(o.query(query)); !strings.Contains(got, "bolt") || strings.Contains(got, "7777") || strings.Contains(got, "Secret") || strings.Contains(got, "hunter2") {
			t.Errorf("%s gives %s", query, got)
		}
	}
	for _, query := range []string{`"fields":["cost"]`, `"where":{"cost":1}`, `"orderBy":[{"field":"cost"}]`} {
		if hidden, missing := written(o.query(query)), written(o.query(strings.Replace(query, "cost", "coat", 1))); strings.ReplaceAll(hidden, "cost", "coat") != missing {
			t.Errorf("what is hidden gives %s, and what is missing %s", hidden, missing)
		}
	}
}

func TestALookupDoesNotOpenAnObjectThatTheAPIDoesNotList(t *testing.T) {
	o := newOffice(t)
	vendor := o.create("vendor", `{"name":"Secret","city":"Secret"}`)
	o.create("part", `{"name":"bolt","vendor":%q}`, vendor)
	copyCity := func() error {
		_, err := o.DraftChange(o.person.Principal(),
			arguments[datachange.DraftInput](`{"op":"update","objectName":"part","where":{},"set":{"name":{"dialect":"cel","source":"record.vendor.city"}}}`))
		return err
	}
	must(0, copyCity())
	o.Patch(metadata.TypeObject, "vendor", `{"enable":{"apiMethods":["create"]}}`)
	o.Publish()
	for _, query := range []string{`"fields":["vendor.city"]`, `"where":{"vendor.city":"Secret"}`, `"orderBy":[{"field":"vendor.city"}]`} {
		if got := written(o.query(query)); !strings.Contains(got, "does not offer list on vendor") {
			t.Errorf("%s gives %s", query, got)
		}
	}
	if got := written(o.query(`"fields":["vendor"]`)); got != "Vendor\n"+vendor+"\n" {
		t.Errorf("the lookup is exported as %q", got)
	}
	if copyCity() == nil {
		t.Error("a data change copies the vendor's city")
	}
}

func TestALongExportKeepsItsOrderAndLeavesOutNothing(t *testing.T) {
	o := newOffice(t)
	const n = 1100 // more than a batch, and than a report's page shows
	var rows, want []string
	for i := range n {
		rows, want = append(rows, fmt.Sprintf(`{"name":"p%d","cost":%d}`, i*7%n, i*7%n)), append(want, fmt.Sprintf("p%d,%d\n", n-1-i, n-1-i))
	}
	change := must(o.DraftChange(o.Admin.Principal(), arguments[datachange.DraftInput](`{"op":"import","objectName":"part","rows":[%s]}`, strings.Join(rows, ","))))
	must(o.DataChanges.Apply(t.Context(), o.Admin, change.ID, datachange.ApplyInput{Revision: change.Revision}))
	must(0, o.DataChanges.RunDue(t.Context()))
	if got := written(o.query(`"fields":["name","cost"],"orderBy":[{"field":"cost","order":"desc"}]`)); got != "Name,Cost\n"+strings.Join(want, "") {
		t.Errorf("the export is %.200s", got)
	}

	o.Publish(
		apptest.Item(metadata.TypeDataset, "parts", `{"label":"Parts","object":"part","dimensions":[{"name":"name","label":"Name","field":"name"}],"measures":[{"name":"cost","label":"Cost","aggregate":"sum","field":"cost"}]}`),
		apptest.Item(metadata.TypeReport, "costs", `{"label":"Costs","type":"summary","dataset":"parts","rows":["name"],"values":["cost"],"order":[{"by":"cost","direction":"desc"}]}`))
	must(0, o.Records.Read(t.Context(), o.Admin.Principal(), false, func(s *records.Session) error {
		_, report := catalog.Lookup[metadata.Report, compile.CompiledReport](s.Catalog, metadata.TypeReport, "costs")
		if got := written(exporter.Report(s, "Costs", report.Tables[0], sheet.CSV)); got != fmt.Sprintf("Name,Cost\n%sTotal,%d\n", strings.Join(want, ""), n*(n-1)/2) {
			t.Errorf("the report is %.200s", got)
		}
		return nil
	}))
}

func TestAnExportLeavesOutWhatHasGoneMeanwhile(t *testing.T) {
	o := newOffice(t)
	o.create("part", `{"name":"kept","active":true}`)
	deleted, changed := o.create("part", `{"name":"deleted","active":true}`), o.create("part", `{"name":"changed","active":true}`)
	begun := must(o.query(`"fields":["name"],"where":{"active":true}`))
	must(o.Records.Delete(t.Context(), o.Admin.Principal(), arguments[records.DeleteInput](`{"objectName":"part","recordId":%q}`, deleted)))
	must(o.Records.Update(t.Context(), o.Admin.Principal(), arguments[records.UpdateInput](`{"objectName":"part","recordId":%q,"data":{"active":false}}`, changed)))
	if got := written(begun, nil); got != "Name\nkept\n" {
		t.Errorf("the export is %q", got)
	}
}
