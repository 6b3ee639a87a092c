package records_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/store"
)

// randomAccess returns two objects and the rules of access to them.
func randomAccess(random *rand.Rand) []authoring.Item {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	grant := func() string {
		return pick(`{"allowRead":true}`, `{"allowRead":true,"allowEdit":true}`, allFour, allFour, `{"allowRead":true,"viewAllRecords":true}`)
	}
	set := func(name string) authoring.Item {
		return permission(name, fmt.Sprintf(`{"objects":{"deal":%s,"item":%s},"rowLevelSecurity":[
			{"name":"a","object":"deal","operation":%q,"using":%q},{"name":"b","object":"item","operation":"all","using":%q}]}`,
			grant(), grant(), pick("all", "select", "update"),
			pick("amount < 50", "amount >= 0", "!(amount > 20) || helper == current_user.id", "contact == current_user.email", "twice > 60", "amount > floor"),
			pick("size >= 0", "deal.amount > 30", "deal.helper == current_user.id || size == 1", "!(deal.amount > 30)")))
	}
	return []authoring.Item{
		object("deal", fmt.Sprintf(`{"sharingModel":%q,"fields":{"amount":{"type":"number"},"floor":{"type":"number"},"contact":{"type":"email"},
			"helper":{"type":"user"},"twice":{"type":"formula","returnType":"number","expression":"record.amount * %s"}}}`, pick("private", "public_read", "public_read_write"), pick("2", "3"))),
		object("item", fmt.Sprintf(`{"sharingModel":%q,"fields":{"size":{"type":"number"},"deal":{"type":"master_detail","reference":"deal","required":true}}}`, pick("controlled_by_parent", "public_read"))),
		set("north"), set("south"),
		apptest.Item(metadata.TypeSharingRule, "helpers", fmt.Sprintf(`{"type":"criteria","object":"deal","accessLevel":%q,"condition":%q,"sharedWith":{"type":"field","value":"helper"}}`,
			pick("read", "edit"), pick("record.amount > 10", "record.amount > 70"))),
	}
}

func (c client) session(fn func(*records.Session) error) {
	c.t.Helper()
	if err := c.Records.Read(c.t.Context(), c.p, false, fn); err != nil {
		c.t.Fatal(err)
	}
}

// reachable returns the ids that the user's own calls can read, edit and delete.
func (c client) reachable(object string) (ids [3][]string) {
	var all []*records.Record
	c.session(func(s *records.Session) error {
		for _, id := range c.query(object, `"limit":100`).ok().Get("records.#.id").Array() {
			record, err := s.Get(object, id.Str)
			if all, ids[0] = append(all, record), append(ids[0], id.Str); err != nil {
				return err
			}
		}
		for i, op := range []records.Op{records.Update, records.Delete} {
			changeable, err := s.Changeable(object, op, all...)
			if ids[i+1] = slices.Collect(maps.Keys(changeable)); err != nil {
				return err
			}
		}
		return nil
	})
	return ids
}

func missingFrom(ids, others []string) []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(ids)), func(id string) bool { return slices.Contains(others, id) })
}

