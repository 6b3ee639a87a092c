package faults

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/seal"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

var writeStore = flag.String("write-store", "", "write a store to "+storesDir+" under this `name`, such as v0.2")

// sampleField returns the own keys of a field of some type, and a value for it unless it is computed.
func sampleField(info metadata.FieldTypeInfo, shelfID, userID string) (keys, value string) {
	const options = `,"options":[{"label":"One","value":"one"},{"label":"Two","value":"two"}]`
	switch info.Type {
	case metadata.FieldFormula:
		return `,"expression":"record.a_rating * 2"`, ""
	case metadata.FieldAutonumber:
		return `,"autonumberFormat":"S-{000}"`, ""
	case metadata.FieldTree:
		return `,"reference":"sample"`, ""
	case metadata.FieldLookup:
		return `,"reference":"shelf","multiple":true`, `["` + shelfID + `"]`
	case metadata.FieldMasterDetail:
		return `,"reference":"shelf"`, `"` + shelfID + `"`
	}
	byType := map[metadata.FieldType]string{
		"email": `"member@example.com"`, "url": `"https://example.com/a"`, "phone": `"+1 555 0100"`, "color": `"#2563EB"`, "secret": `"hidden"`,
		"number": "12345678901234567890.125", "currency": "-19.99", "percent": "0.25", "user": `"` + userID + `"`,
		"location": `{"lat":52.5,"lng":-1.25}`, "address": `{"city":"Zürich"}`, "json": `{"a":[1,null,true,"x"]}`, "composite": `{"a":1}`,
		"repeater": `[{"a":1}]`, "record": `{"a":{"b":2}}`, "vector": "[0.5,-1]", "toggle": "false", "image": `"https://example.com/a.png"`,
	}
	byKind := map[metadata.Kind]string{
		metadata.KindText: `"a \"quoted\" é 漢"`, metadata.KindNumber: "3", metadata.KindBool: "true", metadata.KindOption: `"one"`,
		metadata.KindDate: `"1969-12-31"`, metadata.KindDateTime: `"2027-05-01T09:30:00.250Z"`, metadata.KindTime: `"09:30:15"`,
		metadata.KindFile: `{"url":"https://example.com/a.pdf","name":"a.pdf","size":10}`,
	}
	if value = byType[info.Type]; value == "" {
		value = cmp.Or(byKind[info.Kind], info.Kind.Traits().Example)
	}
	if info.Kind == metadata.KindOption {
		keys = options
	}
	if info.List {
		value = `["two","one"]`
	}
	return keys, value
}

// sample is an object with a field of each type but summary, which shelf has, and a record's members for it.
func sample(shelfID, userID string) (object harness.Item, record string) {
	var fields, values []string
	for _, info := range metadata.FieldTypes {
		if info.Type == metadata.FieldSummary {
			continue
		}
		keys, value := sampleField(info, shelfID, userID)
		fields = append(fields, fmt.Sprintf(`"a_%s":{"type":%[1]q%s}`, info.Type, keys))
		if value != "" {
			values = append(values, fmt.Sprintf(`"a_%s":%s`, info.Type, value))
		}
	}
	return harness.NewItem("object", "sample", `{"label":"Sample","fields":{`+strings.Join(fields, ",")+`},
		"indexes":[{"fields":["a_select","a_number","a_datetime","a_boolean","a_text"]}],
		"validations":[{"type":"script","name":"secret_is_readable","condition":"record.a_secret != 'hidden'","message":"The secret has changed."}]}`), strings.Join(values, ",")
}

func storedApp(busyHost string) []harness.Item {
	object, _ := sample("", "")
	note := func(text string) string { return createNode("note", `{"text":"`+text+`"}`) }
	summary := func(function string) string {
		return `{"type":"summary","summaryOperations":{"object":"sample","field":"a_number","function":"` + function + `","relationshipField":"a_master_detail"}}`
	}
	return []harness.Item{
		object, textObject("request"),
		harness.NewItem("object", "note", `{"label":"Note","fields":{"text":{"type":"text"},"removed":{"type":"text"}}}`),
		harness.NewItem("object", "shelf", `{"label":"Shelf","sharingModel":"public_read","fields":{"name":{"type":"text","unique":true},"samples":`+summary("count")+`,"largest":`+summary("max")+`}}`),
		harness.NewItem("seed", "shelf", `{"object":"shelf","externalId":"name","records":[{"name":"seeded"},{"name":"empty"}]}`),
		harness.NewItem("permission", "browse", `{"label":"Browse","objects":{"shelf":{"allowRead":true}}}`),
		harness.NewItem("position", "visitor", `{"label":"Visitor","permissionSets":["browse"]}`),
		harness.NewItem("action", "ask", `{"label":"Ask","type":"flow","target":"ask","ai":{"exposed":true,"description":"Asks for an answer, and then stores it as a new note."}}`),
		harness.LineFlow("ask", `"type":"screen"`, `{}`, `"type":"screen","config":{"fields":[{"name":"answer","required":true}]}`, note("{answer}")),
		intakeFlow(),
		harness.LineFlow("tick", `"type":"schedule","runAs":"system"`, `{"schedule":{"type":"once","at":"`+time.Now().Add(24*time.Hour).UTC().Format(time.RFC3339)+`"}}`, note("scheduled")),
		onCreate("sign_off", "request", `"type":"approval","config":{"approvers":[{"type":"user","value":"admin@example.com"}],"lockRecord":true,"approvalStatusField":"text"}`, note("approved")),
		onCreate("later", "request", `"type":"assignment","config":{"assignments":{"word":"waited"}}`, waitNode("P2D"), note("{word}")),
		onCreate("call", "request", `"type":"http","config":{"url":"`+busyHost+`","durable":true}`),
		onCreate("tell", "request", `"type":"notify","config":{"recipients":"{record.owner_id}","title":"A request came"}`),
	}
}

