package e2e

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestAFormThatAReleaseHasChangedDropsNothingTyped(t *testing.T) {
	const memo = `{"label":"Memo","sharingModel":"public_read_write","fields":{"name":{"type":"text"},"notes":{"type":"text"}}}`
	action := func(field string) harness.Item {
		return harness.NewItem("action", "annotate", `{"label":"Annotate","objectName":"memo","operation":"update","params":[{"field":"name"},{"field":"`+field+`"}]}`)
	}
	s := harness.Start(t)
	s.Admin.Publish(harness.NewItem("object", "memo", memo), action("notes"))
	id := addRecord(s.Admin, "memo", `{"name":"First","notes":"old"}`)
	edit := "/console/app/objects/memo/" + id + "/edit"
	inputs := regexp.MustCompile(`<input[^>]* name="(_typed|was\.\w+)" value="([^"]*)"`)
	forms := map[string]url.Values{}
	for _, page := range []string{edit, "/console/app/create/memo", "/console/app/actions/annotate?object=memo&record=" + id} {
		forms[page] = url.Values{"f.name": {"Second"}, "f.notes": {"typed with care"}, "f.owner_id": {s.Admin.UserID}}
		for _, input := range inputs.FindAllStringSubmatch(s.Admin.Do("GET", page, nil).Body, -1) {
			forms[page].Set(input[1], html.UnescapeString(input[2]))
		}
	}
	s.Admin.Publish(harness.NewItem("object", "memo", strings.Replace(memo, `"notes":{`, `"remark":{"renamedFrom":"notes",`, 1)), action("remark"))
	for page, form := range forms {
		hasStatus(t, s.Admin.PostForm(page, form), http.StatusConflict, "form has changed", "typed with care", "Second")
	}
	wantJSONAt(t, s.Admin.Must("GET", "/api/v1/data/memo", nil), "records.#.[name,remark]", `[["First","old"]]`)

	// An input that was left alone holds nothing to lose.
	forms[edit].Set("f.notes", "old")
	s.Admin.PostForm(edit, forms[edit])
	wantJSONAt(t, s.Admin.Must("GET", "/api/v1/data/memo", nil), "records.#.[name,remark]", `[["Second","old"]]`)
}
