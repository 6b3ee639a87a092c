package app

import (
	"cmp"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

const (
	monthLayout = "2006-01"
	maxEvents   = 500
)

// calendar is the weeks of one month.
type calendar struct {
	Month                 string
	Previous, Today, Next string
	Days                  []day
	Events                int
	// Incomplete is set if the month has more records than are shown.
	Incomplete bool
}

type day struct {
	Date             time.Time
	Outside, IsToday bool
	Events           []event

	// iso is the date as a record stores it.
	iso string
}

type event struct {
	URL, Time, Colour string
	Title             cell
}

func (v listBuilder) calendar(selected listing) (*calendar, error) {
	settings := selected.list.Calendar
	starts, ends := selected.testable(settings.StartDateField), selected.testable(settings.EndDateField)
	if starts == nil {
		return nil, problem.Refuse(problem.Forbidden, "", "you may not see the field that places this calendar's records; choose another list")
	}
	today := v.data.Now.In(v.zone)
	month, err := time.Parse(monthLayout, v.Form.Get("month"))
	if err != nil {
		month = time.Date(today.Year(), today.Month(), 1, 0, 0, 0, 0, time.UTC)
	}
	next := month.AddDate(0, 1, 0)
	c := &calendar{
		Month: month.Format("January 2006"), Today: v.here("month", ""),
		Previous: v.here("month", month.AddDate(0, -1, 0).Format(monthLayout)), Next: v.here("month", next.Format(monthLayout)),
	}
	for date := month.AddDate(0, 0, -(int(month.Weekday())+6)%7); date.Before(next) || date.Weekday() != time.Monday; date = date.AddDate(0, 0, 1) {
		iso := date.Format(time.DateOnly)
		c.Days = append(c.Days, day{Date: date, iso: iso, Outside: date.Month() != month.Month(), IsToday: iso == today.Format(time.DateOnly)})
	}

	first, last := c.Days[0].iso, c.Days[len(c.Days)-1].iso
	reachesIn := v.conditionOf(&fieldFilter{From: first}, starts)
	if ends != nil {
		reachesIn = filter.Or(reachesIn, v.conditionOf(&fieldFilter{From: first}, ends))
	}
	found, err := v.data.Query(records.Query{
		Object: selected.Name, Where: filter.And(selected.where, reachesIn, v.conditionOf(&fieldFilter{To: last}, starts)),
		OrderBy: []records.Order{{Field: starts.Name}}, Limit: maxEvents, CountTo: maxEvents,
	})
	if err != nil {
		return nil, err
	}
	c.Events, c.Incomplete = len(found.Records), found.HasMore
	for _, record := range found.Records {
		e := v.event(selected.object, settings, record)
		from, clock := v.dayOf(record, starts)
		until, _ := v.dayOf(record, cmp.Or(ends, starts))
		for i := range c.Days {
			if date := c.Days[i].iso; date == from || date > from && date <= until {
				if e.Time = ""; date == from {
					e.Time = clock
				}
				c.Days[i].Events = append(c.Days[i].Events, e)
			}
		}
	}
	return c, nil
}

// dayOf returns a date field's value as stored, or a datetime field's day and time in the user's zone.
func (v listBuilder) dayOf(record *records.Record, f *metadata.Field) (date, clock string) {
	stored, _ := record.Field(f.Name)
	instant, err := time.Parse(time.RFC3339, value.Text(stored))
	if err != nil {
		return value.Text(stored), ""
	}
	return instant.In(v.zone).Format(time.DateOnly), instant.In(v.zone).Format("15:04")
}

func (v listBuilder) event(o *object, settings *metadata.Calendar, record *records.Record) event {
	e := event{URL: o.recordURL(record.ID())}
	if f := o.field(settings.TitleField); f != nil {
		e.Title = v.cellOf(f, record, true)
	}
	if len(e.Title) == 0 {
		e.Title = cell{{Text: titleOf(o.Def, record)}}
	}
	if f := o.field(settings.ColorField); f != nil {
		if shown := v.cellOf(f, record, true); len(shown) > 0 {
			e.Colour = shown[0].Colour
		}
	}
	return e
}
