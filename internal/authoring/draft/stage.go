package draft

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/diff"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// Status says what a write did.
type Status string

// The statuses of a write.
const (
	Drafted   Status = "drafted"
	Unchanged Status = "unchanged"
	Discarded Status = "discarded"
	DryRun    Status = "dry_run"
	GitOps    Status = "gitops"
)

// edit is the state that a writer wants for one item.
type edit struct {
	key        metadata.Key
	raw        jsontext.Value // nil for none
	ifRevision string
	// packageID is the package from which an imported item comes, if it says so.
	packageID string
	// merges is set for a patch, which builds on other writers' work and so cannot lose it.
	merges bool
	// inBulk is set for an import or a file package. It may include items that its writer may not edit, as long as they
	// are unchanged.
	inBulk bool
	// discards is set when the edit only drops the draft.
	discards bool

	// followers are the edits of the items that use a field which this edit renames.
	followers []*edit

	// notes are warnings about how the edit was asked for.
	notes problem.List

	// Set by staging.add.
	before  jsontext.Value
	changes []diff.Change
	changed bool
	pkg     *catalogs.Package
}

// staging gathers one writer's edits, checks them as a set, and stores them.
// Every route by which a draft changes goes through it.
type staging struct {
	*Service
	tx   store.Reader
	snap *catalogs.Snapshot
	// by is nil when the server reads a file package.
	by *auth.Principal
	// packageID is where the caller asked for new items to go.
	packageID string
	coauthors []catalogs.Author
	// showsDrift turns conflicts into warnings. It is only for a staging that is never stored.
	showsDrift bool

	packages map[string]*catalogs.Package
	edits    []*edit
	next     *catalogs.Snapshot
	// broken are the errors that remain in followers. Like those of any other dependent, they only block publishing.
	broken problem.List
}

func (s *Service) stage(tx store.Reader, snap *catalogs.Snapshot, by *auth.Principal, packageID string) *staging {
	return &staging{Service: s, tx: tx, snap: snap, by: by, packageID: packageID, packages: map[string]*catalogs.Package{}}
}

// add admits an edit if the writer may make it. Its content is judged by check.
func (st *staging) add(e *edit) (err error) {
	if err := st.refuseBuiltIn(st.snap.Live, e.key); err != nil {
		return err
	}
	current := st.snap.Current(e.key)
	if e.pkg, err = st.packageOf(current, e.packageID); err != nil {
		return err
	}
	e.before = current.Raw
	if e.before != nil || !e.inBulk { // an import does not list the keys of a new item
		e.changes = diff.Changes(e.before, e.raw)
	}
	e.changed = len(e.changes) > 0 || (e.before == nil) != (e.raw == nil)
	if st.by != nil && (e.changed || !e.inBulk) {
		conflict := st.conflict(e)
		if conflict != nil && st.showsDrift {
			e.notes, conflict = problem.List{problem.New(problem.Conflict, "", "an import would be refused: %v", conflict)}, nil
		}
		if err := cmp.Or(st.permit(e), conflict); err != nil {
			return err
		}
	}
	st.edits = append(st.edits, e)
	return nil
}

// packageFor names the package that an item is in, or that a new one goes to. own is the one that the item asks for.
func (st *staging) packageFor(current catalog.Item, own string) string {
	if st.by != nil && st.by.PackageID == "" {
		return cmp.Or(current.PackageID, st.packageID, own, catalogs.DefaultPackage)
	}
	return cmp.Or(current.PackageID, st.packageID, authoring.ActivePackage(st.by))
}

func (st *staging) packageOf(current catalog.Item, own string) (pkg *catalogs.Package, err error) {
	id := st.packageFor(current, own)
	if st.packages[id] == nil {
		st.packages[id], err = catalogs.GetPackage(st.tx, id)
	}
	return st.packages[id], err
}

