package pack

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf16"

	"github.com/draftgate/draftgate/internal/model/metadata"
)

const (
	note     = "{\n  \"fields\": {\"name\": {\"type\": \"text\"}, \"stars\": {\"type\": \"number\"}}\n}\n"
	noteView = `{"list": {"data": {"provider": "object", "object": "note"}, "columns": ["name"]}}`
)

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir, tree := t.TempDir(), fstest.MapFS{}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return dir
}

// checked returns a package and all its findings, with dir cut from their paths.
func checked(t *testing.T, dir, file string) (*Package, []string) {
	t.Helper()
	pkg, err := Read(filepath.Join(dir, file))
	if err != nil {
		t.Fatal(err)
	}
	report, built := pkg.Check()
	if err := report.AddTrials(t.Context(), built); err != nil {
		t.Fatal(err)
	}
	var findings []string
	for _, finding := range slices.Concat(report.Errors, report.Warnings) {
		findings = append(findings, strings.ReplaceAll(finding.String(), dir+string(filepath.Separator), ""))
	}
	return pkg, findings
}

func expectFindings(t *testing.T, got []string, beginnings ...string) {
	t.Helper()
	if !slices.EqualFunc(got, beginnings, strings.HasPrefix) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(beginnings, "\n"))
	}
}

func keys(pkg *Package) string {
	var names []string
	for _, item := range pkg.Items {
		names = append(names, item.String())
	}
	return strings.Join(names, " ")
}

func TestAFolderIsReadAtAnyDepth(t *testing.T) {
	pkg, findings := checked(t, folder(t, map[string]string{
		"src/deep/note.object.json": note, "note.view.JSON": noteView, "notes.export.capability.json": "{}",
		"package.json": "{", "README.md": "", ".git/x.object.json": "{", "node_modules/y/y.object.json": "{", "._note.view.json": "\x00",
		"stray.json": "{}",
	}), "")
	if got := keys(pkg); got != "capability/notes.export object/note view/note" {
		t.Errorf("read %s", got)
	}
	expectFindings(t, findings, "stray.json is passed over")
}

func TestASyntaxErrorIsLocatedAndBlamesNoOtherItem(t *testing.T) {
	broken := strings.Replace(note, `"text"}`, `"text",}`, 1)
	for _, content := range []string{broken, "\ufeff" + strings.ReplaceAll(broken, "\n", "\r\n")} {
		_, findings := checked(t, folder(t, map[string]string{"note.object.json": content, "note.view.json": noteView}), "")
		expectFindings(t, findings, "object.note: note.object.json: malformed JSON at line 2, column 37")
	}
}

