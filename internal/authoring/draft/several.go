package draft

import (
	"context"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// SeveralInput is items to draft together.
type SeveralInput struct {
	Items     []ItemChange `json:"items" jsonschema:"required,minItems=1,maxItems=100"`
	PackageID string       `json:"packageId,omitzero"`
}

// ItemChange is a whole Definition, or else a Patch.
type ItemChange struct {
	authoring.ItemRef
	Definition shape.Object `json:"definition,omitzero"`
	Patch      shape.Object `json:"patch,omitzero"`
	// IfRevision lets a Definition replace an item that exists.
	IfRevision string `json:"ifRevision,omitzero"`
}

// Several drafts items that may refer to each other, all or none.
func (s *Service) Several(ctx context.Context, p *auth.Principal, in SeveralInput) (*Imported, error) {
	if err := p.Require(auth.MetadataWrite); err != nil {
		return nil, err
	}
	return authoring.WriteAlone(ctx, s.base, func(tx store.Writer, snap *catalogs.Snapshot) (*Imported, error) {
		st := s.stage(tx, snap, p, in.PackageID)
		if err := st.addSeveral(in.Items); err != nil {
			return nil, err
		}
		if err := st.check().Err(); err != nil {
			return nil, err
		}
		answer, err := st.imported()
		if err != nil {
			return nil, err
		}
		answer.Warnings = authoring.Briefly(st.warnings())
		if answer.Status == Drafted {
			return answer, st.commit(tx)
		}
		if shape.EncodedSize(answer) > shape.MaxAnswerBytes {
			return nil, problem.Refuse(problem.TooLarge, "items", "the items are valid, but their files are too large for one answer; send fewer at a time")
		}
		return answer, nil
	})
}

// addSeveral stages the changes, or refuses with the problems of all that cannot be.
func (st *staging) addSeveral(changes []ItemChange) error {
	var refusals problem.List
	given := map[metadata.Key]bool{}
	for _, change := range changes {
		e, err := st.editFor(change)
		if given[change.Key()] {
			err = problem.Refuse(problem.Invalid, "", "the item is given twice; keep one")
		} else if err == nil {
			err = st.add(e)
		}
		given[change.Key()] = true
		problems, err := authoring.ProblemsOf(err)
		if err != nil {
			return err
		}
		refusals = append(refusals, authoring.About(change.Key(), problems)...)
	}
	return refusals.Err()
}

func (st *staging) editFor(change ItemChange) (*edit, error) {
	key := change.Key()
	switch {
	case (change.Definition == nil) == (change.Patch == nil):
		return nil, problem.Refuse(problem.Invalid, "", "give either a definition, or a patch of an item that exists")
	case change.Patch != nil:
		return st.patched(st.snap, UpdateInput{ItemRef: change.ItemRef, Patch: change.Patch, IfRevision: change.IfRevision}, nil)
	}
	raw, err := admit(key, change.Definition)
	if current := st.snap.Current(key).Raw; err == nil && change.IfRevision == "" && current != nil && !authoring.SameContent(current, raw) {
		err = problem.Refuse(problem.Exists, "", "the item already exists with other content; give a patch, or to replace it its revision, %s, as ifRevision", st.snap.Revision(key))
	}
	return &edit{key: key, raw: raw, ifRevision: change.IfRevision}, err
}
