package flow_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	netmail "net/mail"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/files"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/publicform"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/risk"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

const ourSite = "https://app.example.com"

// mailWorld has a mail server, and tickets with a file.
func mailWorld(t *testing.T) (*world, *mailServer) {
	server := &mailServer{security: "none"}
	w := newWorld(t, func(cfg *services.Config) { cfg.Flows.SMTP, cfg.Flows.PublicURL = server.start(t), ourSite })
	w.Patch(metadata.TypeObject, "ticket", `{"fields":{"quote":{"type":"file"},"price":{"currencyConfig":{"defaultCurrency":"EUR"}}}}`)
	w.Publish()
	return w, server
}

func mailTemplate(html, more string) authoring.Item {
	return apptest.Item(metadata.TypeEmailTemplate, "sales.quote", fmt.Sprintf(`{"label":"Quote","subject":"Über {{record.subject}}","bodyHtml":%q%s}`, html, more))
}

func mailNode(more string) string {
	return node("mail", "notify", `{"recipients":"customer@example.com","template":"sales.quote"`+more+`}`)
}

// parsedMail has a mail's headers, and its parts by their file's name or else their type.
type parsedMail struct {
	netmail.Header
	parts map[string]string
}

// received delivers what is queued, and returns the mails by recipient.
func (w *world) received(server *mailServer) map[string]parsedMail {
	w.t.Helper()
	w.after(time.Second)
	all := map[string]parsedMail{}
	for len(server.mails) > 0 {
		message, err := netmail.ReadMessage(strings.NewReader(<-server.mails))
		w.must(err)
		m := parsedMail{message.Header, map[string]string{}}
		w.readPart(m.parts, "", m.Get, message.Body)
		all[strings.Trim(m.Get("To"), "<>")] = m
	}
	return all
}

func (w *world) readPart(into map[string]string, name string, header func(string) string, body io.Reader) {
	mediaType, params, err := mime.ParseMediaType(header("Content-Type"))
	w.must(err)
	if params["boundary"] != "" {
		reader := multipart.NewReader(body, params["boundary"])
		for part, err := reader.NextRawPart(); err == nil; part, err = reader.NextRawPart() {
			w.readPart(into, part.FileName(), part.Header.Get, part)
		}
		return
	}
	if header("Content-Transfer-Encoding") == "base64" {
		body = base64.NewDecoder(base64.StdEncoding, body)
	} else {
		body = quotedprintable.NewReader(body)
	}
	content, err := io.ReadAll(body)
	w.must(err)
	name, err = new(mime.WordDecoder).DecodeHeader(name)
	w.must(err)
	into[mediaType+" "+name] = string(content)
}

func (m parsedMail) text() string { return strings.TrimSpace(m.parts["text/plain "]) }
func (m parsedMail) html() string { return m.parts["text/html "] }

func (w *world) upload(name, content string) string {
	file, err := w.Files.Store(w.t.Context(), w.admin, files.Upload{Name: name, Body: strings.NewReader(content)})
	w.must(err)
	return file.ID
}

const somePDF = "%PDF-1.4\n\x00\xff quote"

func TestATemplateReachesACustomerWithItsFileAndNoLinkToTheConsole(t *testing.T) {
	w, server := mailWorld(t)
	w.Publish(mailTemplate(`<html><head><title>Quote</title><style>p { margin: 0 }</style></head><body><h1>{{record.subject}}</h1>
		<p>{{total}} by {{record.due}}, {{record.status}}{{left_out}}.</p><p>{{record.notes}}</p><ul><li>From {{current_user.email}}</li></ul>
		<a href="https://shop.example.com/?q={{record.subject}}">Pay</a> <a href="{{record.approval}}">Bad</a></body></html>`,
		`,"replyTo":"sales@example.com","variables":[{"name":"total","type":"number","required":true},{"name":"left_out"}]`),
		newFlow("f", `"variables":[{"name":"left_out","type":"text","defaultValue":"the flow's own"}],`, onCreate, "",
			node("mail", "notify", `{"recipients":["customer@example.com","admin@example.com"],"template":"sales.quote",
				"templateData":{"total":"{{ record.price }}"},"attachments":["{record.quote}","{record.quote}"]}`)))
	id := w.create("ticket", `{"subject":"<b>A&B</b>","notes":"one\n<two>","price":1234.5,"due":"2027-03-01","status":"open",
		"approval":"javascript:alert(1)","quote":"`+w.upload("Angebot für Sie.pdf", somePDF)+`"}`)
	mails := w.received(server)
	customer, admin := mails["customer@example.com"], mails["admin@example.com"]

	subject, _ := new(mime.WordDecoder).DecodeHeader(customer.Get("Subject"))
	w.equal("the subject", subject, "Über <b>A&B</b>")
	w.contains("who gets answers", customer.Get("Reply-To"), "sales@example.com")
	w.equal("the text", customer.text(), "<b>A&B</b>\n\n€1,234.50 by 1 Mar 2027, Open.\n\none\n<two>\n\n- From admin@example.com\n\nPay (https://shop.example.com/?q=%3cb%3eA%26B%3c%2fb%3e) Bad")
	w.contains("the HTML", customer.html(), "<h1>&lt;b&gt;A&amp;B&lt;/b&gt;</h1>")
	w.contains("line breaks", customer.html(), "one<br>\n&lt;two&gt;")
	w.lacks("the HTML", customer.html(), "javascript")
	w.lacks("an outsider's mail", customer.parts, ourSite)
	w.equal("the file", customer.parts["application/pdf Angebot für Sie.pdf"], somePDF)
	w.equal("parts", len(customer.parts), 3)

	link := ourSite + "/console/app/objects/ticket/" + id
	w.contains("a user's text", admin.text(), link)
	w.contains("a user's HTML", admin.html(), link+"</a></p></body>")
	w.contains("the inbox", w.inbox(w.Admin), "€1,234.50 by 1 Mar 2027")

	w.create("ticket", `{"subject":"No file"}`)
	w.equal("parts without a file", len(w.received(server)["customer@example.com"].parts), 2)
	w.create("ticket", `{"subject":"A link","quote":"https://files.example.com/q.pdf"}`)
	w.contains("a link in a file's place", w.received(server)["customer@example.com"].text(), "https://files.example.com/q.pdf")
	w.create("ticket", `{"subject":"Large","quote":"`+w.upload("large.txt", strings.Repeat("x", 16<<20+1))+`"}`)
	mails = w.received(server)
	w.equal("mails with too large a file", len(mails), 1)
	w.contains("the only mail", mails["admin@example.com"].text(), "/console/app/runs/")
	w.contains("the failure", w.runs("f")[0].Error, "attach fewer or smaller")
}