func TestAccessCountsAreWhatUsersFindAfterThePublish(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(18, 2))
	admin := start(t, randomAccess(random)...)
	people := []client{admin.member("first", "north"), admin.member("second", "north"), admin.member("third", "south"), admin.member("fourth", "north", "south")}
	var users []*auth.User
	for _, person := range people {
		users = append(users, person.p.User)
	}
	anyone := func() *auth.User { return users[random.IntN(len(users))] }
	for range 25 {
		deal := admin.add("deal", `{"amount":%d,"floor":%d,"owner_id":%q,"helper":%q,"contact":%q}`, random.IntN(100), random.IntN(100), anyone().ID, anyone().ID, anyone().Email)
		admin.add("item", `{"size":%d,"deal":%q}`, random.IntN(3), deal)
	}

	shifted := 0
	for round := range 15 {
		admin.Draft(randomAccess(random)...)
		next := admin.Snapshot().DraftView()
		var checks []func()
		for _, object := range []string{"deal", "item"} {
			changes := admin.compareAccess(next, object, users)
			for _, person := range people {
				var change records.AccessChange
				if at := slices.IndexFunc(changes, func(c *records.AccessChange) bool { return c.UserID == person.p.User.ID }); at >= 0 {
					change = *changes[at]
				}
				var listed [3]records.Shift[[]*records.Record]
				admin.session(func(s *records.Session) (err error) {
					listed, err = s.ShiftedRecords(next, object, person.p.User, 100)
					return err
				})
				before := person.reachable(object)
				checks = append(checks, func() {
					after := person.reachable(object)
					for op, got := range []records.Shift[int]{change.Read, change.Edit, change.Delete} {
						gained, lost := missingFrom(after[op], before[op]), missingFrom(before[op], after[op])
						shifted += min(len(gained), 1) + min(len(lost), 1)
						if got.Gained != len(gained) || got.Lost != len(lost) || !slices.Equal(idsOf(listed[op].Gained), gained) || !slices.Equal(idsOf(listed[op].Lost), lost) {
							t.Errorf("round %d, %s, %s, operation %d: foretold %+v, but %d were gained and %d lost", round, person.p.User.Email, object, op, got, len(gained), len(lost))
						}
					}
				})
			}
		}
		admin.Publish()
		for _, check := range checks {
			check()
		}
	}
	if shifted < 100 {
		t.Errorf("only %d counts were not zero, so the rules vary too little", shifted)
	}
}

func idsOf(list []*records.Record) (ids []string) {
	for _, record := range list {
		ids = append(ids, record.ID())
	}
	slices.Sort(ids)
	return ids
}

func (c client) compareAccess(next *catalog.Catalog, object string, users []*auth.User) (changes []*records.AccessChange) {
	c.session(func(s *records.Session) (err error) {
		changes, err = s.CompareAccess(c.t.Context(), next, object, users)
		return err
	})
	return changes
}

// Each user owns a thousandth of the records, and the draft opens half of all to everyone.
func BenchmarkCompareAccess(b *testing.B) {
	const userCount, recordCount = 1000, 1_000_000
	admin := start(b, object("deal", `{"fields":{"amount":{"type":"number"}}}`), permission("sales", `{"isDefault":true,"objects":{"deal":`+allFour+`}}`))
	users := make([]*auth.User, userCount)
	err := admin.DB.Update(b.Context(), func(tx store.Writer) (err error) {
		for i := 0; i < userCount && err == nil; i++ {
			users[i] = &auth.User{ID: fmt.Sprint("user", i), Email: fmt.Sprintf("user%d@example.com", i), Role: auth.Member}
			err = auth.PutUser(tx, users[i])
		}
		return err
	})
	if err != nil {
		b.Fatal(err)
	}
	for _, user := range users {
		pair := fmt.Sprintf(`{"amount":1,"owner_id":%q},{"amount":2,"owner_id":%[1]q}`, user.ID)
		admin.createMany("deal", "["+strings.Repeat(pair+",", recordCount/userCount/2-1)+pair+"]").ok()
	}
	admin.Patch(metadata.TypeObject, "deal", `{"sharingModel":"public_read"}`)
	admin.Patch(metadata.TypePermission, "sales", `{"rowLevelSecurity":[{"name":"a","object":"deal","operation":"all","using":"amount > 1 || owner_id == current_user.id"}]}`)
	next := admin.Snapshot().DraftView()
	for b.Loop() {
		if changes := admin.compareAccess(next, "deal", users); len(changes) != userCount || changes[0].Read.Gained != (recordCount-recordCount/userCount)/2 {
			b.Fatalf("%d changes, the first %+v", len(changes), changes[0])
		}
	}
}
