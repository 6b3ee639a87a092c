package console

import (
	"cmp"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/release"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/model/risk"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/ui/page"
)

const releasesPath = "/console/releases"

func releasePath(n uint64) string { return releasesPath + "/" + strconv.FormatUint(n, 10) }

// liveLabels describes past releases using the labels that are live now.
type liveLabels struct{ live *catalog.Catalog }

func (c *Console) liveLabels(r *page.Request) (liveLabels, error) {
	snapshot, err := c.app.Drafts.Snapshot(r.Context(), r.Principal)
	if err != nil {
		return liveLabels{}, err
	}
	return liveLabels{snapshot.Live}, nil
}

// Name names an item.
func (l liveLabels) Name(item authoring.ItemRef) itemName { return nameOf(item.Key(), l.live) }

// releasedChange is what a release did to one item.
type releasedChange struct {
	release.ItemChange
	Item  itemName
	Lines []string
}

// Change describes a change, naming its item by the label that it had at the time.
func (l liveLabels) Change(change release.ItemChange) releasedChange {
	key, then := change.Key(), change.After
	if then == nil {
		then = change.Before
	}
	released := releasedChange{ItemChange: change, Item: l.Name(change.ItemRef)}
	if label := (catalog.Item{Key: key, Raw: then}).Label(); label != key.Name {
		released.Item = labelled(key, label)
	}
	if change.Op == authoring.OpUpdate {
		released.Lines = plain.Changes(key, plain.Version{Catalog: past{l.live}, Raw: change.Before}, plain.Version{Catalog: past{l.live}, Raw: change.After})
	}
	return released
}

func (c *Console) releasesPage(r *page.Request) error {
	releases, err := c.app.Releases.List(r.Context(), r.Principal, authoring.PageInput{Cursor: r.FormValue("cursor")})
	if err != nil {
		return err
	}
	labels, err := c.liveLabels(r)
	if err != nil {
		return err
	}
	return pages.Render(r, page.Page{Template: "releases", Title: "Releases", Section: releasesPath, Data: struct {
		*release.Page
		Users  directory
		Labels liveLabels
	}{releases, c.directory(r), labels}})
}

// releaseView is a release, with the risks and errors of rolling it back.
type releaseView struct {
	*release.Detail
	Users  directory
	Labels liveLabels
	// Typed and Problems are those of a rollback that was refused.
	Typed    string
	Problems []itemProblem

	// UndoURL leads to what the flows of a rolled-back release wrote while it was live.
	UndoURL string

	CanRollBack, NeedsAdmin bool
	Risks                   []riskGroup
	RiskTokens              string
	Errors                  []itemProblem
}

func (c *Console) releasePage(r *page.Request) error { return c.renderRelease(r, nil) }

func (c *Console) renderRelease(r *page.Request, refused problem.List) error {
	n, err := strconv.ParseUint(r.PathValue("n"), 10, 64)
	if err != nil {
		return page.NotFound(r)
	}
	view := releaseView{Users: c.directory(r), Typed: r.PostFormValue("note")}
	if view.Detail, err = c.app.Releases.Get(r.Context(), r.Principal, release.Ref{Release: n}); err != nil {
		return err
	}
	if view.Labels, err = c.liveLabels(r); err != nil {
		return err
	}
	if view.UndoURL, err = c.undoURL(r, view.Detail); err != nil {
		return err
	}
	view.Problems = itemProblems(refused, view.Labels.live)
	if view.CanRollBack = r.Principal.User.Role.AtLeast(auth.Publisher) && len(view.Superseded) == 0; view.CanRollBack {
		review, err := c.app.Releases.ReviewRollback(r.Context(), r.Principal, release.Ref{Release: n})
		if err != nil {
			return err
		}
		var risks []namedRisks
		for _, item := range review.Items {
			risks = append(risks, namedRisks{view.Labels.Name(item.ItemRef), item.Risks})
			view.NeedsAdmin = view.NeedsAdmin || !r.Principal.IsAdmin() && risk.NeedsAdmin(item.Risks)
		}
		view.Risks, view.RiskTokens, view.Errors = groupRisks(risks...), riskTokens(risks), itemProblems(review.Errors, view.Labels.live)
	}
	return pages.Render(r, page.Page{Template: "release", Title: fmt.Sprint("Release ", n), Section: releasesPath, Data: view})
}

// undoURL returns "" unless the release is a rollback, or has been rolled back, and has flows.
func (c *Console) undoURL(r *page.Request, shown *release.Detail) (string, error) {
	query := url.Values{}
	for _, change := range shown.Changes {
		if change.Type == metadata.TypeFlow {
			query.Add("flow", change.Name)
		}
	}
	counterpart := cmp.Or(shown.UndoneBy, shown.RollbackOf)
	if len(query) == 0 || counterpart == 0 {
		return "", nil
	}
	other, err := c.app.Releases.Get(r.Context(), r.Principal, release.Ref{Release: counterpart})
	if err != nil {
		return "", err
	}
	first, second := shown, other
	if other.Number < shown.Number {
		first, second = other, shown
	}
	query.Set("since", first.Time.UTC().Format(time.RFC3339Nano))
	query.Set("until", second.Time.UTC().Format(time.RFC3339Nano))
	return "/console/app/activity?" + query.Encode(), nil
}

func (c *Console) rollBack(r *page.Request) error {
	n, err := strconv.ParseUint(r.PathValue("n"), 10, 64)
	if err != nil {
		return page.NotFound(r)
	}
	in := release.RollbackInput{Release: n, Note: r.PostFormValue("note"), Shown: shownRisks(r.PostFormValue("risks"))}
	published, err := c.app.Releases.Rollback(r.Context(), r.Human, in)
	if err != nil {
		return c.renderRelease(r, r.Refused(nothingWas(r, "rolled back", err)).Problems)
	}
	return r.Redirect(releasePath(published.Release), fmt.Sprintf("Release %d is rolled back. Release %d is live.", n, published.Release))
}
