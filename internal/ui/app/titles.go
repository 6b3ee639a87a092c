package app

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// titleOf is what a record is called.
func titleOf(def *metadata.Object, record *records.Record) string {
	return cmp.Or(plainText(def.TitleField(), record), record.ID())
}

// knownTitle is titleOf, but empty where that would be the id.
func knownTitle(def *metadata.Object, record *records.Record) string {
	if title := titleOf(def, record); title != record.ID() {
		return title
	}
	return ""
}

func plainText(f *metadata.Field, record *records.Record) string {
	stored, _ := record.Field(f.Name)
	text := value.Text(stored)
	if option := f.Option(text); option != nil {
		text = option.Label.Or(text)
	}
	return problem.Shorten(strings.TrimSpace(text), 2*briefBytes)
}

// captionOf is what a lookup shows of a record: its displayField if that has a value, else its title.
func captionOf(def *metadata.Object, record *records.Record, displayField string) string {
	if f := def.Field(displayField); f != nil {
		if text := plainText(f, record); text != "" {
			return text
		}
	}
	return titleOf(def, record)
}

// titles holds, by object and id, the pieces of a page that wait for a record's
// title, so that each object is read once.
type titles map[string]map[string][]*piece

// want makes a piece show a record, once titles are resolved.
func (t titles) want(p *piece, object, id string) *piece {
	if t[object] == nil {
		t[object] = map[string][]*piece{}
	}
	t[object][id] = append(t[object][id], p)
	p.Text, p.Style = id, "muted"
	return p
}

// reference shows a record, or nothing if there is no id.
func (v *pageRequest) reference(object, id string) cell {
	if id == "" {
		return nil
	}
	return cell{v.titles.want(&piece{}, object, id)}
}

// unseen stands for a record that is gone, or that the user may not read.
func (v *pageRequest) unseen(object string) string {
	if def := v.data.Catalog.Objects().Object(object); def != nil {
		return def.Label.Or(words(object)) + " (not shown)"
	}
	return "Record"
}

// withoutIDs shows the users that the page has referred to so far by name, even if the reader may not list users.
func (v *pageRequest) withoutIDs() error { return v.nameUsers(v.titles[metadata.SysUserName]) }

// nameUsers does that for some pieces, which are given by their user's id.
func (v *pageRequest) nameUsers(waiting map[string][]*piece) error {
	for id, pieces := range waiting {
		user, err := auth.UserByID(v.data.Tx, id)
		if err != nil {
			return err
		}
		for _, p := range pieces {
			if p.Text = "Unknown user"; user != nil {
				p.Text, p.Style = user.DisplayName(), ""
			}
		}
	}
	return nil
}

// resolve fills in the titles. For a record that the user may not read, it shows only the object's label.
func (t titles) resolve(v *pageRequest) error {
	for name, waiting := range t {
		for id, pieces := range waiting {
			for _, p := range pieces {
				if p.Text == id {
					p.Text = v.unseen(name)
				}
			}
		}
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
				if caption := captionOf(def, record, p.displayField); caption != record.ID() {
					p.Text = caption
				} else {
					p.Text = def.Label.Or(words(name))
				}
				if p.Style = ""; o.offers("get") {
					p.URL = o.recordURL(record.ID())
				}
			}
		}
	}
	return nil
}