func TestAByteOrderMarkAndLineEndsChangeNothing(t *testing.T) {
	windows := "\ufeff" + strings.ReplaceAll(note, "\n", "\r\n")
	var wide []byte
	for _, unit := range utf16.Encode([]rune(windows)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	var stored []string
	for _, content := range []string{note, windows, string(wide)} {
		pkg, findings := checked(t, folder(t, map[string]string{"note.object.json": content}), "")
		expectFindings(t, findings)
		_, built := pkg.Check()
		item, _ := built.Item(metadata.Key{Type: metadata.TypeObject, Name: "note"})
		stored = append(stored, string(item.Raw))
	}
	if len(slices.Compact(stored)) != 1 {
		t.Errorf("the definitions differ: %q", stored)
	}
}

func TestFilesThatCannotBeItemsAreRefusedByName(t *testing.T) {
	_, findings := checked(t, folder(t, map[string]string{
		"a/note.object.json": note, "b/note.object.json": note, "Memo.object.json": note, "home.page.json": "{}", "x.objetc.json": "{}",
	}), "")
	expectFindings(t, findings,
		`object.Memo.name: "Memo" is not a valid name`,
		"object.note: the item is defined twice, in a/note.object.json and in b/note.object.json",
		`objetc.x.type: unknown type "objetc"; did you mean "object"?`,
		`page.home.type: items of type "page" are not supported; use a view`)
}

func TestABadNameIsNotBlamedOnWhatSpellsItWell(t *testing.T) {
	_, findings := checked(t, folder(t, map[string]string{"Note.object.json": note, "note.view.json": noteView}), "")
	expectFindings(t, findings, `object.Note.name: "Note" is not a valid name`)
}

func TestAnObjectOutsideTheNamespaceIsOnlyAWarning(t *testing.T) {
	pkg, findings := checked(t, folder(t, map[string]string{"note.object.json": note, "crm.manifest.json": `{"id": "org.example.crm", "namespace": "crm"}`}), "")
	expectFindings(t, findings, `object.note.name: the package's namespace is crm, so its objects' names begin with that; use "crm_note"`)
	if report, _ := pkg.Check(); len(report.Errors) > 0 {
		t.Error(report.Errors)
	}
}

func TestAPathWithoutItemsIsAnError(t *testing.T) {
	dir := folder(t, map[string]string{"other.json": "{}"})
	for _, path := range []string{dir, filepath.Join(dir, "other.json"), filepath.Join(dir, "absent")} {
		if _, err := Read(path); err == nil {
			t.Errorf("%s is read as a package", path)
		}
	}
}

func TestACompiledPackageIsSplitIntoItems(t *testing.T) {
	const star = `{"name": "star", "label": "Star", "objectName": "note", "type": "script", "operation": "update", "patch": {"stars": 5}, "refreshAfter": false}`
	pkg, findings := checked(t, folder(t, map[string]string{"objectstack.json": `{
		"manifest": {"id": "org.example.notes", "name": "Notes", "version": "1.0.0", "type": "app", "scope": "project", "defaultDatasource": "default"},
		"requires": ["automation"],
		"objects": [{"name": "note", "isSystem": false, "datasource": "default", "actions": [` + star + `], "fields": {
			"name": {"type": "text", "multiple": false, "unique": false, "deleteBehavior": "set_null", "autonumberFormat": "{0000}"}, "stars": {"type": "number"}}}],
		"views": [{"listViews": {"all": {"type": "grid", "data": {"provider": "object", "object": "note"}, "columns": ["name"]}}}],
		"actions": [` + star + `],
		"data": [{"object": "note", "externalId": "name", "mode": "upsert", "env": ["prod", "dev", "test"], "records": [{"name": "First"}]}],
		"jobs": [{"name": "sweep"}], "pages": [], "dashbords": []}`}), "objectstack.json")
	if got := keys(pkg); got != "action/star manifest/package object/note seed/note view/note" {
		t.Errorf("read %s", got)
	}
	expectFindings(t, findings, `dashbords: unknown key in objectstack.json; did you mean "dashboards"?`, `job.sweep.type: items of type "job" are not supported`)
}

func TestSeedsAreTriedAgainstValidationsButNotAgainstUsers(t *testing.T) {
	_, findings := checked(t, folder(t, map[string]string{
		"note.object.json": `{"fields": {"name": {"type": "text"}, "stars": {"type": "number"}, "reader": {"type": "user"}},
			"validations": [{"type": "script", "name": "modest", "condition": "record.stars > 5", "message": "Five at most."}]}`,
		"note.seed.json": `{"records": [{"name": "Read", "reader": "member@example.com"}, {"name": "Vain", "stars": 6}]}`,
	}), "")
	if len(findings) != 1 || !strings.HasPrefix(findings[0], "seed.note.records.1") || !strings.Contains(findings[0], "Five at most.") {
		t.Errorf("got %q", findings)
	}
}

func TestStoredFlowTestsRunUnlessWhatTheyNeedHasErrors(t *testing.T) {
	files := map[string]string{
		"note.object.json": note,
		"greet.flow.json": `{"label": "Greet", "type": "record_change", "edges": [], "nodes": [{"id": "start", "type": "start", "label": "Start",
			"config": {"objectName": "note", "triggerType": "record-after-create", "condition": "record.stars > 3"}}]}`,
		"fires.flow_test.json": `{"flow": "greet", "record": {"stars": 4}, "expect": {"triggered": true}}`,
		"wrong.flow_test.json": `{"flow": "greet", "record": {"stars": 1}, "expect": {"triggered": true}}`,
	}
	_, findings := checked(t, folder(t, files), "")
	expectFindings(t, findings, "flow_test.wrong.expect.triggered: ")

	files["note.object.json"] = strings.Replace(note, "text", "txet", 1)
	_, findings = checked(t, folder(t, files), "")
	expectFindings(t, findings, "object.note.fields.name.type: ")
}

func TestTypeScriptIsReadOnlyWhereItIsPlainJSON(t *testing.T) {
	dir := folder(t, map[string]string{
		"note.object.ts": "\ufeff// Notes.\r\nexport const NoteObject = " + note + ";\r\n",
		"memo.object.ts": "export const Memo = ObjectSchema.create({name: 'memo'});",
		"note.test.ts":   "test()",
	})
	pkg, findings := checked(t, dir, "")
	if got := keys(pkg); got != "object/note" {
		t.Errorf("read %s", got)
	}
	expectFindings(t, findings, "object.memo: memo.object.ts: TypeScript is read only where it exports plain JSON")

	exported, err := OpenFolder(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = exported.Close() }()
	if got := exported.Others(); !slices.Equal(got, []string{"note.object.ts"}) {
		t.Errorf("an export would prune %v", got)
	}
}
