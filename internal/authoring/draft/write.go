package draft

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/jsondoc"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/diff"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// CreateInput is a new item.
type CreateInput struct {
	authoring.ItemRef
	Definition shape.Object `json:"definition" jsonschema:"required" jsonschema_description:"As describe_type shows for the type."`
	Mode       string       `json:"mode,omitzero" jsonschema:"enum=draft"`
	PackageID  string       `json:"packageId,omitzero"`
}

// UpdateInput is a change to an item, by RenameFields, then Operations, and then Patch.
type UpdateInput struct {
	authoring.ItemRef
	Patch        shape.Object        `json:"patch,omitzero" jsonschema_description:"JSON merge patch: null removes a key, and an array is replaced whole."`
	Operations   []jsondoc.Operation `json:"operations,omitzero" jsonschema:"maxItems=2000" jsonschema_description:"JSON Patch, for array elements. Runs before patch."`
	RenameFields shape.Map[string]   `json:"renameFields,omitzero" jsonschema_description:"Old name to new. Keeps the values, and rewrites the items that use the field."`
	Mode         string              `json:"mode,omitzero" jsonschema:"enum=draft"`
	IfRevision   string              `json:"ifRevision,omitzero" jsonschema_description:"Refuse unless the item is still at this revision."`
}

// RemoveInput names an item to delete, or a draft to discard.
type RemoveInput struct {
	authoring.ItemRef
	IfRevision string `json:"ifRevision,omitzero" jsonschema_description:"Needed if another writer changed the draft last."`
}

// ReplaceInput is an item's whole new definition.
type ReplaceInput struct {
	authoring.ItemRef
	Definition shape.Object `json:"definition" jsonschema:"required"`
	PackageID  string       `json:"packageId,omitzero"`
	IfRevision string       `json:"ifRevision,omitzero"`
}

// Envelope is the answer to a write of one item.
type Envelope struct {
	OK     bool   `json:"ok"`
	Status Status `json:"status"`
	authoring.ItemRef
	PackageID   string   `json:"packageId"`
	Summary     string   `json:"summary"`
	ChangedKeys []string `json:"changedKeys"`
	Revision    string   `json:"revision,omitzero"`
	ReviewURL   string   `json:"reviewUrl,omitzero"`
	// Rewritten lists the other items that a rename has changed.
	Rewritten []ImportedItem `json:"rewritten,omitzero"`
	// File is set for a package in gitops mode.
	*File
	// Sampled is set by a dry run of RegisterFlow.
	*Sampled
	Warnings []string `json:"warnings,omitempty"`
}

// Create drafts a new item.
func (s *Service) Create(ctx context.Context, p *auth.Principal, in CreateInput) (*Envelope, error) {
	if err := p.Require(auth.MetadataWrite); err != nil {
		return nil, err
	}
	raw, err := admit(in.Key(), in.Definition)
	if err != nil {
		return nil, err
	}
	return s.writeOne(ctx, p, in.PackageID, func(snap *catalogs.Snapshot) (*edit, error) {
		if current := snap.Current(in.Key()); current.Raw != nil && !authoring.SameContent(current.Raw, raw) {
			return nil, problem.Refuse(problem.Exists, "name", "the %s %s already exists with other content; %s, or choose another name", in.Type, problem.Quote(in.Name), problem.Either("change it with update_metadata", "edit that one"))
		}
		return &edit{key: in.Key(), raw: raw}, nil
	})
}

// Replace drafts an item's whole definition, whether or not it exists.
func (s *Service) Replace(ctx context.Context, p *auth.Principal, in ReplaceInput) (*Envelope, error) {
	if err := p.Require(auth.MetadataWrite); err != nil {
		return nil, err
	}
	return s.replace(ctx, p, in)
}

func (s *Service) replace(ctx context.Context, p *auth.Principal, in ReplaceInput) (*Envelope, error) {
	raw, err := admit(in.Key(), in.Definition)
	if err != nil {
		return nil, err
	}
	return s.writeOne(ctx, p, in.PackageID, func(*catalogs.Snapshot) (*edit, error) {
		return &edit{key: in.Key(), raw: raw, ifRevision: in.IfRevision}, nil
	})
}

