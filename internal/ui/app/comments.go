package app

import (
	"net/http"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/flow/comment"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/page"
	"github.com/draftgate/draftgate/internal/web"
)

// shownNote is the data of the template "note".
type shownNote struct {
	*history.Note
	User, To, Notified cell
	// DeleteURL is set if the viewer may delete the note.
	DeleteURL string
}

// commentForm is the data of the template "comment-form".
type commentForm struct {
	URL, MentionsURL string
	// Refused holds a comment that was not taken.
	Refused page.Form
}

func commentsURL(o *object, id string) string { return o.recordURL(id) + "/comments" }

// note also adds the note's users to named, since their names show even to a reader who may not list users.
func (v historyBuilder) note(o *object, id string, n *history.Note, named map[string][]*piece) *shownNote {
	shown := &shownNote{Note: n, User: v.reference(metadata.SysUserName, n.UserID), To: v.reference(metadata.SysUserName, n.ToID)}
	for _, user := range n.Mentions {
		shown.Notified = append(shown.Notified, v.reference(metadata.SysUserName, user)...)
	}
	for _, people := range []cell{shown.User, shown.To, shown.Notified} {
		for _, p := range people {
			named[p.Text] = append(named[p.Text], p)
		}
	}
	if comment.MayDelete(v.Principal, n) {
		shown.DeleteURL = commentsURL(o, id) + "/" + comment.IDOf(n) + "/delete"
	}
	return shown
}

// commentForm returns nil if the object takes no comments.
func (v historyBuilder) commentForm(o *object, id string) *commentForm {
	if !o.Def.Enable.Feeds.On() {
		return nil
	}
	return &commentForm{URL: commentsURL(o, id), MentionsURL: o.recordURL(id) + "/mentions", Refused: v.refusedComment}
}

func commentedOn(r *page.Request) (ref comment.Ref, recordURL string) {
	ref = comment.Ref{ObjectName: r.PathValue("object"), RecordID: r.PathValue("id")}
	return ref, appRoot + "/objects/" + ref.ObjectName + "/" + ref.RecordID
}

func (p *Pages) addComment(r *page.Request) error {
	ref, recordURL := commentedOn(r)
	added, err := p.app.Comments.Add(r.Context(), r.Human, ref, r.Form.Get("text"))
	switch {
	case problem.CodeOf(err) == problem.Invalid:
		return p.show(r, func(v *pageRequest) (content, error) {
			v.refusedComment = r.Refused(err)
			return v.recordPage()
		})
	case err != nil:
		return err
	case len(added.Unreached) > 0:
		return r.Redirect(recordURL, "Added your comment, but nobody was notified for "+quoted(strings.Join(added.Unreached, ", "))+
			". A mention must name one person who may read this record.")
	}
	return r.Redirect(recordURL+"#history", "Added your comment.")
}

func (p *Pages) deleteComment(r *page.Request) error {
	ref, recordURL := commentedOn(r)
	if err := p.app.Comments.Delete(r.Context(), r.Human, ref, r.PathValue("comment")); err != nil {
		return err
	}
	return r.Redirect(back(r, recordURL), "Deleted the comment.")
}

// suggestMentions answers comments.js.
func (p *Pages) suggestMentions(r *page.Request) error {
	ref, _ := commentedOn(r)
	found, err := p.app.Comments.Suggest(r.Context(), r.Principal, ref, r.Form.Get("typed"))
	if err != nil {
		return err
	}
	encoded, err := web.Encode(found)
	if err == nil {
		web.WriteJSON(r.W, http.StatusOK, encoded)
	}
	return err
}
