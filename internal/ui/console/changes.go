package console

import (
	"html/template"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/diff"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/ui/markup"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// shownJSON is a value as a diff shows it: whole, on one line if it is short.
func shownJSON(raw jsontext.Value) string {
	const oneLine = 100
	laid := raw.Clone()
	if len(raw) > oneLine && raw.Kind() != '"' || laid.Format(jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) != nil {
		return diff.Visible(page.Indented(raw))
	}
	return diff.Visible(string(laid))
}

// past is a catalog for describing an earlier version of an item. It supplies labels but no compiled flows, since those
// belong to the current version.
type past struct{ *catalog.Catalog }

// Flow is part of plain.Catalog.
func (past) Flow(string) *flowplan.Plan { return nil }

// changesSince says how an item's draft differs from an earlier definition.
func changesSince(snapshot *catalogs.Snapshot, key metadata.Key, earlier jsontext.Value) []string {
	view := snapshot.DraftView()
	return plain.Changes(key, plain.Version{Catalog: past{view}, Raw: earlier}, plain.Version{Catalog: view, Raw: snapshot.Current(key).Raw})
}

// changesHTML shows a structural diff.
func changesHTML(changes []diff.Change) template.HTML {
	var b markup.Builder
	b.Add(`<div class="diff">`)
	for _, change := range changes {
		b.Add("\n<div><code>%s", diff.Visible(string(change.Path)))
		if change.Op == diff.Reordered {
			b.Add(` <span class="muted">(order)</span>`)
		}
		b.Add(`</code><div>`)
		if len(change.Before) > 0 {
			b.Add(`<del><pre>%s</pre></del>`, shownJSON(change.Before))
		}
		if len(change.After) > 0 {
			b.Add(`<ins><pre>%s</pre></ins>`, shownJSON(change.After))
		}
		b.Add(`</div></div>`)
	}
	b.Add(`</div>`)
	return b.HTML()
}
