package app

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/model/metadata"
)

// gallery is one page of a list, as cards with a picture.
type gallery struct {
	// Size and Fit are the block's cardSize and coverFit.
	Size, Fit string
	HasCovers bool
	Cards     []galleryCard
}

type galleryCard struct {
	card
	// Cover is the address of a thumbnail, or "".
	Cover string
}

func (v listBuilder) gallery(selected listing) (*gallery, *pager, error) {
	o, settings := selected.object, cmp.Or(selected.list.Gallery, &metadata.Gallery{})
	found, pager, err := v.page(selected, selected.list.pageSize())
	if err != nil {
		return nil, nil, err
	}
	cover, title := o.coverField(settings.CoverField), cmp.Or(o.field(settings.TitleField), o.Def.TitleField())
	written := columnsNamed(settings.VisibleFields)
	if len(written) == 0 {
		written = selected.list.Columns
	}
	columns, err := v.columns(o, found.Records, written)
	if err != nil {
		return nil, nil, err
	}
	columns = slices.DeleteFunc(columns, func(c *column) bool { return c.Field == title.Name || c.field == cover })
	g := &gallery{Size: cmp.Or(settings.CardSize, "medium"), Fit: cmp.Or(settings.CoverFit, "cover"), HasCovers: cover != nil}
	for i, record := range found.Records {
		c := galleryCard{card: card{URL: o.recordURL(record.ID()), Title: titleOf(o.Def, record), Facts: v.factsAt(columns, i)}}
		if title != o.Def.TitleField() {
			c.Title = cmp.Or(v.inWords(title, record), c.Title)
		}
		if cover != nil {
			c.Cover = firstThumbnail(v.cellOf(cover, record, true))
		}
		g.Cards = append(g.Cards, c)
	}
	return g, pager, nil
}

// coverField returns the named field, or without a name the first that holds pictures. It is nil if the user may not see it.
func (o *object) coverField(name string) *metadata.Field {
	if name != "" {
		return o.field(name)
	}
	for _, f := range o.ownFields() {
		if f.Type == "image" || f.Type == "avatar" {
			return f
		}
	}
	return nil
}

func firstThumbnail(pieces cell) string {
	for _, p := range pieces {
		if p.Upload != nil && p.Upload.Thumbnail != "" {
			return p.Upload.Thumbnail
		}
	}
	return ""
}
