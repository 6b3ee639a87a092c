package catalogs

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// usesVersion goes up whenever a check starts to look up items that it did not
// before. Items stored under another version are checked again on loading.
const usesVersion = 2

// An item is stored as a line of JSON followed by its definition, so that
// loading it need not parse the definition.
type liveHeader struct {
	Key         storedKey       `json:"key"`
	PackageID   string          `json:"packageId"`
	Version     uint64          `json:"version"`
	Layout      *catalog.Layout `json:"layout,omitzero"`
	Uses        []storedKey     `json:"uses,omitzero"`
	UsesVersion int             `json:"usesVersion"`
}

type draftHeader struct {
	Key       storedKey `json:"key"`
	PackageID string    `json:"packageId"`
	Draft
}

func putItem(tx store.Writer, key []byte, header any, definition jsontext.Value) error {
	line, err := json.Marshal(header)
	if err != nil {
		return fmt.Errorf("encode %q: %w", key, err)
	}
	tx.Put(key, bytes.Join([][]byte{line, definition}, []byte("\n")))
	return nil
}

func decodeItem(raw []byte, header any) (definition jsontext.Value, err error) {
	line, rest, _ := bytes.Cut(raw, []byte("\n"))
	if err := json.Unmarshal(line, header); err != nil {
		return nil, fmt.Errorf("decode a stored metadata item: %w", err)
	}
	if len(rest) == 0 {
		return nil, nil
	}
	return bytes.Clone(rest), nil
}

func putLive(tx store.Writer, live *catalog.Catalog, key metadata.Key) error {
	at := liveSpace.Key(string(key.Type), key.Name)
	item, ok := live.Item(key)
	if !ok {
		tx.Delete(at)
		return nil
	}
	header := liveHeader{Key: storedKeyOf(key), PackageID: item.PackageID, Version: item.Version, Layout: item.Layout, UsesVersion: usesVersion}
	for _, used := range item.Uses {
		header.Uses = append(header.Uses, storedKeyOf(used))
	}
	return putItem(tx, at, &header, item.Raw)
}

// decodeLive returns a live item, and whether its Uses can be relied on.
func decodeLive(raw []byte) (item catalog.Item, current bool, err error) {
	var header liveHeader
	definition, err := decodeItem(raw, &header)
	item = catalog.Item{Key: header.Key.key(), Raw: definition, PackageID: header.PackageID, Version: header.Version, Layout: header.Layout}
	for _, used := range header.Uses {
		item.Uses = append(item.Uses, used.key())
	}
	return item, header.UsesVersion == usesVersion, err
}

func putDraft(tx store.Writer, draft *Draft, key metadata.Key) error {
	at := draftSpace.Key(string(key.Type), key.Name)
	if draft == nil {
		tx.Delete(at)
		return nil
	}
	return putItem(tx, at, &draftHeader{Key: storedKeyOf(key), PackageID: draft.PackageID, Draft: *draft}, draft.Raw)
}

func decodeDraft(raw []byte) (*Draft, error) {
	var header draftHeader
	definition, err := decodeItem(raw, &header)
	header.Item = catalog.Item{Key: header.Key.key(), Raw: definition, PackageID: header.PackageID}
	return &header.Draft, err
}

// load reads all metadata, and compiles none of it before it is asked for.
func load(tx store.Reader, h head) (*Snapshot, error) {
	var restored, outdated []catalog.Item
	err := scanAll(tx, liveSpace, func(raw []byte) error {
		item, current, err := decodeLive(raw)
		if current {
			restored = append(restored, item)
		} else {
			outdated = append(outdated, item)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	zone, err := readZone(tx)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{Live: catalog.Restore(restored).InZone(zone).With(outdated...), head: h, drafts: newDraftSet()}
	var drafted []metadata.Key
	err = scanAll(tx, draftSpace, func(raw []byte) error {
		draft, err := decodeDraft(raw)
		s.hold(*draft)
		drafted = append(drafted, draft.Key)
		return err
	})
	s.view = sync.OnceValue(func() *catalog.Catalog { return s.Live.With(s.laid(drafted)...) })
	return s, err
}

func scanAll(tx store.Reader, space store.Space, visit func(raw []byte) error) error {
	var visitErr error
	err := tx.Scan(store.Prefix(space.Key()), func(_, raw []byte) bool {
		visitErr = visit(raw)
		return visitErr == nil
	})
	if err != nil {
		return err
	}
	return visitErr
}

// change is the stored state of the items that some log entries name.
type change struct {
	items   []catalog.Item
	drafts  []*Draft
	dropped []metadata.Key
}

func readChange(tx store.Reader, live, drafts map[storedKey]bool) (*change, error) {
	c := &change{}
	err := getAll(tx, liveSpace, live, func(key metadata.Key, raw []byte) (err error) {
		item := catalog.Item{Key: key}
		if raw != nil {
			item, _, err = decodeLive(raw)
		}
		c.items = append(c.items, item)
		return err
	})
	if err != nil {
		return nil, err
	}
	return c, getAll(tx, draftSpace, drafts, func(key metadata.Key, raw []byte) error {
		if raw == nil {
			c.dropped = append(c.dropped, key)
			return nil
		}
		draft, err := decodeDraft(raw)
		c.drafts = append(c.drafts, draft)
		return err
	})
}

func getAll(tx store.Reader, space store.Space, wanted map[storedKey]bool, visit func(key metadata.Key, raw []byte) error) error {
	var (
		keys []metadata.Key
		at   [][]byte
	)
	for key := range wanted {
		keys, at = append(keys, key.key()), append(at, space.Key(key[0], key[1]))
	}
	values, err := tx.GetMany(at)
	for i := 0; err == nil && i < len(values); i++ {
		err = visit(keys[i], values[i])
	}
	return err
}
