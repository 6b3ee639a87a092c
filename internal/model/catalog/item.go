package catalog

import (
	"bytes"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Item is one definition with what the server knows about it.
type Item struct {
	metadata.Key
	// Raw is the definition as written. In With, nil removes the item.
	Raw       jsontext.Value
	PackageID string
	// Version is the release that first published this content, or 0.
	Version uint64
	// Layout says where an object's records are kept. In With, nil continues the
	// layout of the object that the item replaces.
	Layout *Layout
	// Uses is the items that checking this one looks up. The catalog fills it in,
	// and only Restore reads it.
	Uses []metadata.Key

	parsed *parsed
}

// NewItem returns an item whose definition is in the form that is stored: as
// written, less white space. It refuses a type that cannot be authored, a bad
// name, and a definition that is too large.
func NewItem(key metadata.Key, definition []byte) (Item, problem.List) {
	if key.Name == "" {
		return Item{Key: key}, problem.List{problem.New(problem.Invalid, "name", `the name is missing; give a string such as "notify_owner"`)}
	}
	if problems := key.Check(); problems != nil {
		return Item{Key: key}, problems
	}
	raw, err := jsontext.AppendFormat(nil, definition)
	if err != nil {
		return Item{Key: key}, problem.List{problem.New(problem.Invalid, "", "the definition is not valid JSON; give a JSON object")}
	}
	if len(raw) > metadata.MaxItemBytes {
		return Item{Key: key}, problem.List{problem.New(problem.TooLarge, "", "the definition has %d bytes; the limit is 1 MiB, so split it into several items", len(raw))}
	}
	return Item{Key: key, Raw: raw}.Shared(), nil
}

// Keys returns the items' keys.
func Keys(items []Item) []metadata.Key {
	keys := make([]metadata.Key, len(items))
	for i, item := range items {
		keys[i] = item.Key
	}
	return keys
}

// parsed is a decoded definition, shared by all copies of an item.
type parsed struct {
	once       sync.Once
	raw        jsontext.Value
	definition any
	problems   problem.List
}

// Shared returns the item so that its copies decode the definition only once
// between them, in however many catalogs they are put.
func (it Item) Shared() Item {
	if it.parsed == nil || !bytes.Equal(it.parsed.raw, it.Raw) {
		it.parsed = &parsed{raw: it.Raw}
	}
	return it
}

// Definition returns the decoded definition, such as a *metadata.Flow, without
// checking it. It is nil if nothing could be decoded.
func (it Item) Definition() any {
	definition, _ := it.decode()
	return definition
}

func (it Item) decode() (any, problem.List) {
	p := it.parsed
	if p == nil {
		p = &parsed{}
	}
	p.once.Do(func() {
		if p.problems = it.Check(); p.problems == nil {
			p.definition, p.problems = registry[it.Type].decode(it.Name, it.Raw)
		}
	})
	return p.definition, p.problems
}

// Entry is an item checked against one catalog. Later catalogs share it until
// the item, or one that it uses, changes.
type Entry struct {
	Item
	// Compiled is what the runtime needs, such as a *flowplan.Plan. An entry with
	// errors must not be run, and may have none.
	Compiled any
	// Errors and Warnings have paths within the definition, and name no item.
	Errors, Warnings problem.List

	// draftCode is the entry's part of Catalog.draftCode.
	draftCode int
	codeSize  int

	checked sync.Once
	object  *Object
	memos
}

// Label is the item's display text, or its name if it has none.
func (it Item) Label() string {
	label := gjson.GetBytes(it.Raw, "label")
	if label.IsObject() {
		if english := label.Get("en"); english.Exists() {
			label = english
		} else {
			label.ForEach(func(_, first gjson.Result) bool { label = first; return false })
		}
	}
	if label.Str == "" {
		return it.Name
	}
	return label.Str
}
