package files_test

import (
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/files"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/store"
)

const (
	day       = 24 * time.Hour
	retention = 30 * day
	allowance = 2 << 20
)

// desk is an app whose files lie in its store.
type desk struct {
	*apptest.App
	t     *testing.T
	admin *auth.Principal
}

func newDesk(t *testing.T) *desk {
	t.Parallel()
	a := apptest.New(t, func(cfg *services.Config) { cfg.History.HistoryRetention, cfg.Files.Allowance = retention, allowance })
	a.Publish(apptest.Item(metadata.TypeObject, "note", `{"enable":{"files":true},"fields":{"title":{"type":"text"},"paper":{"type":"file"}}}`))
	return &desk{a, t, a.Admin.Principal()}
}

func (d *desk) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) upload(name, content string) *files.File {
	d.t.Helper()
	file, err := d.Files.Store(d.t.Context(), d.admin, files.Upload{Name: name, Body: strings.NewReader(content)})
	d.check(err)
	return file
}

// write creates a note if id is "", deletes it if values is nil, and else updates it.
func (d *desk) write(id string, values map[string]any) (written string) {
	d.t.Helper()
	if values == nil {
		_, err := d.Records.Delete(d.t.Context(), d.admin, noteWithID(id))
		d.check(err)
		return id
	}
	d.check(d.Records.Write(d.t.Context(), d.admin, func(s *records.Session) (err error) {
		var note *records.Record
		if id == "" {
			note, err = s.Create("note", values)
		} else {
			note, err = s.Update("note", id, values)
		}
		if err == nil {
			written = note.ID()
		}
		return err
	}))
	return written
}

func noteWithID(id string) records.DeleteInput {
	return records.DeleteInput{ObjectRef: records.ObjectRef{ObjectName: "note"}, RecordID: id}
}

// wantAfter lets time pass, sweeps, and checks which files are left. Where none is, no key of theirs may be.
func (d *desk) wantAfter(wait time.Duration, all map[string]string, want ...string) {
	d.t.Helper()
	d.Advance(wait)
	d.check(d.Files.Expire(d.t.Context()))
	for name, id := range all {
		_, err := d.Files.Describe(d.t.Context(), d.admin, id)
		if gone := problem.CodeOf(err) == problem.NotFound; gone == strings.Contains(strings.Join(want, " "), name) {
			d.t.Errorf("on %s the file %s gives %v", d.Now().Format(time.DateOnly), name, err)
		}
	}
	if len(want) == 0 {
		d.check(d.DB.View(d.t.Context(), func(tx store.Reader) error {
			return tx.Scan(store.Range{Start: []byte("ub"), End: []byte("uu")}, func(key, _ []byte) bool {
				d.t.Errorf("the key %q is left", key)
				return true
			})
		}))
	}
}

func (d *desk) uploads(names ...string) map[string]string {
	ids := map[string]string{}
	for _, name := range names {
		ids[name] = d.upload(name, name).ID
	}
	return ids
}

func TestAFileLastsAsLongAsARecordOrItsHistoryHasIt(t *testing.T) {
	d := newDesk(t)
	ids := d.uploads("unused", "mentioned", "replaced", "returned", "shared")
	first := d.write("", map[string]any{"title": ids["mentioned"], "paper": ids["replaced"], "attachments": []any{ids["returned"], ids["shared"]}})
	second := d.write("", map[string]any{"paper": ids["shared"]})
	d.write(first, map[string]any{"paper": nil, "attachments": nil})
	d.wantAfter(6*day, ids, "unused", "mentioned", "replaced", "returned", "shared")
	d.wantAfter(2*day, ids, "replaced", "returned", "shared")
	d.write(first, map[string]any{"paper": ids["returned"]})
	d.wantAfter(retention-7*day, ids, "returned", "shared")
	d.write(first, nil)
	d.wantAfter(retention-day, ids, "returned", "shared")
	d.write(second, nil)
	d.wantAfter(2*day, ids, "shared")
	d.wantAfter(retention, ids)
}

