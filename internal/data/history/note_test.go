package history_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/comment"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

func (c client) comment(by auth.Human, object, id, text string) *comment.Page {
	c.t.Helper()
	page, err := c.Comments.Add(c.t.Context(), by, comment.Ref{ObjectName: object, RecordID: id}, text)
	c.check(err)
	return page
}

func TestCommentsLastAsLongAsTheirRecord(t *testing.T) {
	t.Parallel()
	c := startWith(t, apptest.New(t, func(cfg *services.Config) { cfg.History.HistoryRetention = time.Hour }), append(slices.Clone(shop), object("memo", `{"fields":{"name":{"type":"text"}}}`))...)
	c.NewUser("ann", auth.Admin)
	sale, trashed, kept := c.add("sale", `{}`), c.add("customer", `{}`), c.add("customer", `{}`)
	c.comment(c.Admin, "sale", sale, "ERASED @ann")
	c.comment(c.Admin, "line", c.add("line", `{"sale":%q}`, sale), "ERASED too")
	c.comment(c.Admin, "customer", trashed, "TRASHED")
	c.comment(c.Admin, "customer", kept, "KEPT")
	c.comment(c.Admin, "memo", c.add("memo", `{}`), "PURGED")
	c.wantStored("ERASED", "fn", "hn")
	c.erase("sale", sale)
	c.wantStored("ERASED")

	c.Delete(metadata.TypeObject, "memo")
	c.Publish()
	removed, err := c.History.Removed(t.Context(), c.Admin)
	c.check(err)
	_, err = c.History.Purge(t.Context(), c.Admin, removed.Removed[0].ID)
	c.check(err)
	c.check(c.History.Finish(t.Context()))
	c.wantStored("PURGED")

	c.delete("customer", trashed)
	inTrash := comment.Ref{ObjectName: "customer", RecordID: trashed}
	if page, err := c.Comments.List(t.Context(), c.p, comment.ListInput{Ref: inTrash}); err != nil || len(page.Comments) != 1 {
		t.Errorf("in the trash, the comments are %v, %v", page, err)
	}
	if _, err := c.Comments.Add(t.Context(), c.Admin, inTrash, "More"); problem.CodeOf(err) != problem.NotFound {
		t.Errorf("commenting in the trash gives %v", err)
	}
	c.Advance(2 * time.Hour)
	c.check(c.History.Expire(t.Context()))
	c.wantStored("TRASHED")
	c.wantStored("KEPT", "hn")
}

func TestOnlyReadersCommentAndAreMentioned(t *testing.T) {
	t.Parallel()
	c := start(t, object("diary", `{"sharingModel":"private","fields":{"name":{"type":"text"}}}`),
		apptest.Item(metadata.TypePermission, "writer", `{"objects":{"diary":{"allowRead":true,"allowCreate":true}}}`))
	ann, bob := c.NewUser("ann", auth.Member, "writer"), c.NewUser("bob", auth.Member, "writer")
	id := c.as(c.Agent(ann, auth.DataRead, auth.DataWrite)).add("diary", `{"name":"Monday"}`)
	diary := comment.Ref{ObjectName: "diary", RecordID: id}
	page := c.comment(c.Admin, "diary", id, "@ANN, @ann@example.com and @bob: ask x@ann or @annie.")
	if got := fmt.Sprint(len(page.Comments[0].Mentions), page.Unreached); got != "1 [@bob @annie]" {
		t.Errorf("notified and unreached are %s", got)
	}
	wantInbox := func(person auth.Human, want int) {
		t.Helper()
		inbox, err := c.Inbox.Page(t.Context(), person, "")
		if c.check(err); len(inbox.Notifications) != want {
			t.Errorf("the inbox has %v, want %d", inbox.Notifications, want)
		}
	}
	wantInbox(ann, 1)
	wantInbox(bob, 0)
	_, readErr := c.Comments.List(t.Context(), c.Agent(bob, auth.DataRead), comment.ListInput{Ref: diary})
	_, writeErr := c.Comments.Add(t.Context(), bob, diary, "Hello")
	_, emptyErr := c.Comments.Add(t.Context(), ann, diary, " \n")
	_, longErr := c.Comments.Add(t.Context(), ann, diary, strings.Repeat("é", 4001))
	var codes []problem.Code
	for _, err := range []error{readErr, writeErr, emptyErr, longErr, c.Comments.Delete(t.Context(), ann, diary, page.Comments[0].ID)} {
		codes = append(codes, problem.CodeOf(err))
	}
	if want := []problem.Code{problem.NotFound, problem.NotFound, problem.Invalid, problem.Invalid, problem.Forbidden}; !slices.Equal(codes, want) {
		t.Errorf("the refusals are %v, want %v", codes, want)
	}
	c.check(c.Comments.Delete(t.Context(), c.Admin, diary, page.Comments[0].ID))
	c.wantStored("@annie")
}

func TestPagesOfActivityHaveEachChangeAndCommentOnce(t *testing.T) {
	t.Parallel()
	c := start(t, shop...)
	id, want := c.add("customer", `{"name":"first"}`), []string{"first"}
	for i, kind := range "cuuuuucccccucucuuc" {
		if want = append(want, fmt.Sprint("n", i)); kind == 'c' {
			c.comment(c.Admin, "customer", id, want[i+1])
		} else {
			c.update("customer", id, `{"name":%q}`, want[i+1])
		}
	}
	slices.Reverse(want)
	for limit := 1; limit <= 6; limit++ {
		var got []string
		c.check(c.Records.Read(t.Context(), c.p, false, func(s *records.Session) error {
			for in := (history.Input{ObjectRef: ref("customer"), RecordID: id, Limit: limit}); ; {
				page, err := history.ActivityIn(s, in)
				if err != nil {
					return err
				}
				for _, item := range page.Items {
					if item.Note != nil {
						got = append(got, item.Note.Text)
					} else {
						name := slices.IndexFunc(item.Event.Fields, func(f history.FieldChange) bool { return f.Field.Name == "name" })
						got = append(got, value.Text(item.Event.Fields[name].After))
					}
				}
				if in.Cursor = page.NextCursor; in.Cursor == "" {
					return nil
				}
			}
		}))
		if !slices.Equal(got, want) {
			t.Errorf("pages of %d have %v, want %v", limit, got, want)
		}
	}
}
