package flow

import "github.com/draftgate/draftgate/internal/model/catalog"

// ActionLabel returns the label of a published action, which an object may embed, or "".
func ActionLabel(live *catalog.Catalog, object, name string) string {
	if a := publishedAction(live, object, name); a != nil {
		return string(a.Label)
	}
	return ""
}
