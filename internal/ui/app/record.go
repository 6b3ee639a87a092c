package app

import (
	"slices"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// details returns the sections of a record's page, without its buttons and related lists.
func (v *pageRequest) details(o *object, record *records.Record) []*section {
	l := o.layOut(o.form(v.Form.Get("form")))
	l.addRest(o.ownFields())
	for _, s := range l.sections {
		for _, f := range s.fields {
			if v.shows(record, f.conditions(s)...) {
				s.Facts = append(s.Facts, fact{f.label(), v.cellOf(f.Field, record, false), f.isWide()})
			}
		}
	}
	return slices.DeleteFunc(l.sections, func(s *section) bool { return len(s.Facts) == 0 })
}

func (v *pageRequest) recordPage() (content, error) {
	o, err := v.need(v.PathValue("object"), "get")
	if err != nil {
		return content{}, err
	}
	record, err := v.data.Get(o.Name, v.PathValue("id"))
	if err != nil {
		return content{}, err
	}
	body := struct {
		Object        *object
		Title         string
		Buttons, More []button
		Sections      []*section
		About         []fact
		Requests      []shownProgress
		Related       []relatedList
		Timeline      *timeline
		HistoryURL    string
		RunsURL       string
	}{Object: o, Title: titleOf(o.Def, record), Sections: v.details(o, record), HistoryURL: historyURL(o, record.ID())}
	body.RunsURL = address(runsPath, "object", o.Name, "record", record.ID())
	for _, name := range []string{metadata.OwnerID, metadata.CreatedAt, metadata.CreatedBy, metadata.UpdatedAt, metadata.UpdatedBy, metadata.ID} {
		if f := o.field(name); f != nil {
			body.About = append(body.About, fact{Label: labelOf(f), Value: v.cellOf(f, record, true)})
		}
	}
	if body.Buttons, body.More, err = v.actions().recordButtons(o, record); err != nil {
		return content{}, err
	}
	if body.Timeline, err = (historyBuilder{v}).recent(o, record.ID()); err != nil {
		return content{}, err
	}
	if body.Requests, err = v.requestsOn(o.Name, record.ID()); err != nil {
		return content{}, err
	}
	body.Related, err = v.relatedLists(o, record)
	return content{template: "record", title: body.Title, body: body, section: o.URL}, err
}
