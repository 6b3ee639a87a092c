package console

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// shownJSON is a value as a diff shows it: whole, on one line if it is short.
func shownJSON(raw jsontext.Value) string {
	const oneLine = 100
	laid := raw.Clone()
	if len(raw) > oneLine && raw.Kind() != '"' || laid.Format(jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) != nil {
		return wording.Visible(page.Indented(raw))
	}
	return wording.Visible(string(laid))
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