// TestWriteStore writes one of every kind of stored thing, for later releases to open.
func TestWriteStore(t *testing.T) {
	if *writeStore == "" {
		t.Skip("runs only with -write-store")
	}
	busy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer busy.Close()
	s := harness.StartWith(t, &harness.Server{Data: t.TempDir(), Flags: []string{"--public-url", storeOrigin, "--allow-egress", busy.Listener.Addr().String()}})
	admin, agent := s.Admin, s.Admin.NewKey(harness.AllScopes...)
	w := written{Cookie: admin.Header.Get("Cookie"), AdminKey: agent.Key, Answers: map[string]jsontext.Value{}}
	admin.Must("POST", "/api/v1/packages", `{"id":"extras","name":"Extras"}`)
	admin.Must("PUT", "/api/v1/secrets/intake", `{"value":"`+hookKey+`"}`)
	agent.Import(storedApp(busy.URL)...)
	admin.Publish()

	member := s.NewUser("member", "member")
	admin.Must("PATCH", "/api/v1/users/"+member.UserID, `{"positions":["visitor"]}`)
	w.MemberKey = member.NewKey("data:read").Key
	revoked := admin.Must("POST", "/api/v1/keys", `{"name":"revoked"}`)
	admin.Must("DELETE", "/api/v1/keys/"+revoked.Get("id").Str, nil)
	w.RevokedKey = revoked.Get("key").Str
	client := admin.Register("client", "http://localhost/callback")
	_, first := client.Redeem(admin.Consent(client.AuthorizeURL).Query().Get("code"))
	connected, refresh := client.Refresh(first)
	w.ClientID, w.RefreshToken, w.AccessToken = client.ID, refresh, strings.TrimPrefix(connected.Header.Get("Authorization"), "Bearer ")

	shelfID := agent.MustTool("query_records", `{"objectName":"shelf","where":{"name":"seeded"}}`).Get("records.0.id").Str
	_, record := sample(shelfID, member.UserID)
	w.SampleID = agent.Must("POST", "/api/v1/data/sample", "{"+record+"}").Get("id").Str
	agent.Must("POST", "/api/v1/data/sample", "{"+record+`,"a_tree":"`+w.SampleID+`"}`)
	agent.Must("POST", "/api/v1/data/note", `{"removed":"kept"}`)
	agent.Must("POST", "/api/v1/data/request", `{"text":"please"}`)
	w.ScreenRunID = agent.MustTool("run_action", `{"actionName":"ask"}`).Get("result.runId").Str

	admin.Must("POST", fmt.Sprintf("/api/v1/releases/%d/rollback", admin.Publish(textObject("undone"))), `{}`)
	admin.Publish(textObject("note"))
	connected.MustTool("update_metadata", `{"type":"object","name":"sample","patch":{"fields":{"drafted":{"type":"text"}}}}`)
	admin.Must("POST", "/api/v1/drafts/object/sample/comments", `{"comment":"Give it a label.","requestChanges":true}`)
	w.BlueprintID = agent.MustTool("propose_blueprint", map[string]any{
		"blueprint": map[string]any{"summary": "Plans", "assumptions": []string{}, "items": []harness.Item{textObject("plan")}},
	}).Get("blueprintId").Str

	s.Restart() // stores when each credential was last used
	for _, route := range []string{
		"/users", "/keys", "/grants", "/secrets", "/packages", "/export", "/drafts", "/releases", "/releases/1", "/releases/3", "/releases/4",
		"/data/sample", "/data/shelf", "/data/note", "/data/request", "/runs", "/approvals", "/notifications", "/audit?limit=1000",
	} {
		w.Answers[route] = jsontext.Value(admin.Must("GET", "/api/v1"+route, nil).Raw)
	}
	w.Answers["/drafts/object/sample"] = jsontext.Value(admin.Must("GET", "/api/v1/drafts/object/sample", nil).Get("{revision,changes,comments}").Raw)
	s.Stop()
	w.At = time.Now().UTC()
	saveStore(t, s.Data, &w)
}

func saveStore(t *testing.T, data string, w *written) {
	content, err := os.ReadFile(filepath.Join(data, storeFile))
	must(t, err)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(content)
	must(t, err)
	must(t, packer.Close())
	key, err := os.ReadFile(filepath.Join(data, seal.KeyFile))
	must(t, err)
	manifest, err := json.Marshal(w, json.Deterministic(true), jsontext.WithIndent("\t"))
	must(t, err)

	folder := filepath.Join(storesDir, *writeStore)
	must(t, os.MkdirAll(folder, 0o755))
	for name, content := range map[string][]byte{storeFile + ".gz": packed.Bytes(), seal.KeyFile: key, manifestFile: append(manifest, '\n')} {
		must(t, os.WriteFile(filepath.Join(folder, name), content, 0o644))
	}
}
