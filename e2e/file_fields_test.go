package e2e

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

// picture returns a PNG of one colour.
func picture(width, height int) string {
	canvas := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(canvas, canvas.Rect, image.NewUniform(color.RGBA{40, 120, 200, 255}), image.Point{}, draw.Src)
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, canvas) // a buffer takes everything
	return encoded.String()
}

// quoteDesk has quotes that only their owners see, and reference files that only an admin does.
func quoteDesk(t *testing.T) *harness.Server {
	s := harness.Start(t)
	s.Admin.Publish(
		harness.NewItem("object", "quote", `{"label":"Quote","enable":{"files":true},"fields":{
			"title":{"type":"text","label":"Title","required":true},
			"paper":{"type":"file","label":"Paper","accept":[".pdf"],"maxSize":20000},
			"photo":{"type":"image","label":"Photo"},
			"margin":{"type":"file","label":"Margin"}}}`),
		harness.NewItem("object", "terms", `{"fields":{"paper":{"type":"file"}}}`),
		harness.NewItem("view", "quote", `{"list":{"type":"gallery","columns":["title","paper"],"gallery":{"coverField":"photo"},"appearance":{"allowedVisualizations":["grid"]}}}`),
		harness.NewItem("permission", "seller", `{"objects":{"quote":{"allowRead":true,"allowCreate":true,"allowEdit":true,"allowDelete":true}},
			"fields":{"quote.margin":{"readable":false,"editable":false}}}`))
	return s
}

func upload(c *harness.Client, name, content string) string {
	return c.Must("POST", "/api/v1/files?name="+name, content).Get("id").Str
}

func TestAFileIsReadOnlyThroughAFieldThatOneMayRead(t *testing.T) {
	t.Parallel()
	s := quoteDesk(t)
	ann, ben := s.NewUser("ann", "member", "seller"), s.NewUser("ben", "member", "seller")
	paper, margin := upload(s.Admin, "quote.pdf", pdf(3000)), upload(s.Admin, "margin.pdf", pdf(4000))
	reads := func(what string, c *harness.Client, id string, status int) {
		t.Helper()
		wantAnswer(t, what, c.Do("GET", "/api/v1/files/"+id, nil), status)
	}
	refuses := func(c *harness.Client, method, address, values, words string) {
		t.Helper()
		if got := c.Do(method, address, values); got.Status != http.StatusUnprocessableEntity || !strings.Contains(got.Body, words) {
			t.Errorf("%s gives %v", values, got)
		}
	}

	quote := "/api/v1/data/quote/" + ann.Must("POST", "/api/v1/data/quote", `{"title":"One","photo":"https://example.com/a.png"}`).Get("id").Str
	for _, given := range []string{`"` + paper + `"`, `{"id":"` + paper + `","url":"/x","name":"quote.pdf"}`, `"file_AAAAAAAAAAAAAAAAAAAAAAAAAA"`} {
		refuses(ann, "PATCH", quote, `{"paper":`+given+`}`, "there is no file")
	}
	ann.Must("PATCH", quote, `{"title":"`+paper+`"}`)
	s.Admin.Must("PATCH", quote, `{"margin":"`+margin+`"}`)
	reads("an id in a text", ann, paper, http.StatusNotFound)
	reads("a hidden field", ann, margin, http.StatusNotFound)
	refuses(ann, "PATCH", quote, `{"attachments":["`+margin+`"]}`, "there is no file")

	s.Admin.Must("PATCH", quote, `{"paper":{"id":"`+paper+`","name":"forged.exe","size":1}}`)
	got := ann.Must("GET", quote, nil)
	if want := `{"id":"` + paper + `","mimeType":"application/pdf","name":"quote.pdf","size":3000,"url":"` + s.URL + `/api/v1/files/` + paper + `"}`; got.Get("paper").Raw != want {
		t.Errorf("the field reads %s", got.Get("paper"))
	}
	if got.Get("photo").Str != "https://example.com/a.png" {
		t.Errorf("the link reads %s", got.Get("photo"))
	}
	ann.Must("PATCH", quote, `{"title":"One","paper":`+got.Get("paper").Raw+`,"attachments":["`+paper+`"]}`)
	reads("the owner", ann.NewKey(), paper, http.StatusOK)
	reads("a key that may not read records", ann.NewKey("data:draft"), paper, http.StatusNotFound)
	reads("another seller", ben, paper, http.StatusNotFound)

	refuses(ann, "PATCH", quote, `{"paper":"`+upload(ann, "big.pdf", pdf(20001))+`"}`, "larger than the limit of 20 kB")
	refuses(ann, "PATCH", quote, `{"paper":"`+upload(ann, "liar.pdf", picture(4, 4))+`"}`, "holds image/png")
	refuses(ann, "PATCH", quote, `{"photo":"`+upload(ann, "liar.png", pdf(99))+`"}`, "holds application/pdf")
	ann.Must("PATCH", quote, `{"paper":"`+upload(ann, "scan", pdf(99))+`"}`)
	reads("still attached", ann, paper, http.StatusOK)
	ann.Must("PATCH", quote, `{"attachments":[]}`)
	reads("taken out", ann, paper, http.StatusNotFound)
	ann.Must("PATCH", quote, `{"attachments":["`+paper+`"]}`)

	s.Admin.Must("PATCH", quote, `{"owner_id":"`+ben.UserID+`"}`)
	reads("the former owner", ann, paper, http.StatusNotFound)
	reads("the new owner", ben, paper, http.StatusOK)
	ben.Must("DELETE", quote, nil)
	reads("in the trash", ben, paper, http.StatusNotFound)
	reads("the uploader", s.Admin, paper, http.StatusOK)
	s.Admin.Must("POST", quote+"/erase", nil)
	harness.Eventually(t, "erasing takes the file", func() bool { return s.Admin.Do("GET", "/api/v1/files/"+paper, nil).Status == http.StatusNotFound })
}