func TestErasingAndPurgingTakeTheFilesThatNothingElseHolds(t *testing.T) {
	d := newDesk(t)
	ids := d.uploads("former", "current", "shared", "hidden", "attached")
	erased := d.write("", map[string]any{"paper": ids["former"], "attachments": []any{ids["shared"]}})
	d.write(erased, map[string]any{"paper": ids["current"]})
	d.write("", map[string]any{"paper": ids["hidden"], "attachments": []any{ids["shared"], ids["attached"]}})
	_, err := d.History.Erase(t.Context(), d.Admin, noteWithID(erased))
	d.check(err)
	d.wantAfter(0, ids, "shared", "hidden", "attached")

	purge := func() {
		admin := d.SignIn(apptest.AdminEmail)
		removed, err := d.History.Removed(t.Context(), admin)
		d.check(err)
		_, err = d.History.Purge(t.Context(), admin, removed.Removed[0].ID)
		d.check(err)
	}
	d.Patch(metadata.TypeObject, "note", `{"fields":{"paper":null}}`)
	d.Publish()
	d.wantAfter(2*retention, ids, "shared", "hidden", "attached") // a rollback would show it again
	d.Admin = d.SignIn(apptest.AdminEmail)
	purge()
	d.wantAfter(0, ids, "shared", "attached")
	d.Delete(metadata.TypeObject, "note")
	d.Publish()
	purge()
	d.wantAfter(0, ids)
}

func TestUnusedUploadsHaveALimit(t *testing.T) {
	d := newDesk(t)
	for _, makeRoom := range []func(id string){
		func(id string) { d.write("", map[string]any{"paper": id}) },
		func(id string) { d.wantAfter(8*day, map[string]string{"large": id}, "none") },
	} {
		large := d.upload("large", strings.Repeat("x", allowance))
		if _, err := d.Files.Store(t.Context(), d.admin, files.Upload{Body: strings.NewReader("x")}); problem.CodeOf(err) != problem.TooLarge {
			t.Errorf("past the limit an upload gives %v", err)
		}
		makeRoom(large.ID)
	}
	d.upload("small", "x")
}

func TestAConvertedFieldKeepsItsFile(t *testing.T) {
	d := newDesk(t)
	ids := d.uploads("paper")
	note := d.write("", map[string]any{"paper": ids["paper"]})
	d.Patch(metadata.TypeObject, "note", `{"fields":{"paper":{"multiple":true}}}`)
	d.Publish()
	reader := d.NewUser("other", auth.Admin).Principal()
	_, err := d.Files.Describe(t.Context(), reader, ids["paper"])
	d.check(err)
	d.write(note, map[string]any{"paper": nil})
	d.wantAfter(2*retention, ids, "paper") // a rollback may show it again
}

func TestAFileIsReadAtAnyOffset(t *testing.T) {
	d, random := newDesk(t), rand.New(rand.NewPCG(1, 2))
	const chunk = 256 << 10
	for _, size := range []int{1, chunk - 1, chunk, 2*chunk + 1} {
		content := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(content) // it never fails
		opened, err := d.Files.Open(t.Context(), d.admin, d.upload("", string(content)).ID)
		d.check(err)
		if whole, err := io.ReadAll(opened); err != nil || string(whole) != string(content) {
			t.Errorf("of %d bytes, %d come back: %v", size, len(whole), err)
		}
		for range 20 {
			from := random.IntN(size)
			part := make([]byte, 1+random.IntN(size-from))
			if n, _ := opened.ReadAt(part, int64(from)); string(part[:n]) != string(content[from:from+len(part)]) {
				t.Errorf("of %d bytes, %d from %d are misread", size, len(part), from)
			}
		}
		d.check(opened.Close())
	}
}

func TestTheBytesTellTheType(t *testing.T) {
	d := newDesk(t)
	for _, c := range [][4]string{
		{"a.csv", "name;city\nAda;Köln\n", "a.csv", "text/csv"},
		{"a.txt", "one,two\nthree,four\nfive,six\n", "a.txt", "text/plain"},
		{"a.csv", "<!doctype html><p>", "a.csv", "text/html"},
		{"a.png", "%PDF-1.4\n", "a.png", "application/pdf"},
		{"", "%PDF-1.4\n", "file.pdf", "application/pdf"},
		{`C:\mine\` + "photo\u202egnp.exe\n", "\x00\x01\x02", "photognp.exe", "application/octet-stream"},
		{strings.Repeat("ü", 300) + ".txt", "x", strings.Repeat("ü", 196) + ".txt", "text/plain"},
	} {
		if got := d.upload(c[0], c[1]); got.Name != c[2] || got.MimeType != c[3] {
			t.Errorf("%q with %q gives %+v", c[0], c[1], got)
		}
	}
}
