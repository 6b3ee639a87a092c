package console

import (
	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/flow"
)

const secretsPath = "/console/admin/secrets"

func (c *Console) secretsPage(r *page.Request) error { return c.renderSecrets(r, page.Form{}) }

func (c *Console) renderSecrets(r *page.Request, form page.Form) error {
	secrets, err := c.app.Flows.Secrets(r.Context(), r.Human)
	if err != nil {
		return err
	}
	return pages.Render(r, page.Page{Template: "secrets", Title: "Secrets", Section: secretsPath, Data: struct {
		page.Form
		Secrets []flow.SecretInfo
	}{form, secrets}})
}

func (c *Console) setSecret(r *page.Request) error {
	_, err := c.app.Flows.SetSecret(r.Context(), r.Human, r.PostFormValue("name"), flow.SecretInput{Value: r.PostFormValue("secret"), Host: r.PostFormValue("host")})
	if err != nil {
		return c.renderSecrets(r, r.Refused(err))
	}
	return r.Redirect(secretsPath, "The secret is saved.")
}

func (c *Console) deleteSecret(r *page.Request) error {
	if err := c.app.Flows.DeleteSecret(r.Context(), r.Human, r.PathValue("name")); err != nil {
		return err
	}
	return r.Redirect(secretsPath, "The secret is deleted.")
}
