package app

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"golang.org/x/net/html"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

const (
	order = `{"label":"Order","sharingModel":"public_read_write","fields":{"name":{"type":"text"},"budget":{"type":"number"},
		"total":{"type":"summary","summaryOperations":{"object":"item","field":"amount","function":"sum"}}},
		"validations":[{"type":"script","name":"within","condition":"record.budget != null && record.total > record.budget","message":"Over budget"}]}`
	item = `{"label":"Item","pluralLabel":"Items","sharingModel":"controlled_by_parent","fields":{"order":{"type":"master_detail","reference":"order","inlineEdit":"grid"},
		"what":{"type":"text","required":true},"count":{"type":"number","min":1,"defaultValue":1},"price":{"type":"number"},
		"amount":{"type":"formula","returnType":"number","expression":"coalesce(record.count, 0) * coalesce(record.price, 0)"}}}`
)

// openForm is a form as a browser without scripts holds it.
type openForm struct {
	person
	path   string
	values url.Values
}

func (p person) open(path string, texts ...string) *openForm {
	p.t.Helper()
	f := &openForm{person: p, path: path}
	f.take(p.expect("GET", path, "", http.StatusOK, texts...).Body.String())
	return f
}

// take reads the text inputs and the hidden ones of a page.
func (f *openForm) take(page string) {
	f.values = url.Values{}
	doc, _ := html.Parse(strings.NewReader(page))
	for n := range doc.Descendants() {
		attrs := map[string]string{}
		for _, a := range n.Attr {
			attrs[a.Key] = a.Val
		}
		isPattern := false
		for above := range n.Ancestors() {
			isPattern = isPattern || above.Data == "template"
		}
		if _, ticked := attrs["checked"]; n.Data == "input" && !isPattern && !strings.HasPrefix(attrs["name"], "_") && (attrs["type"] != "checkbox" || ticked) {
			f.values.Set(attrs["name"], attrs["value"])
		}
	}
}

// set takes pairs of an input's name and its text.
func (f *openForm) set(pairs ...string) *openForm {
	for i := 0; i < len(pairs); i += 2 {
		f.values.Set(pairs[i], pairs[i+1])
	}
	return f
}

// send posts the form, and returns where it leads. If it comes back, f holds it.
func (f *openForm) send(status int, texts ...string) string {
	f.t.Helper()
	w := f.expect("POST", f.path, f.values.Encode(), status, texts...)
	f.take(w.Body.String())
	return strings.TrimPrefix(w.Header().Get("Location"), appRoot)
}

func (p person) write(fn func(*records.Session) error) {
	p.t.Helper()
	if err := p.app.Records.Write(p.t.Context(), p.app.Admin.Principal(), fn); err != nil {
		p.t.Fatal(err)
	}
}

func (p person) change(object, id, field string, v any) {
	p.t.Helper()
	p.write(func(s *records.Session) error {
		_, err := s.Update(object, id, map[string]any{field: v})
		return err
	})
}

func TestANewRecordIsSavedWithItsLinesOrNotAtAll(t *testing.T) {
	p := publish(t, "object/order", order, "object/item", item, "object/log", `{"fields":{"text":{"type":"text"}}}`,
		"flow/note", `{"label":"Note","type":"record_change","nodes":[
			{"id":"begin","type":"start","label":"Begin","config":{"objectName":"order","triggerType":"record-after-create"}},
			{"id":"log","type":"create_record","label":"Log","config":{"objectName":"log","fields":{"text":"Ordered for {record.total}"}}}],
			"edges":[{"id":"a","source":"begin","target":"log"}]}`)
	f := p.open("/create/order", "Items What * Count Price Amount", "Total 0")
	f.set("f.name", "Desks", "f.item.order.~0.what", "Desk", "f.item.order.~0.count", "3", "f.item.order.~0.price", "0.1", "refresh", "item.order")
	f.send(http.StatusOK, "Total 0.3")
	f.set("f.item.order.~1.price", "5", "f.item.order.~1.count", "0").send(http.StatusUnprocessableEntity,
		`id="about-item.order.~1.what" class="field-error"`, `id="about-item.order.~1.count" class="field-error"`)
	p.get("/objects/order", "No records here")
	p.get("/objects/log", "No records here")
	f.set("f.item.order.~1.what", "Lamp", "f.item.order.~1.count", "2", "f.budget", "10").send(http.StatusUnprocessableEntity, "Over budget")
	p.get(f.set("f.budget", "11").send(http.StatusSeeOther), "Total 10.3", "Items 2", "Desk", "Lamp")
	p.get("/objects/log", "1–1 of 1", "Ordered for 10.3")
}

func TestLinesAreEditedAgainstTheVersionSeen(t *testing.T) {
	p := publish(t, "object/order", order, "object/item", item)
	id := p.addOne("order", map[string]any{"name": "O", "budget": decimal.NewFromInt(30)})
	line := func(what string) (string, string) {
		own := p.addOne("item", map[string]any{"order": id, "what": what, "price": decimal.NewFromInt(10)})
		return own, "item.order." + own
	}
	desk, deskRow := line("Desk")
	lamp, lampRow := line("Lamp")
	rug, _ := line("Rug")
	record := "/objects/order/" + id

	f := p.open(record+"/edit", "Total 30")
	p.change("item", desk, "what", "Oak desk")
	p.write(func(s *records.Session) error { return s.Delete("item", rug) })
	f.set("f."+deskRow+".price", "50", "f.budget", "60").send(http.StatusSeeOther) // neither change would pass alone
	p.get(record, "Total 60", "Oak desk")

	f = p.open(record+"/edit").set("f."+deskRow+".price", "1", "remove."+lampRow, "on")
	p.change("item", desk, "price", decimal.NewFromInt(40))
	p.change("item", lamp, "count", decimal.NewFromInt(2))
	f.send(http.StatusConflict, `changed this to "40"`, "save again to remove it")
	p.get(record, "Total 60")
	f.send(http.StatusSeeOther)
	p.get(record, "Total 1 ", "Items 1")

	f = p.open(record+"/edit").set("f."+deskRow+".price", "2")
	p.write(func(s *records.Session) error { return s.Delete("item", desk) })
	f.send(http.StatusConflict, "A line that you changed has been removed")
}

func TestASubformBoundsItsLinesAndFillsItsTotal(t *testing.T) {
	p := publish(t, "object/order", `{"sharingModel":"public_read_write","fields":{"name":{"type":"text"},"sum":{"type":"number"}}}`, "object/item", item,
		"view/order", `{"form":{"subforms":[{"childObject":"item","title":"Goods","columns":["price"],"amountField":"price","totalField":"sum","minRows":2,"maxRows":2}]}}`,
		"permission/clerk", `{"objects":{"order":{"allowRead":true,"allowEdit":true},"item":{"allowRead":true}}}`)
	f := p.open("/create/order", "Goods Price What * Remove").set("f.item.order.~0.what", "A", "f.item.order.~0.price", "4")
	f.send(http.StatusUnprocessableEntity, "Enter at least 2 lines")
	record := f.set("f.item.order.~1.what", "B", "f.item.order.~1.price", "5").send(http.StatusSeeOther)
	p.get(record, "Sum 9")
	p.open(record+"/edit").set("f.item.order.~0.what", "C").send(http.StatusUnprocessableEntity, "Enter at most 2 lines")

	p.app.NewUser("clerk", auth.Member, "clerk")
	signIn(t, p.app, "clerk@example.com").open(record+"/edit", "Total 9", `!name="f.item`, `!name="remove.`, "!Add a line").set("f.name", "N").send(http.StatusSeeOther)
}