func (st *staging) permit(e *edit) error {
	if e.key.Type == metadata.TypeFlow {
		if err := st.by.Require(auth.FlowWrite); err != nil {
			return err
		}
	}
	if bound := st.by.PackageID; bound != "" && e.pkg.ID != bound {
		return problem.Refuse(problem.Forbidden, "", "this credential drafts only in the package %s, and this write is to %s; leave out packageId and use a name of your own, or ask for another credential",
			problem.Quote(bound), problem.Quote(e.pkg.ID))
	}
	personDiscards := e.discards && st.by.Kind == auth.KindHuman
	if e.pkg.FromFiles && !st.goesToGit(e) && !personDiscards {
		return problem.Refuse(problem.ReadOnly, "", "the package %s is read from files; change the files and restart the server, or draft a new item in another package", problem.Quote(e.pkg.ID))
	}
	return nil
}

// goesToGit reports whether the edit is answered with a file instead of stored.
func (st *staging) goesToGit(e *edit) bool {
	return e.pkg.AIAuthoring == catalogs.AuthoringGitOps && st.by != nil && !e.discards
}

// conflict refuses an edit that would lose work which its writer has not seen.
func (st *staging) conflict(e *edit) error {
	if e.merges || !e.changed {
		return nil
	}
	if e.ifRevision != "" {
		return staleRevision(st.snap, e.key, e.ifRevision)
	}
	draft := st.snap.Draft(e.key)
	if draft == nil || draft.Writer == st.by.Writer || st.goesToGit(e) {
		return nil
	}
	return problem.Reword(problem.Refuse(problem.Conflict, "", "another writer, %s, changed this draft last, and its revision is now %s; read it with describe_metadata, then patch it with update_metadata, or pass that revision as ifRevision to overwrite it",
		problem.Quote(draft.Authors[len(draft.Authors)-1].Client), st.snap.Revision(e.key)),
		"someone else has a draft of this item; open it under Metadata, and edit it there")
}

func staleRevision(snap *catalogs.Snapshot, key metadata.Key, ifRevision string) error {
	if current := snap.Revision(key); ifRevision != "" && ifRevision != current {
		return problem.Reword(problem.Refuse(problem.Conflict, "ifRevision", "the item changed after revision %s, and its revision is now %s; read it again with describe_metadata and redo the change", problem.Quote(ifRevision), current),
			"the item changed after you opened it; open it again")
	}
	return nil
}

// check lays the edits over the drafts, and returns their own errors, each with its item.
func (st *staging) check() (errs problem.List) {
	var (
		put     []*catalogs.Draft
		dropped []metadata.Key
	)
	for _, e := range st.edits {
		live, _ := st.snap.Live.Item(e.key)
		switch {
		case !e.changed && !e.discards:
		case authoring.SameContent(live.Raw, e.raw):
			dropped = append(dropped, e.key)
		default:
			put = append(put, st.draft(e))
		}
	}
	st.next = st.snap
	if len(put)+len(dropped) > 0 {
		st.next = st.snap.With(put, dropped)
	}
	for _, e := range st.edits {
		if entry := st.next.DraftView().Get(e.key); entry != nil && !e.discards && !authoring.IsLoadedSeed(st.next.DraftView(), e.key) {
			errs = append(errs, authoring.About(e.key, authoring.OwnErrors(st.snap.Live, st.next.DraftView(), entry))...)
		}
	}
	return errs
}

// checkNamespace returns the namespace warning that a check of the package's files would give for an object. It applies
// only in gitops mode, because other packages may mix objects of several namespaces.
func (st *staging) checkNamespace(e *edit) problem.List {
	if e.key.Type != metadata.TypeObject || !st.goesToGit(e) {
		return nil
	}
	for entry := range st.next.DraftView().All(metadata.TypeManifest) {
		if manifest, ok := entry.Definition().(*metadata.Manifest); ok && entry.PackageID == e.pkg.ID {
			return compile.Namespace(manifest.Namespace, e.key.Name)
		}
	}
	return nil
}

// fileAuthor is the author of the drafts that come from a file package.
var fileAuthor = catalogs.Author{PrincipalKind: string(auth.KindSystem), Client: "package files"}

