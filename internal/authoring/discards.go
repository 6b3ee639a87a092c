package authoring

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

const (
	discardsSpace  store.Space = "dx" // user id -> discards
	discardedSpace store.Space = "dy" // user id, discard, type, name -> discardedDraft

	keptDiscards = 10
)

// Discard is a set of drafts that a person dropped together and can restore.
type Discard struct {
	Number uint64          `json:"number"`
	Time   time.Time       `json:"time"`
	Items  []DiscardedItem `json:"items"`
}

// DiscardedItem names one draft of a Discard.
type DiscardedItem struct {
	ItemRef
	Label string `json:"label"`
}

// discards holds a person's latest discards, newest first.
type discards struct {
	Last uint64    `json:"last"`
	Kept []Discard `json:"kept"`
}

// discardedDraft is a discarded draft with its comments and the person's review progress.
type discardedDraft struct {
	Draft      catalogs.Draft `json:"draft"`
	Definition jsontext.Value `json:"definition,omitzero"`
	PackageID  string         `json:"packageId"`
	Thread     *thread        `json:"thread,omitzero"`
	Progress   DraftProgress  `json:"progress"`
}

func (r Reviewer) discardedKey(number uint64, item ItemRef) []byte {
	return discardedSpace.Key(r.p.User.ID, store.Ordered(number), string(item.Type), item.Name)
}

func (r Reviewer) discards(tx store.Reader) (*discards, error) {
	all, err := store.GetJSON[discards](tx, discardsSpace.Key(r.p.User.ID))
	if all == nil {
		return &discards{}, err
	}
	return all, nil
}

// putDiscards stores the list, after deleting the entry at index without, if there is one, and its drafts.
func (r Reviewer) putDiscards(tx store.Writer, all *discards, without int) error {
	if without < len(all.Kept) {
		for _, item := range all.Kept[without].Items {
			tx.Delete(r.discardedKey(all.Kept[without].Number, item.ItemRef))
		}
		all.Kept = slices.Delete(all.Kept, without, without+1)
	}
	return store.PutJSON(tx, discardsSpace.Key(r.p.User.ID), all)
}

// Discards lists what the person can bring back, newest first.
func (r Reviewer) Discards(ctx context.Context) ([]Discard, error) {
	return read(ctx, r.s, func(tx store.Reader, _ *catalogs.Snapshot) ([]Discard, error) {
		all, err := r.discards(tx)
		return all.Kept, err
	})
}

// Discard drops drafts if all are as the person saw them, and keeps them for Restore.
func (r Reviewer) Discard(ctx context.Context, items []PublishItem) (*Discard, error) {
	return write(ctx, r.s, func(tx store.Writer, snap *catalogs.Snapshot) (*Discard, error) {
		all, err := r.discards(tx)
		if err != nil {
			return nil, err
		}
		progress, _, err := r.progress(tx)
		if err != nil {
			return nil, err
		}
		all.Last++
		discard, st := Discard{Number: all.Last, Time: r.s.now().UTC()}, r.s.stage(tx, snap, r.p, "")
		for _, item := range items {
			key := item.Key()
			if !item.IsPending(snap) {
				return nil, finding(problem.Conflict, key, "this draft was changed, published or discarded after you opened the page").Err()
			}
			draft := snap.Draft(key)
			live, _ := snap.Live.Item(key)
			if err := st.add(&edit{key: key, raw: live.Raw, ifRevision: item.Revision, discards: true}); err != nil {
				return nil, err
			}
			kept := discardedDraft{Draft: *draft, Definition: draft.Raw, PackageID: draft.PackageID, Progress: progress.Of(key)}
			if kept.Thread, err = store.GetJSON[thread](tx, commentKey(key)); err != nil {
				return nil, err
			}
			if err := store.PutJSON(tx, r.discardedKey(discard.Number, item.ItemRef), &kept); err != nil {
				return nil, err
			}
			discard.Items = append(discard.Items, DiscardedItem{item.ItemRef, draftLabel(live, draft)})
		}
		st.check() // dropping a draft has no errors of its own
		if err := st.commit(tx); err != nil {
			return nil, err
		}
		all.Kept = slices.Insert(all.Kept, 0, discard)
		return &discard, r.putDiscards(tx, all, keptDiscards)
	})
}

// Restore brings back the drafts of a discard, with their authors and comments.
// It overwrites no draft that was written since.
func (r Reviewer) Restore(ctx context.Context, number uint64) (*Discard, error) {
	return write(ctx, r.s, func(tx store.Writer, snap *catalogs.Snapshot) (*Discard, error) {
		all, err := r.discards(tx)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(all.Kept, func(d Discard) bool { return d.Number == number })
		if at < 0 {
			return nil, problem.Refuse(problem.NotFound, "", "those drafts have been brought back already, or are no longer kept")
		}
		discard := all.Kept[at]
		if err := r.restore(tx, snap, discard); err != nil {
			return nil, err
		}
		return &discard, r.putDiscards(tx, all, at)
	})
}

func (r Reviewer) restore(tx store.Writer, snap *catalogs.Snapshot, discard Discard) error {
	progress, _, err := r.progress(tx)
	if err != nil {
		return err
	}
	var drafts []*catalogs.Draft
	for _, item := range discard.Items {
		key := item.Key()
		kept, err := store.GetJSON[discardedDraft](tx, r.discardedKey(discard.Number, item.ItemRef))
		switch {
		case err != nil:
			return err
		case sameContent(snap.Current(key).Raw, kept.Definition):
			continue
		case snap.Draft(key) != nil:
			return finding(problem.Conflict, key, "this item has a newer draft; discard that one first").Err()
		}
		kept.Draft.Item = catalog.Item{Key: key, Raw: kept.Definition, PackageID: kept.PackageID}
		drafts, progress.Drafts[key.String()] = append(drafts, &kept.Draft), kept.Progress
		if kept.Thread != nil {
			if err := store.PutJSON(tx, commentKey(key), kept.Thread); err != nil {
				return err
			}
		}
		if err := audit.Append(tx, r.p.Event(r.s.now(), audit.DraftWrite, string(key.Type), key.Name).WithDetail("brought back after a discard")); err != nil {
			return err
		}
	}
	next := snap.With(drafts, nil)
	for _, draft := range drafts {
		if tx.Delete(r.seenKey(draft.String())); progress.Of(draft.Key).Revision == next.Revision(draft.Key) {
			if err := r.see(tx, progress, next, draft.Key); err != nil {
				return err
			}
		}
	}
	if err := store.PutJSON(tx, progressSpace.Key(r.p.User.ID), progress); err != nil {
		return err
	}
	return r.s.catalogs.Save(tx, next)
}
