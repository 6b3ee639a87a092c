package files_test

import (
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func TestAConversionKeepsARecordsOwnFilesAndTakesNoOther(t *testing.T) {
	d := newDesk(t)
	ids := d.uploads("own", "other")
	note := d.write("", map[string]any{"paper": ids["own"], "title": ids["other"]})
	for _, fill := range []string{`{"dialect":"cel","source":"record.title"}`, `{"dialect":"cel","source":"{'id': record.title, 'url': '/x'}"}`} {
		d.Patch(metadata.TypeObject, "note", `{"fields":{"taken":{"type":"file","fill":`+fill+`}}}`)
		if _, err := d.Releases.Publish(t.Context(), d.Admin, d.Pending()); err == nil || !strings.Contains(err.Error(), "only from a file field of the same record") {
			t.Fatalf("the fill %s gave %v", fill, err)
		}
	}
	literal := draft.UpdateInput{ItemRef: authoring.ItemRef{Type: metadata.TypeObject, Name: "note"}, Patch: shape.Object(`{"fields":{"taken":{"fill":"` + ids["other"] + `"}}}`)}
	if _, err := d.Drafts.Update(t.Context(), d.Admin.Principal(), literal); err == nil || !strings.Contains(err.Error(), "cannot name an uploaded file") {
		t.Fatalf("a fill that names a file gave %v", err)
	}
	d.Patch(metadata.TypeObject, "note", `{"fields":{"taken":{"fill":{"dialect":"cel","source":"record.paper"}},"paper":{"multiple":true}}}`)
	d.Publish()
	d.write(note, map[string]any{"paper": []any{}})
	d.check(d.Records.Read(t.Context(), d.Admin.Principal(), false, func(s *records.Session) error {
		record, err := s.Get("note", note)
		if err == nil && !record.ShowsUpload(ids["own"]) {
			t.Error("the filled field does not show the file")
		}
		return err
	}))
	d.wantAfter(2*retention, ids, "own")
}