func TestASystemFlowFetchesNoFileForItsCaller(t *testing.T) {
	t.Parallel()
	s := quoteDesk(t)
	attach := func(from string) string {
		return `"type":"update_record","config":{"objectName":"quote","filter":{"id":"{record.id}"},"fields":{"paper":"` + from + `"}}`
	}
	onUpdate := func(condition string) string {
		return `{"objectName":"quote","triggerType":"record-after-update","condition":"record.title != previous.title && ` + condition + `"}`
	}
	s.Admin.Publish(
		harness.LineFlow("by_id", `"type":"record_change","runAs":"system"`, onUpdate("record.title.startsWith('file_')"), attach("{record.title}")),
		harness.LineFlow("from_terms", `"type":"record_change","runAs":"system"`, onUpdate("record.title == 'Standard'"),
			`"type":"get_record","config":{"objectName":"terms","filter":{"paper":{"$null":false}},"outputVariable":"terms"}`, attach("{terms.paper}")))
	ann, terms := s.NewUser("ann", "member", "seller"), upload(s.Admin, "terms.pdf", pdf(3000))
	s.Admin.Must("POST", "/api/v1/data/terms", `{"paper":"`+terms+`"}`)
	quote := "/api/v1/data/quote/" + ann.Must("POST", "/api/v1/data/quote", `{"title":"One"}`).Get("id").Str
	own := upload(ann, "own.pdf", pdf(100))
	for _, step := range [][2]string{{terms, ""}, {own, own}, {"Standard", terms}} {
		ann.Must("PATCH", quote, `{"title":"`+step[0]+`"}`)
		if got := ann.Must("GET", quote, nil).Get("paper.id").Str; got != step[1] {
			t.Errorf("with the title %s, the flow attached %q", step[0], got)
		}
	}
}

