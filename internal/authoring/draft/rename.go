package draft

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/jsondoc"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// renameFields returns the edits that rename an object's fields, in the object and wherever they are used. The object's
// comes first. The search can take long, so it runs outside the write, and each edit names the revision that it builds on.
func (s *Service) renameFields(ctx context.Context, key metadata.Key, names shape.Map[string]) (edits []*edit, err error) {
	snap, err := s.base.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if key.Type != metadata.TypeObject {
		return nil, problem.Refuse(problem.Invalid, "renameFields", "only an object has fields; rename them there, and this item follows")
	}
	if _, err := s.current(snap, key); err != nil {
		return nil, err
	}
	view, rewritten := snap.DraftView(), map[metadata.Key]jsontext.Value{}
	for from, to := range names.All() {
		items, err := renameField(snap.Live, view, key, from, to)
		if err != nil {
			return nil, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		items[0].Layout = snap.Live.NextLayout(items[0]) // renamedFrom names a published field
		view = view.With(items...)
		for _, item := range items {
			rewritten[item.Key] = item.Raw
		}
	}
	others := slices.DeleteFunc(slices.SortedFunc(maps.Keys(rewritten), metadata.Key.Compare), func(other metadata.Key) bool { return other == key })
	for _, key := range append([]metadata.Key{key}, others...) {
		edits = append(edits, &edit{key: key, raw: rewritten[key], ifRevision: snap.Revision(key), merges: true})
	}
	return edits, nil
}

// renameField renames one field in the draft view, so that it keeps the values of the published field that it stands for.
func renameField(live, view *catalog.Catalog, key metadata.Key, from, to string) ([]catalog.Item, error) {
	at, object := problem.Path("renameFields").Key(problem.Shorten(from, 128)), view.Object(key.Name)
	if object == nil {
		return nil, problem.Refuse(problem.Invalid, at, "the object has errors; mend those first")
	}
	switch _, declared := object.Def.Fields.Get(from); {
	case object.Def.Field(from) == nil:
		return nil, problem.Refuse(problem.Invalid, at, "%s", object.Def.NoField(from))
	case !declared || from == metadata.AttachmentsField && object.Def.Enable.Files:
		return nil, problem.Refuse(problem.Invalid, at, "%s is the server's own field, and keeps its name", from)
	case object.Def.Field(to) != nil:
		return nil, problem.Refuse(problem.Invalid, at, "%s has a field %s already; choose another name, or rename that one first", key.Name, to)
	}
	if problems := metadata.MachineName.Check(at, to); problems != nil {
		return nil, problems.Err()
	}
	items, err := view.RenameField(key.Name, from, to)
	if err != nil {
		return nil, err
	}
	former := "null"
	if name := formerName(live.Object(key.Name), object, from, to); name != "" {
		former = `"` + name + `"`
	}
	items[0].Raw, _, err = jsondoc.Merge(items[0].Raw, fmt.Appendf(nil, `{"fields":{%q:{"renamedFrom":%s}}}`, to, former))
	return items, err
}

// formerName is the renamedFrom that a drafted field needs under its new name, or "" for none.
func formerName(published, drafted *catalog.Object, from, to string) string {
	if published == nil {
		return ""
	}
	for name, key := range published.Keys {
		switch {
		case drafted.Current(key) != drafted.Keys[from]:
		case name == to: // the rename is taken back
			return published.Def.Field(name).RenamedFrom
		default:
			return name
		}
	}
	return ""
}

var errChangedMeanwhile = problem.Refuse(problem.Conflict, "renameFields", "someone changed an item that has or uses the field just now; call again")

// addFollowers stages the items that a rename has rewritten. One that the writer may not edit along with the object is
// left as it is, and the warnings then name it as broken.
func (st *staging) addFollowers(lead *edit) (err error) {
	for _, e := range lead.followers {
		if st.snap.Revision(e.key) != e.ifRevision {
			return errChangedMeanwhile
		}
		if e.pkg, err = st.packageOf(st.snap.Current(e.key), ""); err != nil {
			return err
		}
		if st.permit(e) != nil || st.goesToGit(e) != st.goesToGit(lead) {
			continue
		}
		if err := st.add(e); err != nil {
			return err
		}
	}
	return nil
}

// dropStaleSeeds takes back the rewriting of each loaded seed that has errors all the same. As a draft it would block
// publishing, which it does not as it is. It reports whether there was any.
func (st *staging) dropStaleSeeds(errs problem.List) bool {
	all, lead := len(st.edits), st.edits[0]
	st.edits = slices.DeleteFunc(st.edits, func(e *edit) bool {
		return e != lead && authoring.IsLoadedSeed(st.snap.DraftView(), e.key) &&
			slices.ContainsFunc(errs, func(p problem.Problem) bool { return authoring.ItemOf(p) == e.key })
	})
	return len(st.edits) < all
}