// Update patches an item's draft, or drafts a patch of its live version.
func (s *Service) Update(ctx context.Context, p *auth.Principal, in UpdateInput) (*Envelope, error) {
	if err := p.Require(auth.MetadataWrite); err != nil {
		return nil, err
	}
	if in.Patch == nil && in.Operations == nil && in.RenameFields.Len() == 0 {
		return nil, problem.Refuse(problem.Invalid, "patch", `give patch or operations, or for an object renameFields; for example "patch": {"label": "New label"}`)
	}
	var renamed []*edit
	if in.RenameFields.Len() > 0 {
		var err error
		if renamed, err = s.renameFields(ctx, in.Key(), in.RenameFields); err != nil {
			return nil, err
		}
	}
	return s.writeOne(ctx, p, "", func(snap *catalogs.Snapshot) (*edit, error) { return s.patched(snap, in, renamed) })
}

// current returns the definition that a patch builds on.
func (s *Service) current(snap *catalogs.Snapshot, key metadata.Key) (jsontext.Value, error) {
	switch raw := snap.Current(key).Raw; {
	case raw != nil:
		return raw, nil
	case snap.Draft(key) != nil:
		return nil, problem.Refuse(problem.NotFound, "name", "the deletion of the %s %s is drafted; %s first", key.Type, problem.Quote(key.Name), problem.Either("undo that with discard_draft", "discard that draft under Review"))
	}
	return nil, s.NotFound(snap, key)
}

// patched returns the edit that in asks for. renamed is what renameFields gave, if in renames any.
func (s *Service) patched(snap *catalogs.Snapshot, in UpdateInput, renamed []*edit) (e *edit, err error) {
	e = &edit{key: in.Key(), merges: true}
	if e.raw, err = s.current(snap, e.key); err != nil {
		return nil, err
	}
	if err := staleRevision(snap, e.key, in.IfRevision); err != nil {
		return nil, err
	}
	if renamed != nil {
		if snap.Revision(e.key) != renamed[0].ifRevision {
			return nil, errChangedMeanwhile
		}
		e.raw, e.followers = renamed[0].raw, renamed[1:]
	}
	if in.Operations != nil {
		e.raw, err = jsondoc.Apply(e.raw, in.Operations)
	}
	if err == nil && in.Patch != nil {
		e.raw, e.notes, err = jsondoc.Merge(e.raw, jsontext.Value(in.Patch))
	}
	if err == nil {
		err = shape.Limits(e.raw) // patches can nest deeper than any one request
	}
	if err == nil {
		e.raw, err = admit(e.key, e.raw)
	}
	return e, err
}

// Delete drafts an item's deletion. If the item was never published, it drops the draft instead.
func (s *Service) Delete(ctx context.Context, p *auth.Principal, in RemoveInput) (*Envelope, error) {
	if err := p.Require(auth.MetadataWrite); err != nil {
		return nil, err
	}
	return s.writeOne(ctx, p, "", func(snap *catalogs.Snapshot) (*edit, error) {
		if !authoring.Known(snap, in.Key()) {
			return nil, s.NotFound(snap, in.Key())
		}
		return &edit{key: in.Key(), ifRevision: in.IfRevision}, nil
	})
}

// Discard drops an item's draft.
func (s *Service) Discard(ctx context.Context, p *auth.Principal, in RemoveInput) (*Envelope, error) {
	if err := p.Require(auth.MetadataWrite); err != nil {
		return nil, err
	}
	return s.writeOne(ctx, p, "", func(snap *catalogs.Snapshot) (*edit, error) {
		if snap.Draft(in.Key()) == nil {
			return nil, s.NoDraft(snap, in.Key())
		}
		live, _ := snap.Live.Item(in.Key())
		return &edit{key: in.Key(), raw: live.Raw, ifRevision: in.IfRevision, discards: true}, nil
	})
}

// NoDraft refuses an item that has no draft.
func (s *Service) NoDraft(snap *catalogs.Snapshot, key metadata.Key) error {
	if _, published := snap.Live.Item(key); published {
		return problem.Refuse(problem.NotFound, "name", `the %s %s has no draft%s`, key.Type, problem.Quote(key.Name), problem.ForAgents(`; list_metadata with "state": "draft" shows those that do`))
	}
	return s.NotFound(snap, key)
}

// admit returns a definition in the form in which it is stored, if an item with
// that key may be written at all.
func admit(key metadata.Key, definition []byte) (jsontext.Value, error) {
	item, problems := catalog.NewItem(key, definition)
	return item.Raw, problems.Err()
}