func TestEveryUseOfAnIDNeedsTheRightToReadItsFile(t *testing.T) {
	t.Parallel()
	s := quoteDesk(t)
	attach := func(given string) string {
		return `"type":"update_record","config":{"objectName":"quote","multi":true,"filter":{"title":"One"},"fields":{"paper":"` + given + `"}}`
	}
	s.Admin.Publish(
		harness.NewItem("permission", "seller", `{"objects":{"quote":{"allowRead":true,"allowCreate":true,"allowEdit":true}}}`),
		harness.LineFlow("file_it", `"type":"autolaunched","runAs":"system","variables":[{"name":"paper","type":"text","isInput":true}]`, `{}`, attach("{paper}")),
		harness.NewItem("action", "file_it", `{"label":"File it","objectName":"quote","type":"flow","target":"file_it","params":[{"name":"paper","type":"file"}],
			"ai":{"exposed":true,"description":"Puts a paper into the quote, for a test of who may do so."}}`))
	person := s.NewUser("ann", "author", "seller")
	ann, id := person.NewKey(harness.AllScopes...), person.Must("POST", "/api/v1/data/quote", `{"title":"One"}`).Get("id").Str
	foreign := upload(s.Admin, "secret.pdf", pdf(100))
	for tool, arguments := range map[string]string{
		"run_action":        `{"actionName":"file_it","objectName":"quote","recordId":"` + id + `","params":{"paper":"#"}}`,
		"dry_run_flow":      `{"name":"file_it","inputs":{"paper":"#"}}`,
		"draft_data_change": `{"op":"update","objectName":"quote","where":{},"set":{"paper":"#"}}`,
	} {
		if got := ann.Tool(tool, strings.Replace(arguments, "#", foreign, 1)).Raw; !strings.Contains(got, "there is no file") || strings.Contains(got, "secret.pdf") {
			t.Errorf("%s with another's file: %s", tool, got)
		}
		own := upload(ann, "own.pdf", pdf(100))
		got := ann.MustTool(tool, strings.Replace(arguments, "#", own, 1))
		if strings.Contains(got.Raw, "there is no file") {
			t.Errorf("%s with one's own file: %s", tool, got)
		}
		if tool == "draft_data_change" {
			person.Must("POST", "/api/v1/data-changes/"+got.Get("changeId").Str+"/apply", `{"revision":`+got.Get("revision").Raw+`}`)
		}
		if tool != "dry_run_flow" {
			harness.Eventually(t, tool+" attaches the file", func() bool { return ann.Must("GET", "/api/v1/data/quote/"+id, nil).Get("paper.id").Str == own })
		}
	}

	for _, item := range []harness.Item{
		harness.NewItem("object", "memo", `{"fields":{"paper":{"type":"file","defaultValue":"`+foreign+`"}}}`),
		harness.NewItem("seed", "quote", `{"object":"quote","externalId":"title","records":[{"title":"Two","paper":"`+foreign+`"}]}`),
		harness.LineFlow("constant", `"type":"autolaunched"`, `{}`, attach(foreign)),
	} {
		if got := ann.Tool("create_metadata", item).Raw; !strings.Contains(got, "a definition cannot name an uploaded file") {
			t.Errorf("a %s that names a file: %s", item.Type, got)
		}
	}

	// Text does not become an upload by a change of type.
	s.Admin.Publish(harness.NewItem("object", "note", `{"fields":{"title":{"type":"text"}}}`))
	s.Admin.Must("POST", "/api/v1/data/note", map[string]string{"title": `{"id":"` + foreign + `","url":"/"}`})
	s.Admin.Import(harness.NewItem("object", "note", `{"fields":{"title":{"type":"file"}}}`))
	if got := s.Admin.Do("POST", "/api/v1/publish", s.Admin.Pending()); !strings.Contains(got.Body, "names an uploaded file") {
		t.Errorf("the conversion gives %v", got)
	}
}

