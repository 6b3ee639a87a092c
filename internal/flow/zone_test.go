package flow_test

import "testing"

func TestPeopleReadInstantsInTheDeploymentsZone(t *testing.T) {
	w := newWorld(t)
	w.must(w.Settings.SetZone(t.Context(), w.Admin, "Pacific/Auckland"))
	w.Publish(newFlow("tell", asSystem, onCreate, "", write("note", "at {record.created_at}"),
		node("tell", "notify", `{"recipients":["{record.created_by}"],"title":"{record.created_at}","message":"Made {record.created_at}, due {record.due}"}`)))
	w.create("ticket", `{"subject":"a","due":"2027-03-12"}`)
	w.equal("the notification", w.inbox(w.Admin).Get("0.[title,message]").Raw,
		`["2027-03-11T01:00:00.000+13:00","Made 2027-03-11T01:00:00.000+13:00, due 2027-03-12"]`)
	w.wantNotes("at 2027-03-10T12:00:00.000Z")
}
