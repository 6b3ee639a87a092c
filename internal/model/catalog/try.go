package catalog

import (
	"bytes"

	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// TryFlow returns the entry that NewItem and With would give a flow, at less cost. definition must have passed
// shape.Limits. It derives no new catalog. That works only for flows, because the check of a flow never looks up the
// flow itself.
func (c *Catalog) TryFlow(name string, definition []byte) *Entry {
	item := Item{Key: metadata.Key{Type: metadata.TypeFlow, Name: name}, Raw: definition}
	// White space changes no finding, so NewItem is needed only for a definition that it would refuse or rewrite.
	if name == "" || len(definition) > metadata.MaxItemBytes || bytes.Contains(definition, []byte(`\u`)) {
		stored, problems := NewItem(item.Key, definition)
		if problems != nil {
			return &Entry{Item: item, Errors: problems}
		}
		item = stored
	}
	return c.checked(&Entry{Item: item.Shared()})
}

// CompileFlow compiles a flow that once passed its check, with some items' definitions
// replaced. The plan is nil if the flow no longer decodes.
func (c *Catalog) CompileFlow(name string, definition []byte, replaced map[metadata.Key]any) (*flowplan.Plan, *compile.Context) {
	item := Item{Key: metadata.Key{Type: metadata.TypeFlow, Name: name}, Raw: definition}
	decoded, undecoded := item.decode()
	ctx := compile.NewContext(resolver{c: c, replaced: replaced}, item.Key, undecoded)
	if def, ok := decoded.(*metadata.Flow); ok {
		return flowplan.Compile(ctx, def), ctx
	}
	return nil, ctx
}
