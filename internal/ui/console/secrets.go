package console

import (
	"net/url"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/platform/seal"
	"github.com/draftgate/draftgate/internal/platform/secrets"
	"github.com/draftgate/draftgate/internal/ui/page"
)

const (
	secretsPath = "/console/admin/secrets"
	// maxNamedFlows keeps a notice within what its cookie holds.
	maxNamedFlows = 8
)

func (c *Console) secretsPage(r *page.Request) error { return c.renderSecrets(r, page.Form{}) }

func (c *Console) renderSecrets(r *page.Request, form page.Form) error {
	stored, err := c.app.Secrets.List(r.Context(), r.Human)
	if err != nil {
		return err
	}
	versions := url.Values{}
	for _, secret := range stored {
		versions.Set(secret.Name, secretVersion(&secret))
	}
	view := struct {
		page.Form
		Secrets []secrets.Info
		// Shown has the version of each listed secret, as a query string.
		Shown string
		// NoKey says why no secret can be stored. It is empty if one can.
		NoKey string
	}{Form: form, Secrets: stored, Shown: versions.Encode()}
	if !c.app.Records.Box().CanSeal() && len(form.Problems) == 0 {
		view.NoKey = problem.Public(r.Context(), seal.ErrNoKey).Problems[0].Plain()
	}
	return pages.Render(r, page.Page{Template: "secrets", Title: "Secrets", Section: secretsPath, Data: view})
}

func secretVersion(secret *secrets.Info) string { return secret.UpdatedAt.Format(time.RFC3339Nano) }

// setSecret creates a secret, or replaces the version that the page listed. A replaced secret keeps its host unless the
// person changes it.
func (c *Console) setSecret(r *page.Request) error {
	shown, _ := url.ParseQuery(r.PostFormValue("shown")) // a damaged list shows nothing
	saved, err := c.app.Secrets.Edit(r.Context(), r.Human, r.PostFormValue("name"), func(stored *secrets.Info) (secrets.Input, error) {
		host := r.PostFormValue("host")
		in := secrets.Input{Value: r.PostFormValue("secret"), Host: &host}
		switch noHost := r.PostForm.Has("noHost"); {
		case noHost && host != "":
			return in, problem.Refuse(problem.Invalid, "host", "a secret that only signs has no host; empty this, or untick the box")
		case stored == nil:
		case r.PostForm.Has("shown") && shown.Get(stored.Name) != secretVersion(stored):
			return in, problem.Refuse(problem.Conflict, "name", "someone set this secret after you opened the page; save again to replace it")
		case !noHost && host == "":
			in.Host = nil
		}
		return in, nil
	})
	if err != nil {
		return c.renderSecrets(r, r.Refused(err))
	}
	if saved.Host == "" {
		return r.Redirect(secretsPath, "The secret is saved, for signatures only.")
	}
	return r.Redirect(secretsPath, "The secret is saved, for "+saved.Host+".")
}

func (c *Console) deleteSecret(r *page.Request) error {
	users, err := c.app.Secrets.Delete(r.Context(), r.Human, r.PathValue("name"))
	if err != nil {
		return err
	}
	if len(users) == 0 {
		return r.Redirect(secretsPath, "The secret is deleted.")
	}
	labels := make([]string, min(len(users), maxNamedFlows))
	for i := range labels {
		labels[i] = wording.Quoted(users[i].Label, 60)
	}
	if more := len(users) - len(labels); more > 0 {
		labels = append(labels, "and "+wording.Count(more, "other"))
	}
	return r.Warn(secretsPath, "The secret is deleted. Until it is set again, these flows cannot use it: "+strings.Join(labels, ", ")+".")
}