func TestFilesInTheAppsPages(t *testing.T) {
	t.Parallel()
	s := quoteDesk(t)
	s.Admin.Publish(harness.LineFlow("sign_off", `"type":"record_change","runAs":"system"`,
		`{"objectName":"quote","triggerType":"record-after-update","condition":"record.title == 'Final' && previous.title != 'Final'"}`,
		`"type":"approval","config":{"approvers":[{"type":"user","value":"boss@example.com"}]}`))
	boss := s.NewUser("boss", "member")
	tab := openConsole(t, s, "/console/app/create/quote")
	input := func(name string) string { return `[type=file][name="f.` + name + `"]` }
	wantPictures := func(count, width int) {
		t.Helper()
		harness.Eventually(t, "the pictures load", func() bool {
			return browser.Eval[bool](tab, `[...document.querySelectorAll("main img")].every(img => (img.scrollIntoView(), img.complete))`)
		})
		widths := browser.Eval[[]int](tab, `[...document.querySelectorAll("main img")].map(img => img.naturalWidth)`)
		if len(widths) != count || widths[0] != width {
			t.Errorf("the pictures are %v wide", widths)
		}
	}

	tab.Choose(input("paper"), onDisk(t, "big.pdf", pdf(20001)))
	if said := browser.Eval[string](tab, `document.querySelector('`+input("paper")+`').validationMessage`); !strings.Contains(said, "limit of 20 kB") {
		t.Errorf("of a large file the browser says %q", said)
	}
	tab.Choose(input("paper"), onDisk(t, "quote.pdf", pdf(3000)))
	tab.Choose(input("photo"), onDisk(t, "shed.png", picture(1200, 800)))
	tab.Choose(input("attachments"), onDisk(t, "a.txt", "first"), onDisk(t, "b.txt", "second"), onDisk(t, "empty.txt", ""))
	wantLoaded(t, tab, tab.Follow("#submit"), http.StatusUnprocessableEntity)
	tab.Expect("quote.pdf", "shed.png", "a.txt", "b.txt", "the file is empty")
	if strings.Contains(tab.Text("main"), "file_") {
		t.Errorf("the page shows an id:\n%s", tab.Text("main"))
	}
	tab.CheckUsable("files-form")
	tab.Fill("#f-title", "Shed")
	tab.PressTwice("#submit")
	quotes := s.Admin.Must("GET", "/api/v1/data/quote", nil)
	if got := quotes.Get("records.#.[paper.name,photo.name,attachments.#.name]").Raw; got != `[["quote.pdf","shed.png",["a.txt","b.txt"]]]` {
		t.Fatalf("the form saved %s", quotes)
	}
	wantPictures(1, 480)
	tab.CheckUsable("files-record")
	if got := tab.Download(`main a:has(.file):not(:has(img))`, "quote.pdf"); got != pdf(3000) {
		t.Errorf("the download has %d bytes", len(got))
	}
	link := browser.Eval[string](tab, `document.querySelector("main img").getAttribute("src")`)
	wantAnswer(t, "a page's link in another session", s.Admin.Do("GET", link, nil), http.StatusForbidden)

	id := quotes.Get("records.0.id").Str
	tab.Visit("/console/app/objects/quote/" + id + "/edit")
	s.Admin.Must("PATCH", "/api/v1/data/quote/"+id, `{"photo":"`+upload(s.Admin, "newer.png", picture(300, 200))+`"}`)
	tab.Click(`[name="f.attachments"][value="` + quotes.Get("records.0.attachments.0.id").Str + `"]`)
	tab.Choose(input("paper"), onDisk(t, "second.pdf", pdf(2000)))
	tab.Fill("#f-title", "Final")
	wantLoaded(t, tab, tab.Follow("#submit"), http.StatusOK)
	saved := s.Admin.Must("GET", "/api/v1/data/quote/"+id, nil)
	if got := saved.Get("[paper.name,photo.name,attachments.#.name]").Raw; got != `["second.pdf","newer.png",["b.txt"]]` {
		t.Errorf("the edit saved %s", got)
	}

	s.Admin.Must("POST", "/api/v1/data/quote", `{"title":"No picture"}`)
	tab.Visit("/console/app/objects/quote")
	tab.Expect("Final", "No picture", "second.pdf")
	wantPictures(1, 300)
	tab.CheckUsable("files-gallery")

	// An approver who may read no quote opens its files for as long as the request waits.
	approval := boss.Must("GET", "/api/v1/approvals", nil).Get("approvals.0.id").Str
	_, rest, _ := strings.Cut(boss.Do("GET", "/console/app/approvals/"+approval, nil).Body, `href="/api/v1/file-links/`)
	token, _, _ := strings.Cut(rest, `"`)
	if got := boss.Do("GET", "/api/v1/file-links/"+token, nil); got.Body != pdf(2000) {
		t.Errorf("the approver gets %.200s", got)
	}
	boss.Must("POST", "/api/v1/approvals/"+approval, `{"decision":"approve"}`)
	wantAnswer(t, "after the decision", boss.Do("GET", "/api/v1/file-links/"+token, nil), http.StatusNotFound)
}

