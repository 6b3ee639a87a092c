package settings_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/jobs"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/store"
)

var note = apptest.Item(metadata.TypeObject, "note", `{"fields":{"flow":{"type":"text"},"text":{"type":"text"}}}`)

// noting is a flow that writes a note each time that it starts.
func noting(name, start, text string) authoring.Item {
	return apptest.Item(metadata.TypeFlow, name, fmt.Sprintf(`{"label":"Note","type":"schedule","runAs":"system","nodes":[
		{"id":"start","type":"start","label":"Start","config":%s},
		{"id":"note","type":"create_record","label":"Note","config":{"objectName":"note","fields":{"flow":%q,"text":%q}}}],
		"edges":[{"id":"e","source":"start","target":"note"}]}`, start, name, text))
}

const clockText = "{now().getDate()}.{now().getHours()}:{now().getMinutes()}"

// runUntil does the due work each half hour, up to an instant in 2027.
func (d deployment) runUntil(instant string) {
	d.t.Helper()
	until, err := time.Parse("2006-01-02 15:04", "2027-"+instant)
	d.must(err)
	for d.Now().Before(until) {
		d.Advance(30 * time.Minute)
		d.must(d.Flows.RunDue(d.t.Context()))
	}
}

func (d deployment) notesOf(flow string) string {
	d.t.Helper()
	var texts []string
	for _, text := range d.query(d.Admin, "note", `{"flow":"`+flow+`"}`, "").Get("#.text").Array() {
		texts = append(texts, text.Str)
	}
	return strings.Join(texts, " ")
}

func (d deployment) skipTo(month time.Month, day int) {
	d.Advance(time.Date(2027, month, day, 12, 0, 0, 0, time.UTC).Sub(d.Now()))
}

func TestSchedulesRunOnceAtAClockChange(t *testing.T) {
	for _, c := range []struct {
		zone, expression string
		month            time.Month
		day              int
		until, want      string
	}{
		{"Europe/Berlin", "30 2 * * *", time.March, 26, "03-29 12:00", "27.2:30 28.3:30 29.2:30"},
		{"Europe/Berlin", "30 2 * * *", time.October, 29, "11-01 12:00", "30.2:30 31.2:30 1.2:30"},
		{"Africa/Cairo", "0 8 * * 5", time.April, 28, "05-01 12:00", "30.8:0"},
		{"Asia/Tokyo", "0 1 L * *", time.April, 28, "05-01 12:00", "30.1:0"},
	} {
		d := in(t, c.zone)
		d.skipTo(c.month, c.day)
		d.Admin = d.SignIn(apptest.AdminEmail)
		d.Publish(note, noting("tick", `{"schedule":"`+c.expression+`"}`, clockText))
		d.runUntil(c.until)
		d.equal(c.expression+" in "+c.zone, d.notesOf("tick"), c.want)
	}
}

// Nuuk's clocks skip from 23:00 to midnight on 27 March, which pushes that day's sweep into the next.
func TestASweepFindsEachDaysRecordsOnce(t *testing.T) {
	d := in(t, "America/Nuuk")
	d.skipTo(time.March, 26)
	d.Publish(note, apptest.Item(metadata.TypeObject, "visit", `{"fields":{"name":{"type":"text"},"at":{"type":"datetime"}}}`),
		noting("late", `{"schedule":"30 23 * * *","timeRelative":{"object":"visit","dateField":"at","offsetDays":[0]}}`, "{record.name}"),
		noting("early", `{"timeRelative":{"object":"visit","dateField":"at","offsetDays":[1]}}`, "{record.name}@"+clockText))
	for name, at := range map[string]string{"friday": "26T23:59:00-02:00", "saturday": "27T22:59:00-02:00", "sunday": "28T00:00:00-01:00"} {
		d.add("visit", `{"name":"`+name+`","at":"2027-03-`+at+`"}`)
	}
	d.runUntil("03-29 12:00")
	d.equal("on the day", d.notesOf("late"), "friday saturday sunday")
	d.equal("the day before", d.notesOf("early"), "sunday@27.8:0")
}

func TestAChangeOfZoneNeitherRepeatsNorSkipsARun(t *testing.T) {
	for _, c := range []struct{ zone, at, want string }{
		{"America/Los_Angeles", "03-11 09:00", "11.8:0 12.8:0"}, // the 11th has had its run
		{"Asia/Tokyo", "03-12 07:00", "11.8:0 12.16:30 13.8:0"}, // the 12th has not, and its time has passed there
	} {
		d := in(t, "UTC")
		d.Publish(note, noting("daily", `{"schedule":"0 8 * * *"}`, clockText), noting("hourly", `{"schedule":"0 * * * *"}`, "x"),
			noting("named", `{"schedule":{"type":"cron","expression":"0 8 * * *","timezone":"UTC"}}`, `{now().getHours("UTC")}`))
		d.runUntil(c.at)
		d.Publish(noting("daily", `{"schedule":"0 8 * * *"}`, clockText+"{''}"))
		d.moveTo(c.zone)
		d.runUntil("03-13 00:00")
		d.equal("daily in "+c.zone, d.notesOf("daily"), c.want)
		d.equal("with a zone of its own", d.notesOf("named"), "8 8")
		d.equal("hourly", strings.Count(d.notesOf("hourly"), "x"), 60)
	}
}

func TestAScheduleThatHasNotRunStartsAfreshInANewZone(t *testing.T) {
	d := in(t, "UTC")
	d.Publish(note, noting("daily", `{"schedule":"0 8 * * *"}`, clockText))
	d.moveTo("America/Los_Angeles")
	d.runUntil("03-11 17:00")
	d.equal("the runs", d.notesOf("daily"), "10.8:0 11.8:0")
}

func TestAScheduleQueuedInFormat1GoesOn(t *testing.T) {
	d := in(t, "UTC")
	d.Publish(note, noting("daily", `{"schedule":"0 8 * * *"}`, clockText))
	d.must(d.DB.Update(t.Context(), func(tx store.Writer) error {
		return jobs.New[jsontext.Value]("tasks", d.DB, d.Now).Put(tx, "schedule:daily", apptest.Epoch.Add(20*time.Hour),
			jsontext.Value(`{"kind":"schedule","flow":"daily","due":"2027-03-11T08:00:00Z"}`))
	}))
	d.moveTo("America/Los_Angeles") // where it is not yet 08:00 on the 10th, whose run is past
	d.runUntil("03-12 17:00")
	d.equal("the runs", d.notesOf("daily"), "11.8:0 12.8:0")
}