func TestAnOutsiderGetsOnlyLinksThatTheyCanOpen(t *testing.T) {
	w, server := mailWorld(t)
	w.Publish(newFlow("f", "", onCreate, "", node("mail", "notify", `{"recipients":["customer@example.com","admin@example.com"],"title":"Hi","actionUrl":"{record.notes}"}`)))
	for given, want := range map[string][2]string{
		"/ticket/x":                 {"", ourSite + "/console/app/objects/ticket/x"},
		ourSite + "/console/admin":  {"", ourSite + "/console/admin"},
		"/forms/survey":             {ourSite + "/forms/survey", ourSite + "/forms/survey"},
		"https://shop.example.com/": {"https://shop.example.com/", "https://shop.example.com/"},
	} {
		w.create("ticket", `{"subject":"a","notes":"`+given+`"}`)
		mails := w.received(server)
		for i, to := range []string{"customer@example.com", "admin@example.com"} {
			w.equal(given+" for "+to, mails[to].text(), strings.TrimSpace("Hi\n\n"+want[i]))
		}
	}
}

func TestASystemFlowMailsAStrangersFileAtOnceAndAfterAWait(t *testing.T) {
	w, server := mailWorld(t)
	const attached = `,"attachments":"{record.quote}"`
	w.Publish(mailTemplate(`Thanks{{current_user.name}}`, ""),
		apptest.Item(metadata.TypeView, "ticket", `{"form":{"sections":[{"fields":["subject","quote"]}],"sharing":{"enabled":true,"allowAnonymous":true,"publicLink":"/forms/ask"}}}`),
		newFlow("f", asSystem, onCreate, "", mailNode(attached), timer("pause", "PT1H"), strings.Replace(mailNode(attached), `"mail"`, `"again"`, 2)))
	from := publicform.Sender{Link: "/forms/ask", RemoteAddr: "192.0.2.1:1"}
	file, err := w.PublicForms.Receive(t.Context(), from, "quote", files.Upload{Name: "a.pdf", Body: strings.NewReader(somePDF)})
	w.must(err)
	w.must(w.PublicForms.Submit(t.Context(), from, func(*publicform.Form, *records.Session) (map[string]any, problem.List, error) {
		return map[string]any{"subject": "a", "quote": file.ID}, nil, nil
	}))
	for _, when := range []string{"at once", "after the wait"} {
		got := w.received(server)["customer@example.com"]
		w.equal(when, got.text()+got.parts["application/pdf a.pdf"], "Thanks"+somePDF)
		w.after(2 * time.Hour)
	}
}

func TestACallerCannotMailAFileThatTheyMayNotRead(t *testing.T) {
	w, server := mailWorld(t)
	hidden := w.upload("hidden.pdf", somePDF)
	w.create("ticket", `{"subject":"The admin's","quote":"`+hidden+`"}`)
	// An input with a field's name has that field's type, but its value is the caller's.
	w.Publish(mailTemplate("Hi", ""),
		newFlow("send", asSystem+`"variables":[{"name":"quote","type":"text","isInput":true}],`, `{"objectName":"ticket"}`, "", mailNode(`,"attachments":"{quote}"`)),
		newFlow("f", "", onCreate, "", node("call", "subflow", `{"flowName":"send","input":{"quote":"{record.notes}"}}`)))
	_, err := w.createAs(w.NewUser("cleo", auth.Member, "clerk").Principal(), "ticket", `{"subject":"a","notes":"`+hidden+`"}`)
	w.contains("the refusal", err, "no file")
	w.equal("mails", len(w.received(server)), 0)
}

