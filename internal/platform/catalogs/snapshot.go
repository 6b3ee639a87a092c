package catalogs

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/btree"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Snapshot is the live catalog and the drafts at one moment. It never changes.
type Snapshot struct {
	// Live is what is published. It stays the same pointer until a publish, or a change of the time zone.
	Live *catalog.Catalog

	head   head
	drafts *draftSet
	view   func() *catalog.Catalog

	// What differs from the snapshot that this one was derived from, for Save.
	changedLive, changedDrafts []metadata.Key
}

// Draft is the pending version of an item. A nil Raw drafts its deletion.
type Draft struct {
	catalog.Item `json:"-"`
	// Authors are all who have written to the draft, the latest last.
	Authors []Author `json:"authors"`
	// Writer is the auth.Principal.Writer that wrote last.
	Writer    string    `json:"writer"`
	UpdatedAt time.Time `json:"updatedAt"`

	// revision is set by the snapshot that holds the draft.
	revision func() string
}

// Author is who wrote to a draft, and through what.
type Author struct {
	UserID        string `json:"userId"`
	PrincipalKind string `json:"principalKind"`
	Client        string `json:"client"`
}

type draftSet struct {
	copying sync.Mutex // a tree's Copy marks the original
	tree    *btree.Map[string, *Draft]
}

func draftOrder(key metadata.Key) string { return string(key.Type) + "\x00" + key.Name }

func newDraftSet() *draftSet { return &draftSet{tree: btree.NewMap[string, *Draft](8)} }

func (d *draftSet) clone() *draftSet {
	d.copying.Lock()
	defer d.copying.Unlock()
	return &draftSet{tree: d.tree.Copy()}
}

// DraftView is the live catalog with all drafts laid over it. Objects and fields
// that are only drafted have provisional places in it. It grants nothing.
func (s *Snapshot) DraftView() *catalog.Catalog { return s.view() }

// Draft returns an item's draft, or nil.
func (s *Snapshot) Draft(key metadata.Key) *Draft {
	draft, _ := s.drafts.tree.Get(draftOrder(key))
	return draft
}

// Drafts yields the drafts by type and name.
func (s *Snapshot) Drafts() iter.Seq[*Draft] { return s.DraftsAfter(metadata.Key{}) }

// DraftsAfter yields the drafts that follow a key.
func (s *Snapshot) DraftsAfter(key metadata.Key) iter.Seq[*Draft] {
	return func(yield func(*Draft) bool) {
		s.drafts.tree.Ascend(draftOrder(key), func(_ string, draft *Draft) bool { return draft.Key == key || yield(draft) })
	}
}

// DraftCount is the number of drafts.
func (s *Snapshot) DraftCount() int { return s.drafts.tree.Len() }

// Current returns an item's draft if it has one, else its live version. Raw is
// nil if it has neither, or its deletion is drafted.
func (s *Snapshot) Current(key metadata.Key) catalog.Item {
	if draft := s.Draft(key); draft != nil {
		return draft.Item
	}
	item, _ := s.Live.Item(key)
	item.Key = key
	return item
}

// Revision identifies the item's current content together with the live version
// that it would replace.
func (s *Snapshot) Revision(key metadata.Key) string {
	if draft := s.Draft(key); draft != nil {
		return draft.revision()
	}
	return s.PublishedRevision(key)
}

// PublishedRevision is the Revision that the item has when it has no draft.
func (s *Snapshot) PublishedRevision(key metadata.Key) string {
	live, _ := s.Live.Item(key)
	return revision(key, live.Version, live.Raw)
}

func revision(key metadata.Key, base uint64, content []byte) string {
	h := sha256.New()
	h.Write(fmt.Appendf(nil, "%s\x00%s\x00%d\x00", key.Type, key.Name, base))
	h.Write(content)
	return hex.EncodeToString(h.Sum(nil)[:12])
}

// With returns the snapshot with some drafts put and others dropped.
func (s *Snapshot) With(put []*Draft, dropped []metadata.Key) *Snapshot {
	return s.Published(s.Live, nil, put, dropped)
}

// Published is like With, but also replaces the live catalog. The new one differs from s.Live in the changed items, and
// perhaps in what their dependents use.
func (s *Snapshot) Published(live *catalog.Catalog, changed []metadata.Key, put []*Draft, dropped []metadata.Key) *Snapshot {
	next := &Snapshot{Live: live, head: s.head, drafts: s.drafts.clone(), changedLive: slices.Clone(changed), changedDrafts: slices.Clone(dropped)}
	for _, key := range dropped {
		next.drafts.tree.Delete(draftOrder(key))
	}
	for _, key := range changed {
		if draft := next.Draft(key); draft != nil {
			next.hold(*draft) // its revision follows the live version
		}
	}
	for _, draft := range put {
		next.hold(*draft)
		next.changedDrafts = append(next.changedDrafts, draft.Key)
	}

	view := live
	if next.DraftCount() > 0 {
		keys := slices.Concat(changed, next.changedDrafts)
		slices.SortFunc(keys, metadata.Key.Compare)
		view = s.DraftView().With(next.laid(slices.Compact(keys))...)
	}
	next.view = func() *catalog.Catalog { return view }
	for _, key := range live.DependentsOf(changed) {
		before, _ := s.Live.Item(key)
		if after, _ := live.Item(key); !slices.Equal(before.Uses, after.Uses) {
			next.changedLive = append(next.changedLive, key)
		}
	}
	return next
}

// hold adds a draft to a snapshot that is being made.
func (s *Snapshot) hold(draft Draft) {
	live, _ := s.Live.Item(draft.Key)
	key, base, content := draft.Key, live.Version, draft.Raw
	draft.Item, draft.revision = draft.Shared(), sync.OnceValue(func() string { return revision(key, base, content) })
	s.drafts.tree.Set(draftOrder(key), &draft)
}

// LiveWith returns what would be live if some drafts alone were published.
func (s *Snapshot) LiveWith(drafts []metadata.Key) *catalog.Catalog {
	return s.Live.With(s.laid(drafts)...)
}

// laid returns the named items as the draft view holds them. A drafted object's layout is always derived from the live
// one, not from earlier drafts.
func (s *Snapshot) laid(keys []metadata.Key) []catalog.Item {
	items := make([]catalog.Item, len(keys))
	for i, key := range keys {
		items[i] = s.Current(key)
		if key.Type == metadata.TypeObject && items[i].Raw != nil && s.Draft(key) != nil {
			items[i].Layout = s.Live.NextLayout(items[i])
		}
	}
	return items
}
