package published

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/records"
	"github.com/draftgate/draftgate/internal/value"
)

// titleOf is what a record is called.
func titleOf(def *metadata.Object, record *records.Record) string {
	f := def.TitleField()
	title, _ := record.Field(f.Name)
	if option := f.Option(value.Text(title)); option != nil {
		title = string(option.Label)
	}
	return cmp.Or(problem.Shorten(strings.TrimSpace(value.Text(title)), 2*briefBytes), record.ID())
}

// titles holds, by object and id, the pieces of a page that wait for a record's
// title, so that each object is read once.
type titles map[string]map[string][]*piece

func (t *titles) want(p *piece, object, id string) *piece {
	if *t == nil {
		*t = titles{}
	}
	if (*t)[object] == nil {
		(*t)[object] = map[string][]*piece{}
	}
	(*t)[object][id] = append((*t)[object][id], p)
	p.Text, p.Style = id, "muted"
	return p
}

// reference shows a record, or nothing if there is no id.
func (v *visit) reference(object, id string) cell {
	if id == "" {
		return nil
	}
	return cell{v.titles.want(&piece{}, object, id)}
}

// resolve fills in the titles. A record that the visitor may not read stays an id.
func (t titles) resolve(v *visit) error {
	for name, waiting := range t {
		found, err := v.data.GetMany(name, slices.Collect(maps.Keys(waiting)))
		if isRefusal(err) {
			continue
		} else if err != nil {
			return err
		}
		def, o := v.data.Catalog.Objects().Object(name), v.object(name)
		for _, record := range found {
			if record == nil {
				continue
			}
			for _, p := range waiting[record.ID()] {
				if p.Text, p.Style = titleOf(def, record), ""; o.offers("get") {
					p.url = o.recordURL(record.ID())
				}
			}
		}
	}
	return nil
}