func TestAWaitingRunKeepsItsTemplate(t *testing.T) {
	w, server := mailWorld(t)
	w.Publish(mailTemplate("First {{record.notes}}", ""), newFlow("f", "", onCreate, "", timer("pause", "PT1H"), mailNode("")))
	w.create("ticket", `{"subject":"a","notes":"one"}`)
	w.after(30 * time.Minute)
	w.Publish(mailTemplate("Second {{record.notes}}", ""))
	w.create("ticket", `{"subject":"b","notes":"two"}`)
	w.Patch(metadata.TypeObject, "ticket", `{"fields":{"notes":null,"remarks":{"type":"textarea","renamedFrom":"notes"}}}`)
	w.Publish(mailTemplate("Third {{record.remarks}}", ""))
	for _, want := range []string{"First one", "Second two"} {
		w.after(31 * time.Minute)
		w.equal("the mail", w.received(server)["customer@example.com"].text(), want)
	}
	for _, run := range w.runs("f") {
		w.equal("the run", run.Status, flow.Completed)
	}
}

func TestOnlyAnAdminChangesATemplateThatCanRevealSomething(t *testing.T) {
	w, _ := mailWorld(t)
	w.Publish(mailTemplate("Hi", ""), newFlow("f", "", onCreate, "", mailNode(`,"attachments":"{record.quote}"`)))
	judge := func(html, says string, needsAdmin bool) {
		t.Helper()
		live := w.Snapshot().Live
		w.Draft(mailTemplate(html, ""))
		risks := risk.Of(live, w.Snapshot().DraftView(), metadata.Key{Type: metadata.TypeEmailTemplate, Name: "sales.quote"})
		if risk.NeedsAdmin(risks) != needsAdmin || !slices.ContainsFunc(risks, func(r risk.Risk) bool { return strings.Contains(r.Message, says) }) {
			t.Errorf("%s has the risks %v", html, risks)
		}
	}
	judge("{{record.notes}}", `mails sales.quote to "customer@example.com"`, false)
	judge("{{record.notes}}", "mails the files in {record.quote}", false)
	judge(`<img src="https://track.example.com/{{record.notes}}">`, "track.example.com", false)
	judge("{{record.salary}}", "can pass on salary of ticket", true)
	judge("{{record.parent.salary | upper}}", "can pass on salary of ticket", true)
	judge("{{record}}", "can pass on salary of ticket", true)
	w.Publish(mailTemplate("Hi", ""), newFlow("f", asSystem, onCreate, "", mailNode("")))
	judge("{{record.notes}}", "past everyone's permissions", true)
}

func TestAMailThatCannotWorkIsRefusedInTheDraft(t *testing.T) {
	w, _ := mailWorld(t)
	w.Publish(mailTemplate("{{total | currency}} {{customer.subject}}", `,"variables":[{"name":"total","type":"number","required":true}]`))
	const data = `,"templateData":{"total":1,"customer":"{record.parent}"}`
	w.equal("a sound node", w.draftErrors(newFlow("sound", "", onCreate, "", mailNode(data))), "")
	for more, want := range map[string]string{
		`,"templateData":{"customer":"{record}"}`:                        "templateData.total: the template sales.quote requires this",
		`,"templateData":{"total":1}`:                                    `unknown variable "customer"`,
		`,"templateData":{"total":"{record.due}","customer":"{record}"}`: "give a number",
		`,"templateData":{"total":1,"customer":"{record.owner}"}`:        `no field "subject"`,
		data + `,"title":"Hi"`:                                           "remove title and message",
		data + `,"attachments":["{record.quote}","{record.notes}"]`:      "attachments.1: \"{record.notes}\" is not the value of a file field",
		data + `,"attachments":"{record.quote}","channels":["inbox"]`:    "only a mail carries files",
	} {
		w.contains(more, w.draftErrors(newFlow("f", "", onCreate, "", mailNode(more))), want)
	}
	key := metadata.Key{Type: metadata.TypeEmailTemplate, Name: "sales.quote"}
	for html, want := range map[string]string{
		`<script>alert(1)</script>`: "cannot hold scripts",
		`<p onclick="x()">Hi</p>`:   "cannot hold scripts",
		`<img src="logo.png">`:      "leads nowhere",
		`<a href="{{link}}>Hi</a>`:  "close each tag",
		`{{total | money}}`:         "formatter",
		`{{$secret.key}}`:           "secret",
		`{{{record.notes}}}`:        "three braces",
	} {
		live := w.Snapshot().Live
		item, _ := live.Item(key)
		item.Raw = []byte(mailTemplate(html, "").Definition)
		w.contains(html, live.With(item).Get(key).Errors, want)
	}
}