func TestAFormWithAFileActsOnce(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--max-file-size", "5000")
	s.Admin.Publish(harness.NewItem("object", "note", `{"fields":{"title":{"type":"text"},"paper":{"type":"file"}}}`))
	// post leaves out the last bytes of the body.
	post := func(c *harness.Client, token, content string, cut int) harness.Response {
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		_ = form.WriteField("_form", token) // a buffer takes everything
		file, _ := form.CreateFormFile("f.paper", "a.pdf")
		_, _ = file.Write([]byte(content))
		for _, input := range [][2]string{{"was.paper", ""}, {"f.title", "Typed text"}, {"was.title", ""}} {
			_ = form.WriteField(input[0], input[1])
		}
		_ = form.Close()
		c = c.With("Content-Type", form.FormDataContentType()).With("Referer", s.URL+"/console/app/create/note")
		answer := c.Do("POST", "/console/app/create/note", body.Bytes()[:body.Len()-cut])
		if to := answer.Header.Get("Location"); strings.Contains(to, "sent=") {
			return c.Do("GET", to, nil)
		}
		return answer
	}
	for what, c := range map[string]struct {
		got    harness.Response
		status int
		shows  string
	}{
		"too large":  {post(s.Admin, "large", pdf(5001), 0), http.StatusRequestEntityTooLarge, "Typed text"},
		"signed out": {post(s.Anonymous(), "out", pdf(100), 0), http.StatusUnauthorized, "Typed text"},
		"cut short":  {post(s.Admin, "short", pdf(4000), 2000), http.StatusUnprocessableEntity, "did not arrive whole"},
	} {
		if c.got.Status != c.status || !strings.Contains(c.got.Body, c.shows) {
			t.Errorf("%s: %v", what, c.got)
		}
	}
	if left := filesOnDisk(s); left != 0 {
		t.Errorf("the refusals left %d files", left)
	}
	wantAnswer(t, "cut after the file", post(s.Admin, "shorter", pdf(100), 70), http.StatusUnprocessableEntity)

	first, second := post(s.Admin, "once", pdf(100), 0), post(s.Admin, "once", pdf(100), 0)
	notes := s.Admin.Must("GET", "/api/v1/data/note", nil).Get("records.#.[title,paper.size]").Raw
	if notes != `[["Typed text",100]]` || first.Header.Get("Location") != second.Header.Get("Location") {
		t.Errorf("a repeat gives %s, with %v and %v", notes, first.Header, second.Header)
	}
}

func TestAThumbnailIsSmallAndUpright(t *testing.T) {
	t.Parallel()
	admin := harness.Start(t).Admin
	var wide bytes.Buffer
	if err := jpeg.Encode(&wide, image.NewGray(image.Rect(0, 0, 960, 480)), nil); err != nil {
		t.Fatal(err)
	}
	const turned = "\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	for name, c := range map[string]struct {
		content       string
		width, height int
	}{
		"wide":    {wide.String(), 480, 240},
		"turned":  {wide.String()[:2] + turned + wide.String()[2:], 240, 480},
		"damaged": {picture(900, 900)[:100], 64, 64},
		"huge":    {"GIF89a\xff\xff\xff\xff\x00\x00\x00;", 64, 64},
	} {
		address := "/api/v1/files/" + upload(admin, name, c.content) + "?thumbnail=true"
		for range 2 {
			got, _, err := image.DecodeConfig(strings.NewReader(admin.Do("GET", address, nil).Body))
			if err != nil || got.Width != c.width || got.Height != c.height {
				t.Errorf("%s: %d by %d, %v", name, got.Width, got.Height, err)
			}
		}
	}
	wantAnswer(t, "no picture", admin.Do("GET", "/api/v1/files/"+upload(admin, "a.pdf", pdf(99))+"?thumbnail=true", nil), http.StatusUnprocessableEntity)
}
