package draft

import (
	"bytes"
	"context"
	"slices"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// An import's memory use depends on the number of items and parts rather than on its bytes. A part, such as a field, a
// column or an operand, takes up to a hundred times the size of its text.
const (
	maxImportItems = 50_000
	maxImportParts = 4_000_000
	// partMarks are the characters that each count as one part, in JSON or in an expression.
	partMarks = ",[(+-*/%&|<>=?"
	// partsInObject is how many parts a JSON object counts as, since it becomes a struct with room for every key.
	partsInObject = 7
)

// ImportInput is a set of items to draft, all or none.
type ImportInput struct {
	authoring.Bundle
	// DryRun reports what would be drafted, and stores nothing.
	DryRun bool `json:"dryRun,omitzero"`
	// SkipUnsupported leaves out each item that has errors, and what depends on it. That covers unsupported features
	// and also mistakes that ObjectStack accepts.
	SkipUnsupported bool `json:"skipUnsupported,omitzero"`
	// Coauthors are recorded beside the caller, such as a person who edited the items.
	Coauthors []catalogs.Author `json:"-"`
}

// Imported is the answer to an import.
type Imported struct {
	OK bool `json:"ok"`
	// Status is drafted, unchanged, dry_run or gitops.
	Status  Status         `json:"status"`
	Items   []ImportedItem `json:"items"`
	Skipped []SkippedItem  `json:"skipped,omitzero"`
	// ServerOnly is set by a dry run. It lists the published items of the same packages that the import lacks.
	ServerOnly []authoring.ItemRef `json:"serverOnly,omitzero"`
	ReviewURL  string              `json:"reviewUrl"`
	Warnings   []string            `json:"warnings,omitempty"`
}

// ImportedItem says what became of one item.
type ImportedItem struct {
	authoring.ItemRef
	// Status is drafted, unchanged or gitops; in a dry run, what it would be.
	Status Status `json:"status"`
	// Op is what publishing the item's draft would do, if it has one.
	Op          authoring.Op `json:"op,omitzero"`
	Revision    string       `json:"revision,omitzero"`
	ChangedKeys []string     `json:"changedKeys,omitzero"`
	*File
}

// SkippedItem is an item that an import left out.
type SkippedItem struct {
	authoring.ItemRef
	// Code is unsupported, or invalid for an item that only has mistakes to mend.
	Code    problem.Code `json:"code"`
	Reasons []string     `json:"reasons"`
}

// Skipped returns the report of an item that is left out because of these problems.
func Skipped(key metadata.Key, problems problem.List) SkippedItem {
	item := SkippedItem{authoring.Ref(key), problem.Invalid, problems.Strings()}
	if slices.ContainsFunc(problems, func(p problem.Problem) bool { return p.Code == problem.Unsupported }) {
		item.Code = problem.Unsupported
	}
	return item
}

// ImportRefusal is the response body of an import that is refused for errors in its items.
type ImportRefusal struct {
	problem.Body
	Problems problem.List `json:"problems"`
}

// Import checks items as one set against the draft view, and drafts all or none.
func (s *Service) Import(ctx context.Context, p *auth.Principal, in ImportInput) (*Imported, error) {
	if in.DryRun {
		return authoring.Read(ctx, s.base, func(tx store.Reader, _ *catalogs.Snapshot) (*Imported, error) { return s.TryImport(tx, p, in) })
	}
	return authoring.WriteAlone(ctx, s.base, func(tx store.Writer, _ *catalogs.Snapshot) (*Imported, error) { return s.ImportIn(tx, p, in) })
}

// TryImport is the dry run of ImportIn. With in.DryRun it also fills ServerOnly, and reports a conflict with another
// writer's draft as a warning, so that the caller sees every difference.
func (s *Service) TryImport(tx store.Reader, p *auth.Principal, in ImportInput) (*Imported, error) {
	st, answer, err := s.stageImport(tx, p, in)
	if err != nil {
		return nil, err
	}
	if answer.Status = DryRun; in.DryRun {
		answer.ServerOnly = st.serverOnly(in.Items)
	}
	return answer, nil
}

// serverOnly returns the published items of the edits' packages that are not among those given.
func (st *staging) serverOnly(given []authoring.Item) (others []authoring.ItemRef) {
	keys, packages := make(map[metadata.Key]bool, len(given)), map[string]bool{}
	for _, item := range given {
		keys[item.Key()] = true
	}
	for _, e := range st.edits {
		packages[e.pkg.ID] = true
	}
	for item := range st.snap.Live.Items(metadata.Key{}) {
		if packages[item.PackageID] && !keys[item.Key] {
			others = append(others, authoring.Ref(item.Key))
		}
	}
	return others
}

// ImportIn is Import within the caller's transaction. in.DryRun must not be set.
func (s *Service) ImportIn(tx store.Writer, p *auth.Principal, in ImportInput) (*Imported, error) {
	st, answer, err := s.stageImport(tx, p, in)
	if err != nil || answer.Status != Drafted {
		return answer, err
	}
	return answer, st.commit(tx)
}

func (s *Service) stageImport(tx store.Reader, p *auth.Principal, in ImportInput) (*staging, *Imported, error) {
	if err := p.Require(auth.MetadataWrite); err != nil {
		return nil, nil, err
	}
	if len(in.Items) > maxImportItems {
		return nil, nil, problem.Refuse(problem.TooLarge, "items", "there are %d items, and one import takes %d; import them in parts, objects first", len(in.Items), maxImportItems)
	}
	snap, err := s.base.Catalogs.At(tx)
	if err != nil {
		return nil, nil, err
	}
	st := s.stage(tx, snap, p, in.PackageID)
	st.coauthors, st.showsDrift = in.Coauthors, in.DryRun
	if _, err := st.packageOf(catalog.Item{}, ""); err != nil {
		return nil, nil, err
	}
	edits, skipped, errs := importEdits(snap, in)
	if err := st.needPackages(edits); err != nil {
		return nil, nil, err
	}
	var refusals problem.List
	for _, e := range edits {
		problems, err := authoring.ProblemsOf(st.add(e))
		if err != nil {
			return nil, nil, err
		}
		refusals = append(refusals, authoring.About(e.key, problems)...)
	}
	if len(refusals) > 0 { // without the refused items, those that use them would get false errors
		return nil, nil, append(refusals, errs...).Err()
	}
	if err := append(errs, st.check()...).Err(); err != nil {
		return nil, nil, err
	}
	answer, err := st.imported()
	if err != nil {
		return nil, nil, err
	}
	answer.Skipped = skipped
	return st, answer, nil
}

// needPackages refuses an import whose items name packages that the server lacks, naming each once.
func (st *staging) needPackages(edits []*edit) error {
	var lacking problem.List
	tried := map[string]bool{}
	for _, e := range edits {
		if id := st.packageFor(st.snap.Current(e.key), e.packageID); !tried[id] {
			tried[id] = true
			if pkg, err := catalogs.FindPackage(st.tx, id); err != nil {
				return err
			} else if pkg == nil {
				lacking.Add(problem.NotFound, "items", "some items belong to the package %s, which this server lacks; have an admin create it, or give the import a packageId to put all new items in one package", problem.Quote(id))
			}
		}
	}
	return lacking.Err()
}

// importEdits returns the edits that an import asks for, except for skipped items and those that cannot be written at
// all.
func importEdits(snap *catalogs.Snapshot, in ImportInput) (edits []*edit, skipped []SkippedItem, errs problem.List) {
	var items []catalog.Item
	asGiven := make(map[metadata.Key]authoring.Item, len(in.Items))
	for _, given := range in.Items {
		item, problems := catalog.NewItem(given.Key(), given.Definition)
		if _, twice := asGiven[item.Key]; twice && problems == nil {
			errs = append(errs, authoring.Finding(problem.Invalid, item.Key, "the item is given twice; keep one")...)
			continue
		}
		switch {
		case problems == nil:
			items, asGiven[item.Key] = append(items, item), given
		case in.SkipUnsupported:
			skipped = append(skipped, Skipped(given.Key(), problems))
		default:
			errs = append(errs, authoring.About(given.Key(), problems)...)
		}
	}
	if parts := changedParts(snap, items); parts > maxImportParts {
		errs = problem.List{problem.New(problem.TooLarge, "items",
			"the new and changed items have %d parts, counting 7 for a JSON object and 1 for a comma or operator, and one import takes 4,000,000; import them in several steps, objects first", parts)}
		return nil, nil, errs
	}
	if in.SkipUnsupported {
		var left []catalog.LeftOut
		items, left = snap.DraftView().Prune(items)
		for _, item := range left {
			skipped = append(skipped, Skipped(item.Key, item.Reasons))
		}
	}
	for _, item := range items {
		given := asGiven[item.Key]
		edits = append(edits, &edit{key: item.Key, raw: item.Raw, ifRevision: given.IfRevision, packageID: given.PackageID, inBulk: true})
	}
	return edits, skipped, errs
}

// changedParts counts the parts of the items that would have to be compiled.
func changedParts(snap *catalogs.Snapshot, items []catalog.Item) (parts int) {
	for _, item := range items {
		if bytes.Equal(snap.Current(item.Key).Raw, item.Raw) {
			continue
		}
		parts += partsInObject * bytes.Count(item.Raw, []byte("{"))
		for _, mark := range []byte(partMarks) {
			parts += bytes.Count(item.Raw, []byte{mark})
		}
	}
	return parts
}

// imported is the answer for a staging of many edits.
func (st *staging) imported() (*Imported, error) {
	answer := &Imported{OK: true, Status: Unchanged, Items: make([]ImportedItem, len(st.edits)), ReviewURL: st.base.ReviewURL(), Warnings: st.warnings().Strings()}
	for i, e := range st.edits {
		item, err := st.reportOf(e)
		if err != nil {
			return nil, err
		}
		if answer.Items[i] = item; !e.changed {
			continue
		}
		if answer.Status != Unchanged && answer.Status != item.Status {
			return nil, problem.Refuse(problem.Invalid, "items", "some of these items belong to a package in gitops mode and some do not, so they cannot be written as one set; import each package by itself")
		}
		answer.Status = item.Status
	}
	return answer, nil
}

// reportOf says what became of one of several edits.
func (st *staging) reportOf(e *edit) (item ImportedItem, err error) {
	item = ImportedItem{ItemRef: authoring.Ref(e.key), Status: Unchanged, Revision: st.next.Revision(e.key)}
	if st.next.Draft(e.key) != nil {
		live, _ := st.snap.Live.Item(e.key)
		item.Op = authoring.OpOf(live.Raw, e.raw)
	}
	if !e.changed {
		return item, nil
	}
	if item.Status = Drafted; e.before != nil {
		item.ChangedKeys = ChangedKeys(e.changes)
	}
	if st.goesToGit(e) {
		item.Status, item.Revision = GitOps, ""
		item.File, err = st.fileOf(e)
	}
	return item, err
}