// writeOne checks and stores the edit that prepare returns for the current metadata.
func (s *Service) writeOne(ctx context.Context, p *auth.Principal, packageID string, prepare func(*catalogs.Snapshot) (*edit, error)) (*Envelope, error) {
	st, err := authoring.Write(ctx, s.base, func(tx store.Writer, snap *catalogs.Snapshot) (*staging, error) {
		e, err := prepare(snap)
		if err != nil {
			return nil, err
		}
		st := s.stage(tx, snap, p, packageID)
		if err := st.checkOne(e); err != nil || st.goesToGit(e) {
			return st, err
		}
		return st, st.commit(tx)
	})
	if err != nil {
		return nil, err
	}
	return st.envelope()
}

// checkOne stages and checks a single edit, and returns its errors without the item's name. If later drafts could fix
// all of them, they become warnings, though they still block publishing.
func (st *staging) checkOne(e *edit) error {
	if err := st.add(e); err != nil {
		return err
	}
	if err := st.addFollowers(e); err != nil {
		return err
	}
	all := st.check()
	if st.dropStaleSeeds(all) {
		all = st.check()
	}
	var errs problem.List
	for _, p := range all {
		if authoring.ItemOf(p) == e.key {
			errs = append(errs, p)
		} else {
			st.broken = append(st.broken, p)
		}
	}
	errs = errs.In("", "")
	if slices.ContainsFunc(errs, func(p problem.Problem) bool { return !compile.CanWait(p) }) {
		return errs.Err()
	}
	e.notes = append(e.notes, errs...)
	return nil
}

// envelope is the answer for a staging of one edit and its followers.
func (st *staging) envelope() (*Envelope, error) {
	e := st.edits[0]
	warnings := st.warnings()
	for i, w := range warnings {
		if authoring.ItemOf(w) == e.key {
			warnings[i].Type, warnings[i].Name = "", ""
		}
	}
	answer := &Envelope{OK: true, Status: Drafted, ItemRef: authoring.Ref(e.key), PackageID: e.pkg.ID, ChangedKeys: ChangedKeys(e.changes), Warnings: authoring.Briefly(warnings)}
	for _, follower := range st.edits[1:] {
		item, err := st.reportOf(follower)
		if err != nil {
			return nil, err
		}
		answer.Rewritten = append(answer.Rewritten, item)
	}
	item := fmt.Sprintf("the %s %s", e.key.Type, e.key.Name)
	if st.goesToGit(e) {
		return answer, st.sendToGit(answer, e, item)
	}
	answer.Revision, answer.ReviewURL = st.next.Revision(e.key), st.itemReviewURL(e.key)
	const notLive = " Nothing is live until a person publishes it."
	switch {
	case e.discards:
		answer.Status, answer.Summary, answer.ReviewURL = Discarded, "Discarded the draft of "+item+".", ""
	case !e.changed:
		answer.Status, answer.Summary = Unchanged, "Nothing changed: "+item+" is already as asked."
	case st.next.Draft(e.key) == nil && e.raw == nil:
		answer.Summary = "Removed the draft of " + item + ", which was never published."
	case st.next.Draft(e.key) == nil:
		answer.Summary = "Changed " + item + " back to its published version, so no draft remains: " + inWords(e.changes) + "."
	case e.raw == nil:
		answer.Summary = "Drafted the deletion of " + item + ". It stays live until a person publishes that."
	case e.before == nil:
		answer.Summary = "Drafted " + item + "." + notLive
	default:
		answer.Summary = "Drafted changes to " + item + ": " + inWords(e.changes) + "." + notLive
	}
	if answer.ReviewURL != "" && st.next.Draft(e.key) == nil {
		answer.ReviewURL = st.base.ReviewURL()
	}
	return answer, nil
}

// ChangedKeys returns the paths of changes, cut to fit an answer.
func ChangedKeys(changes []diff.Change) []string { return authoring.CutShort(diff.Paths(changes)) }

// inWords lists changes by kind. It gives removals the most room, since a patch can make them by accident.
func inWords(changes []diff.Change) string {
	var parts []string
	for _, kind := range []struct {
		op   diff.Op
		verb string
	}{{diff.Removed, "removed "}, {diff.Added, "added "}, {diff.Replaced, "changed "}, {diff.Reordered, "reordered "}} {
		those := slices.DeleteFunc(slices.Clone(changes), func(c diff.Change) bool { return c.Op != kind.op })
		switch {
		case len(those) == 0:
		case kind.op == diff.Removed:
			parts = append(parts, kind.verb+strings.Join(ChangedKeys(those), ", "))
		default:
			parts = append(parts, kind.verb+problem.Shorten(problem.Choices(diff.Paths(those)), 1<<10))
		}
	}
	return strings.Join(parts, "; ")
}
