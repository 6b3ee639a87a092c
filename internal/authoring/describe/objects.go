package describe

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/rights"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
)

// schemaView holds the objects that one caller may see. With metadata:read that is all objects and their drafts;
// otherwise it is the live objects on which the caller has a right.
type schemaView struct {
	snap *catalogs.Snapshot
	// rights is nil with metadata:read.
	rights *rights.Rights
}

func (s *Service) schemaView(ctx context.Context, p *auth.Principal) (schemaView, error) {
	if err := p.RequireAny(auth.MetadataRead, auth.DataRead); err != nil {
		return schemaView{}, err
	}
	snap, err := s.base.Snapshot(ctx)
	if err != nil || p.Scopes.Has(auth.MetadataRead) {
		return schemaView{snap: snap}, err
	}
	return schemaView{snap, p.User.Rights(snap.Live)}, nil
}

func (v schemaView) reaches(object string) bool { return v.rights.Object(object).Any() }

// hiddenFields returns the declared fields of a live object that the caller may not read.
func (v schemaView) hiddenFields(object string) (hidden []string) {
	if v.rights == nil || v.rights.Object(object).AllFieldsOpen() {
		return nil
	}
	for _, field := range v.snap.Live.Object(object).Def.Fields.Keys() {
		if v.rights.Hidden(object, field) {
			hidden = append(hidden, field)
		}
	}
	return hidden
}

// names yields the objects that the view holds, in order.
func (v schemaView) names() iter.Seq[string] {
	if v.rights != nil {
		return slices.Values(slices.DeleteFunc(slices.Collect(v.snap.Live.Names(metadata.TypeObject)), func(name string) bool { return !v.reaches(name) }))
	}
	names := slices.Collect(v.snap.DraftView().Names(metadata.TypeObject))
	for draft := range v.snap.DraftsAfter(authoring.ObjectKey("")) {
		if draft.Type != metadata.TypeObject {
			break
		}
		if draft.Raw == nil { // it stays listed until its deletion is published
			names = append(names, draft.Name)
		}
	}
	slices.Sort(names)
	return slices.Values(names)
}

func (v schemaView) noObject(name string) error {
	return problem.Refuse(problem.NotFound, "objectName", "there is no object %s that you may use; %s", problem.Quote(name), problem.Suggest(name, v.names()))
}

// ObjectList is the answer of ListObjects.
type ObjectList struct {
	Objects    []ObjectSummary `json:"objects"`
	TotalCount int             `json:"totalCount"`
	NextCursor string          `json:"nextCursor,omitzero"`
}

// ObjectSummary is an object in a list.
type ObjectSummary struct {
	Name       string `json:"name"`
	Label      string `json:"label"`
	FieldCount int    `json:"fieldCount"`
	State      State  `json:"state"`
	// Draft is set for a published object with a drafted change.
	Draft *DraftSummary `json:"draft,omitzero"`
}

// DraftSummary says that there is a draft.
type DraftSummary struct {
	Op authoring.Op `json:"op"`
}

// Objects returns an encoded ObjectList.
func (s *Service) Objects(ctx context.Context, p *auth.Principal, in authoring.PageInput) (jsontext.Value, error) {
	v, err := s.schemaView(ctx, p)
	if err != nil {
		return nil, err
	}
	if in.Cursor != "" && authoring.ObjectKey(in.Cursor).Check() != nil {
		return nil, shape.ErrBadCursor
	}
	if in.Cursor != "" || v.rights != nil {
		return json.Marshal(v.list(in.Cursor))
	}
	type firstPage struct{}
	return catalog.Memo(v.snap.DraftView(), firstPage{}, func() encoded { return encode(v.list(""), nil) }).result()
}

// encoded is a JSON answer that can be cached for the next caller.
type encoded struct {
	answer jsontext.Value
	err    error
}

func encode(answer any, err error) (e encoded) {
	if e.err = err; err == nil {
		e.answer, e.err = json.Marshal(answer)
	}
	return e
}

func (e encoded) result() (jsontext.Value, error) { return e.answer, e.err }

func (v schemaView) list(after string) *ObjectList {
	list, room := &ObjectList{}, 4*authoring.ListBudget
	for name := range v.names() {
		list.TotalCount++
		if name <= after {
			continue
		}
		if room < 0 {
			list.NextCursor = list.Objects[len(list.Objects)-1].Name
			continue
		}
		summary := v.summary(name)
		list.Objects, room = append(list.Objects, summary), room-shape.EncodedSize(summary)
	}
	return list
}

func (v schemaView) summary(name string) ObjectSummary {
	item, published := v.snap.Live.Item(authoring.ObjectKey(name))
	summary := ObjectSummary{Name: name, State: StatePublished}
	switch draft := v.snap.Draft(authoring.ObjectKey(name)); {
	case !published:
		item, _ = v.snap.DraftView().Item(authoring.ObjectKey(name))
		summary.State = StateDraft
	case draft != nil && v.rights == nil:
		summary.Draft = &DraftSummary{authoring.OpOf(item.Raw, draft.Raw)}
	}
	summary.Label, summary.FieldCount = authoring.ShortLabel(item), len(item.Layout.Keys)-len(v.hiddenFields(name))
	return summary
}

// ObjectInput names an object.
type ObjectInput struct {
	ObjectName string `json:"objectName" jsonschema:"required"`
	authoring.PageInput
}

// Object returns an encoded ObjectSchema.
func (s *Service) Object(ctx context.Context, p *auth.Principal, in ObjectInput) (jsontext.Value, error) {
	v, err := s.schemaView(ctx, p)
	if err != nil {
		return nil, err
	}
	var live, drafted *catalog.Object
	if v.rights == nil || v.reaches(in.ObjectName) {
		live = v.snap.Live.Object(in.ObjectName)
	}
	hasDraft := v.rights == nil && v.snap.Draft(authoring.ObjectKey(in.ObjectName)) != nil
	if hasDraft {
		drafted = v.snap.DraftView().Object(in.ObjectName)
	}
	if live == nil && drafted == nil {
		return nil, v.noObject(in.ObjectName)
	}
	hidden := v.hiddenFields(in.ObjectName)
	build := func() encoded {
		schema, fields := newObjectSchema(cmp.Or(live, drafted), hidden)
		switch {
		case live == nil:
			schema.State = StateDraft
		case hasDraft:
			schema.Draft = objectDraft(live, drafted)
		}
		start, err := offset(in.PageInput, len(fields))
		schema.Fields = authoring.Fitting(fields[start:], shape.MaxAnswerBytes-shape.EncodedSize(schema)-64, shape.EncodedSize)
		schema.NextCursor = cursorAt(start+len(schema.Fields), len(fields))
		return encode(schema, err)
	}
	if in.Cursor != "" {
		return build().result()
	}
	// The answer is cached on the catalog entry, which is replaced whenever the answer goes out of date.
	type firstPage struct {
		live     *catalog.Object
		hasDraft bool
		hidden   string
	}
	return catalog.Memo(cmp.Or(drafted, live).Entry, firstPage{live, hasDraft, strings.Join(hidden, " ")}, build).result()
}