// draft returns the draft that results from e. It keeps the earlier authors even if e replaces the whole definition,
// since the new content may still be their work.
func (st *staging) draft(e *edit) *catalogs.Draft {
	draft := &catalogs.Draft{Item: catalog.Item{Key: e.key, Raw: e.raw, PackageID: e.pkg.ID}, UpdatedAt: st.base.Now().UTC()}
	author := fileAuthor
	if st.by != nil {
		author, draft.Writer = authoring.AuthorOf(st.by), st.by.Writer
	}
	if earlier := st.snap.Draft(e.key); earlier != nil {
		draft.Authors = slices.Clone(earlier.Authors)
	}
	for _, a := range append(slices.Clone(st.coauthors), author) {
		draft.Authors = append(slices.DeleteFunc(draft.Authors, func(known catalogs.Author) bool { return known == a }), a)
	}
	return draft
}

// warnings returns the warnings of the checked edits and the errors that they cause in other items. Each names its
// item.
func (st *staging) warnings() (warnings problem.List) {
	var changed []metadata.Key
	for _, e := range st.edits {
		if e.changed {
			changed = append(changed, e.key)
		}
		warnings = append(warnings, authoring.About(e.key, slices.Concat(e.notes, Warnings(st.next, e.key), conversionNotice(st.next, e.key), st.checkNamespace(e)))...)
		switch asked := cmp.Or(st.packageID, e.packageID, e.pkg.ID); {
		case asked == e.pkg.ID || !e.changed:
		case authoring.Known(st.snap, e.key):
			warnings = append(warnings, authoring.Finding(problem.Invalid, e.key, "an existing item stays in its package, %s", problem.Quote(e.pkg.ID))...)
		default:
			warnings = append(warnings, authoring.Finding(problem.Invalid, e.key, "the item goes to %s, the one package in which this credential drafts, and not to %s", problem.Quote(e.pkg.ID), problem.Quote(asked))...)
		}
	}
	for _, broken := range slices.Concat(st.broken, brokenDependents(st.next.DraftView(), changed)) {
		broken.Message += " (this item uses the one that changed; mend it before publishing)"
		warnings = append(warnings, broken)
	}
	for _, key := range st.next.DraftView().DependentsOf(changed) {
		if errs := st.next.DraftView().Get(key).Errors; len(errs) > 0 && authoring.IsLoadedSeed(st.next.DraftView(), key) {
			warnings = append(warnings, authoring.Finding(problem.Invalid, key, "the seed no longer fits its object (%s); it is loaded already and blocks nothing here, but mend or delete it before you install the app elsewhere", errs[0])...)
		}
	}
	return warnings
}

// brokenDependents returns the errors of the other items that use those changed.
func brokenDependents(c *catalog.Catalog, changed []metadata.Key) (errs problem.List) {
	for _, key := range c.DependentsOf(changed) {
		if !authoring.IsLoadedSeed(c, key) {
			errs = append(errs, authoring.About(key, c.Get(key).Errors)...)
		}
	}
	return errs
}

// commit stores the checked edits with their audit events.
func (st *staging) commit(tx store.Writer) error {
	if st.next == st.snap {
		return nil
	}
	for _, e := range st.edits {
		if !e.changed && !e.discards {
			continue
		}
		action := audit.DraftWrite
		if st.next.Draft(e.key) == nil {
			action = audit.DraftDiscard
			DropComments(tx, e.key)
		}
		event := auth.SystemEvent(st.base.Now(), action, string(e.key.Type), e.key.Name)
		if st.by != nil {
			event = st.by.Event(st.base.Now(), action, string(e.key.Type), e.key.Name)
		}
		if action == audit.DraftWrite {
			event.Detail = "revision " + st.next.Revision(e.key)
		}
		if err := audit.Append(tx, event); err != nil {
			return err
		}
	}
	return st.base.Catalogs.Save(tx, st.next)
}
