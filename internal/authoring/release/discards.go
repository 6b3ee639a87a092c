package release

import (
	"context"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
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
	authoring.ItemRef
	Label string `json:"label"`
}

// discards holds a person's latest discards, newest first.
type discards struct {
	Last uint64    `json:"last"`
	Kept []Discard `json:"kept"`
}

// discardedDraft is a discarded draft with its comments and the person's review progress.
type discardedDraft struct {
	draft.Kept
	Progress DraftProgress `json:"progress"`
}

func (r Reviewer) discardedKey(number uint64, item authoring.ItemRef) []byte {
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
	return authoring.Read(ctx, r.s.base, func(tx store.Reader, _ *catalogs.Snapshot) ([]Discard, error) {
		all, err := r.discards(tx)
		return all.Kept, err
	})
}

// Discard drops drafts if all are as the person saw them, and keeps them for Restore.
func (r Reviewer) Discard(ctx context.Context, items []PublishItem) (*Discard, error) {
	return authoring.Write(ctx, r.s.base, func(tx store.Writer, snap *catalogs.Snapshot) (*Discard, error) {
		all, err := r.discards(tx)
		if err != nil {
			return nil, err
		}
		progress, _, err := r.progress(tx)
		if err != nil {
			return nil, err
		}
		keys := make([]metadata.Key, len(items))
		for i, item := range items {
			if keys[i] = item.Key(); !item.IsPending(snap) {
				return nil, authoring.Finding(problem.Conflict, item.Key(), "this draft was changed, published or discarded after you opened the page").Err()
			}
		}
		kept, err := r.s.drafts.SetAside(tx, snap, r.p, keys)
		if err != nil {
			return nil, err
		}
		all.Last++
		discard := Discard{Number: all.Last, Time: r.s.base.Now().UTC()}
		for i, key := range keys {
			if err := store.PutJSON(tx, r.discardedKey(discard.Number, authoring.Ref(key)), &discardedDraft{kept[i], progress.Of(key)}); err != nil {
				return nil, err
			}
			live, _ := snap.Live.Item(key)
			discard.Items = append(discard.Items, DiscardedItem{authoring.Ref(key), authoring.DraftLabel(live, snap.Draft(key))})
		}
		all.Kept = slices.Insert(all.Kept, 0, discard)
		return &discard, r.putDiscards(tx, all, keptDiscards)
	})
}

// Restore brings back the drafts of a discard, with their authors and comments.
// It overwrites no draft that was written since.
func (r Reviewer) Restore(ctx context.Context, number uint64) (*Discard, error) {
	return authoring.Write(ctx, r.s.base, func(tx store.Writer, snap *catalogs.Snapshot) (*Discard, error) {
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
	drafts := map[metadata.Key]draft.Kept{}
	for _, item := range discard.Items {
		key := item.Key()
		kept, err := store.GetJSON[discardedDraft](tx, r.discardedKey(discard.Number, item.ItemRef))
		switch {
		case err != nil:
			return err
		case authoring.SameContent(snap.Current(key).Raw, kept.Definition):
			continue
		case snap.Draft(key) != nil:
			return authoring.Finding(problem.Conflict, key, "this item has a newer draft; discard that one first").Err()
		}
		drafts[key], progress.Drafts[key.String()] = kept.Kept, kept.Progress
	}
	next, err := r.s.drafts.BringBack(tx, snap, r.p, drafts)
	if err != nil {
		return err
	}
	for key := range drafts {
		if tx.Delete(r.seenKey(key.String())); progress.Of(key).Revision == next.Revision(key) {
			if err := r.see(tx, progress, next, key); err != nil {
				return err
			}
		}
	}
	return store.PutJSON(tx, progressSpace.Key(r.p.User.ID), progress)
}
