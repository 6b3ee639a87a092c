package console

import (
	"cmp"
	"net/url"
	"path"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/jsondoc"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/diff"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// editView is the data of the form editor and of the JSON editor. Its form carries the definition and the revision from
// which the person started, so that another writer's change is noticed and shown.
type editView struct {
	itemHead
	page.Form
	Meanwhile *interveningEdit

	// For the form editor.
	Texts      []textInput
	Fields     []fieldInputs
	FieldTypes []metadata.FieldTypeInfo

	// File is what to commit, for a package that is kept in a repository.
	File *draft.File
}

// interveningEdit is what someone else did while a person was typing.
type interveningEdit struct {
	Authors  []writer
	Revision string
	Lines    []string
	Changes  []diff.Change
	// Deleting is set if the person asked to delete the item, and not to save it.
	Deleting bool
}

func (c *Console) formEditorPage(r *page.Request) error { return c.openEditor(r, "edit") }
func (c *Console) jsonEditorPage(r *page.Request) error { return c.openEditor(r, "json") }

func (c *Console) openEditor(r *page.Request, tab string) error {
	head, snapshot, err := c.openItem(r, tab)
	if err != nil {
		return err
	}
	values := formValues(head.Type, head.Raw)
	values.Set("base", string(head.Raw))
	values.Set("revision", snapshot.Revision(head.Key))
	values.Set("definition", page.Indented(head.Raw))
	return renderEditor(r, editView{itemHead: head, Form: page.Form{Values: values}})
}

func renderEditor(r *page.Request, view editView) error {
	base := jsontext.Value(view.Get("base"))
	view.Texts, view.Fields, view.FieldTypes = textInputs(view.Type), fieldsOf(view.Type, base), metadata.FieldTypes
	return pages.Render(r, page.Page{Template: "edit", Title: "Edit " + view.Name, Section: metadataPath, Data: view})
}

// startingRevision returns the revision that a save must match: the one that the person started from, or a later one if
// they were told of it and chose to continue.
func startingRevision(r *page.Request) string {
	return cmp.Or(r.PostFormValue("over"), r.PostFormValue("replace"), r.PostFormValue("revision"))
}

func (c *Console) saveForm(r *page.Request) error {
	key := itemKey(r)
	operations, err := formOperations(key.Type, jsontext.Value(r.PostFormValue("base")), r.PostForm)
	if err != nil {
		return c.finishEdit(r, "edit", nil, err)
	}
	saved, err := c.app.Drafts.Update(r.Context(), r.Principal, draft.UpdateInput{
		ItemRef: authoring.Ref(key), Operations: operations, IfRevision: startingRevision(r),
	})
	return c.finishEdit(r, "edit", saved, err)
}

func typedDefinition(r *page.Request) (shape.Object, error) {
	raw := []byte(typed(r.PostFormValue("definition")))
	if err := shape.Limits(raw); err != nil {
		return nil, err
	}
	if jsontext.Value(raw).Kind() != '{' {
		return nil, problem.Refuse(problem.Invalid, "", "the definition is not a JSON object; write it as {…}")
	}
	return raw, nil
}

func (c *Console) saveJSON(r *page.Request) error {
	definition, err := typedDefinition(r)
	if err == nil && r.PostFormValue("over") != "" {
		definition, err = c.onTopOfCurrent(r, definition)
	}
	if err != nil {
		return c.finishEdit(r, "json", nil, err)
	}
	saved, err := c.app.Drafts.Replace(r.Context(), r.Principal, draft.ReplaceInput{
		ItemRef: authoring.Ref(itemKey(r)), Definition: definition, IfRevision: startingRevision(r),
	})
	return c.finishEdit(r, "json", saved, err)
}

// onTopOfCurrent applies the person's changes to the item's current definition.
func (c *Console) onTopOfCurrent(r *page.Request, mine shape.Object) (shape.Object, error) {
	snapshot, err := c.app.Drafts.Snapshot(r.Context(), r.Principal)
	if err != nil {
		return nil, err
	}
	base, theirs := []byte(r.PostFormValue("base")), snapshot.Current(itemKey(r)).Raw
	if theirs == nil {
		return mine, nil
	}
	if err := shape.Limits(base); err != nil {
		return nil, err
	}
	merged, err := jsondoc.Rebase(base, []byte(mine), theirs)
	return shape.Object(merged), err
}

// finishEdit redirects to the review of what was saved. After a refusal, or for a package in gitops mode, it shows the
// editor again with all that was typed.
func (c *Console) finishEdit(r *page.Request, tab string, saved *draft.Envelope, refusal error) error {
	snapshot, err := c.app.Drafts.Snapshot(r.Context(), r.Principal)
	if err != nil {
		return err
	}
	key := itemKey(r)
	if refusal == nil && saved.File == nil {
		return showSaved(r, snapshot, key)
	}
	view := editView{itemHead: itemHead{lookUp(snapshot, key), tab}, Form: page.Form{Values: r.PostForm}}
	if refusal == nil {
		view.File = saved.File
		return renderEditor(r, view)
	}
	if view.Form = r.Refused(refusal); tab == "edit" {
		view.Problems = atInputs(view.Problems, key, r.PostForm, snapshot.DraftView())
	}
	if revision := snapshot.Revision(key); revision != r.PostFormValue("revision") {
		changes := diff.Changes(jsontext.Value(r.PostFormValue("base")), snapshot.Current(key).Raw)
		view.Meanwhile = &interveningEdit{Revision: revision, Changes: changes, Lines: changesSince(snapshot, key, jsontext.Value(r.PostFormValue("base"))), Deleting: path.Base(r.URL.Path) == "delete"}
		if draft := snapshot.Draft(key); draft != nil {
			if view.Meanwhile.Authors, err = c.directory(r).Writers(draft.Authors[max(len(draft.Authors)-1, 0):]); err != nil {
				return err
			}
		}
		if problem.CodeOf(refusal) == problem.Conflict {
			view.Problems = nil // Meanwhile explains the conflict better
		}
	}
	return renderEditor(r, view)
}

func showSaved(r *page.Request, snapshot *catalogs.Snapshot, key metadata.Key) error {
	switch _, live := snapshot.Live.Item(key); {
	case snapshot.Draft(key) != nil:
		return r.Redirect(reviewPath+"/"+key.String(), "Saved as a draft. It is not live until it is published.")
	case live:
		return r.Redirect(itemPath(key), "This is the same as the published version, so there is no draft.")
	}
	return r.Redirect(metadataPath, "The item was never published, so its draft is simply gone.")
}

func (c *Console) draftDeletion(r *page.Request) error {
	saved, err := c.app.Drafts.Delete(r.Context(), r.Principal, draft.RemoveInput{ItemRef: authoring.Ref(itemKey(r)), IfRevision: startingRevision(r)})
	return c.finishEdit(r, "json", saved, err)
}

func (c *Console) newItemPage(r *page.Request) error {
	return c.renderNewItem(r, page.Form{Values: url.Values{
		"type": {string(metadata.TypeObject)}, "definition": {page.Indented([]byte(`{"label":"","fields":{"name":{"type":"text","required":true}}}`))},
	}}, nil)
}

func (c *Console) renderNewItem(r *page.Request, form page.Form, file *draft.File) error {
	packages, err := c.app.Access.PackageChoices(r.Context(), r.Human)
	if err != nil {
		return err
	}
	return pages.Render(r, page.Page{Template: "new_item", Title: "New item", Section: metadataPath, Data: struct {
		page.Form
		Types    []metadata.Type
		Packages []string
		File     *draft.File
	}{form, metadata.Types, packages, file}})
}

func (c *Console) createItem(r *page.Request) error {
	definition, err := typedDefinition(r)
	if err != nil {
		return c.renderNewItem(r, r.Refused(err), nil)
	}
	ref := authoring.ItemRef{Type: metadata.Type(r.PostFormValue("type")), Name: r.PostFormValue("name")}
	saved, err := c.app.Drafts.Create(r.Context(), r.Principal, draft.CreateInput{ItemRef: ref, Definition: definition, PackageID: r.PostFormValue("packageId")})
	switch {
	case err != nil:
		return c.renderNewItem(r, r.Refused(err), nil)
	case saved.File != nil:
		return c.renderNewItem(r, page.Form{Values: r.PostForm}, saved.File)
	}
	snapshot, err := c.app.Drafts.Snapshot(r.Context(), r.Principal)
	if err != nil {
		return err
	}
	return showSaved(r, snapshot, ref.Key())
}
