package console

import (
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/catalogstore"
	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/diff"
	"github.com/draftgate/draftgate/internal/metadata"
)

// shownDrafts remembers what review pages showed, by revision, since the store
// keeps only a draft's latest content. It serves only to explain a change: the
// refusal to publish one never depends on it.
type shownDrafts struct {
	mu            sync.Mutex
	recent, older map[string]jsontext.Value
	recentBytes   int
}

const maxRememberedBytes = 4 << 20 // in each of the two generations

func (s *shownDrafts) remember(drafts []*authoring.DraftReview) {
	const entryOverhead = 100
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, draft := range drafts {
		if _, known := s.recent[draft.Revision]; known {
			continue
		}
		if s.recent == nil || s.recentBytes > maxRememberedBytes {
			s.older, s.recent, s.recentBytes = s.recent, map[string]jsontext.Value{}, 0
		}
		s.recent[draft.Revision] = draft.After
		s.recentBytes += len(draft.After) + entryOverhead
	}
}

func (s *shownDrafts) at(revision string) (definition jsontext.Value, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if definition, known = s.recent[revision]; !known {
		definition, known = s.older[revision]
	}
	return definition, known
}

// staleDraft is how a draft differs from what a person saw.
type staleDraft struct {
	Key     metadata.Key
	What    string
	Lines   []string
	Changes []diff.Change
}

// staleDrafts compares the drafts that a person saw with the present ones, of
// which cards are those about to be shown.
func (c *Console) staleDrafts(snapshot *catalogstore.Snapshot, seen []authoring.PublishItem, cards []*draftCard) []staleDraft {
	var stale []staleDraft
	wasShown := map[metadata.Key]bool{}
	for _, item := range seen {
		key := item.Key()
		if wasShown[key] {
			continue
		}
		wasShown[key] = true
		draft := snapshot.Draft(key)
		if draft != nil && snapshot.Revision(key) == item.Revision {
			continue
		}
		entry := staleDraft{Key: key, What: "was changed. Read it again in full."}
		if before, known := c.shown.at(item.Revision); draft == nil {
			entry.What = "was published or discarded meanwhile."
		} else if known {
			entry.Changes = diff.Changes(before, draft.Raw)
			if entry.What, entry.Lines = "was changed:", diff.InWords(entry.Changes); len(entry.Changes) == 0 {
				entry.What = "now replaces another published version. Read its diff again."
			}
		}
		stale = append(stale, entry)
	}
	for _, card := range cards {
		if len(seen) > 0 && !wasShown[card.draft.Key()] {
			stale = append(stale, staleDraft{Key: card.draft.Key(), What: "is new on this page."})
		}
	}
	return stale
}

// reviewChanges answers the open page's question whether its drafts have changed.
func (c *Console) reviewChanges(r *page.Request) error {
	snapshot, err := c.app.Authoring.Snapshot(r.Context(), r.Principal)
	if err != nil {
		return err
	}
	stale := c.staleDrafts(snapshot, parseTokens(strings.Fields(r.PostFormValue("seen"))), nil)
	if len(stale) == 0 {
		r.W.WriteHeader(http.StatusNoContent)
		return nil
	}
	html, err := pages.Fragment("review", "stale", stale)
	if err != nil {
		return err
	}
	r.W.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(r.W, string(html)) // nothing can be done for a browser that has gone
	return nil
}
