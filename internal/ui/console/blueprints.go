package console

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/authoring/blueprint"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/diff"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/model/risk"
	"github.com/draftgate/draftgate/internal/ui/page"
)

const blueprintsPath = "/console/blueprints"

var blueprintBadges = map[blueprint.State]badge{
	blueprint.StateProposed: {Text: "awaits approval", Tone: "warn"},
	blueprint.StateApproved: {Text: "approved", Tone: "good"},
	blueprint.StateReturned: {Text: "sent back", Tone: "bad"},
	blueprint.StateApplied:  {Text: "drafted"},
}

func blueprintBadge(state blueprint.State) badge { return blueprintBadges[state] }

func (c *Console) blueprintsPage(r *page.Request) error {
	all, err := c.app.Blueprints.List(r.Context(), r.Principal, struct{}{})
	if err != nil {
		return err
	}
	return pages.Render(r, page.Page{Template: "blueprints", Title: "Blueprints", Section: blueprintsPath, Data: struct {
		*blueprint.List
		Users directory
	}{all, c.directory(r)}})
}

// blueprintPart is one item on the approval page.
type blueprintPart struct {
	catalog.Item
	// ID is the part's anchor, and names its inputs.
	ID       string
	Replaces bool
	plain.Description
	Risks  []risk.Risk
	Detail itemDetail
}

func (c *Console) loadBlueprint(r *page.Request) (*blueprint.Whole, error) {
	return c.app.Blueprints.Get(r.Context(), r.Principal, blueprint.Ref{BlueprintID: r.PathValue("id")})
}

func (c *Console) blueprintPage(r *page.Request) error {
	plan, err := c.loadBlueprint(r)
	if err != nil {
		return err
	}
	form := page.Stored(blueprintValues(plan))
	form.Set("version", plan.Version())
	return c.renderBlueprint(r, plan, form)
}

// blueprintValues is what the inputs hold for a blueprint.
func blueprintValues(plan *blueprint.Whole) url.Values {
	values := url.Values{}
	for i := range plan.Questions {
		values.Set(fmt.Sprint("answer.", i), "")
	}
	for i, answer := range plan.Answers {
		values.Set(fmt.Sprint("answer.", i), answer)
	}
	for _, item := range plan.Items {
		values.Add("keep", anchor(item.Key()))
		values.Set(anchor(item.Key()), page.Indented([]byte(item.Definition)))
	}
	return values
}

func (c *Console) renderBlueprint(r *page.Request, plan *blueprint.Whole, form page.Form) error {
	snapshot, err := c.app.Drafts.Snapshot(r.Context(), r.Principal)
	if err != nil {
		return err
	}
	view := struct {
		*blueprint.Stored
		page.Form
		Users    directory
		Clusters []cluster
		Parts    []blueprintPart
		// General has the problems that no input shows.
		General page.Form
	}{Stored: plan.Stored, Form: form, Users: c.directory(r), General: form.Besides(slices.Collect(maps.Keys(blueprintValues(plan)))...)}
	items := make([]catalog.Item, len(plan.Items))
	for i, given := range plan.Items {
		item, _ := catalog.NewItem(given.Key(), given.Definition) // it passed when it was stored
		items[i] = item.Shared()
	}
	before := snapshot.DraftView()
	if plan.State == blueprint.StateApplied {
		before = catalog.Empty()
	}
	after, objects := before.With(items...), map[string]listedItem{}
	for _, item := range items {
		part := blueprintPart{Item: item, ID: anchor(item.Key), Detail: detailOf(after, item.Key)}
		part.Detail.Tables = changedTables(item.Key, before, after)
		var replaced catalog.Item
		if replaced, part.Replaces = before.Item(item.Key); item.Type == metadata.TypeFlow {
			part.Detail.Picture = flowPicture(after, item.Name, replaced.Raw, nil)
		}
		part.Description, _ = catalog.Describe(before, after, item.Key)
		part.Risks = risk.Of(before, after, item.Key)
		view.Parts = append(view.Parts, part)
		if item.Type == metadata.TypeObject {
			objects[item.Name] = listedItem{Item: item}
		}
	}
	view.Clusters = clusters(objects, func(key metadata.Key) string { return "#" + anchor(key) })
	return pages.Render(r, page.Page{Template: "blueprint", Title: "Blueprint", Section: blueprintsPath, Data: view})
}

func (c *Console) decideBlueprint(r *page.Request) error {
	plan, err := c.loadBlueprint(r)
	if err != nil {
		return err
	}
	decision := blueprint.Decision{BlueprintID: plan.ID, Comment: r.PostFormValue("comment"), IfVersion: r.PostFormValue("version")}
	if err := plan.CheckVersion(decision.IfVersion); err != nil {
		return c.renderBlueprint(r, plan, onTopOfDecided(r, plan, err))
	}
	for i := range plan.Questions {
		decision.Answers = append(decision.Answers, strings.TrimSpace(r.PostFormValue(fmt.Sprint("answer.", i))))
	}
	decide, notice := c.app.Blueprints.Approve, "Approved. Tell your agent to apply it; its drafts then come to Review."
	if r.PostFormValue("do") != "approve" {
		decide, notice = c.app.Blueprints.Return, "Sent back. Your agent finds the comment in its context."
	}
	if decision.Blueprint, err = editedBlueprint(r, plan); err == nil {
		_, err = decide(r.Context(), r.Human, decision)
	}
	if err != nil {
		return c.renderBlueprint(r, plan, r.Refused(err))
	}
	return r.Redirect(blueprintsPath+"/"+plan.ID, notice)
}

// onTopOfDecided returns the form to show when someone else decided first. It holds the blueprint as they left it, with
// this person's changes on top.
func onTopOfDecided(r *page.Request, plan *blueprint.Whole, refusal error) page.Form {
	now := blueprintValues(plan)
	_, clashes := r.Changes(now, now.Get)
	form := r.Refused(refusal)
	form.Set("version", plan.Version())
	if clashes != nil {
		for _, clash := range problem.Public(r.Context(), clashes).Problems {
			if isPart := slices.Contains(now["keep"], string(clash.Path)); isPart {
				clash = problem.New(clash.Code, clash.Path, "they edited this part too, to what is described here; approving replaces that with your JSON")
			}
			if clash.Path != "keep" { // a part that either person drops stays dropped
				form.Problems = append(form.Problems, clash)
			}
		}
	}
	return form
}

// editedBlueprint returns the blueprint with the form's edits, or nil if there are none.
func editedBlueprint(r *page.Request, proposed *blueprint.Whole) (*blueprint.Blueprint, error) {
	edited, changed := &blueprint.Blueprint{Outline: proposed.Outline}, false
	var problems problem.List
	for _, item := range proposed.Items {
		id := anchor(item.Key())
		definition := bytes.TrimSpace([]byte(r.PostFormValue(id)))
		if !slices.Contains(r.PostForm["keep"], id) {
			changed = true
		} else if malformed, ok := errors.AsType[*problem.Refusal](shape.Limits(definition)); ok {
			problems = append(problems, malformed.Problems.In(string(item.Type), item.Name)...)
		} else {
			changed = changed || len(diff.Changes([]byte(item.Definition), definition)) > 0
			item.Definition = definition
			edited.Items = append(edited.Items, item)
		}
	}
	if problems == nil && len(edited.Items) == 0 {
		problems.Add(problem.Invalid, "", "every part is dropped; keep one, or tick them again and send the blueprint back")
	}
	if !changed {
		edited = nil
	}
	return edited, problems.Err()
}
