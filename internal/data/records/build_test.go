package records_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/authoring/release"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// interrupted is a store that lets a test act after each batch of a build.
type interrupted struct {
	store.Store
	// between returns an error to fail all further batches, as if the node had died.
	between func() error
	busy    bool
	death   error
}

func (s *interrupted) UpdateAlone(ctx context.Context, fn func(store.Writer) error) error {
	if s.death != nil {
		return s.death
	}
	err := s.Store.UpdateAlone(ctx, fn)
	if err == nil && !s.busy {
		s.busy = true
		s.death = s.between()
		s.busy = false
	}
	return err
}

// shop has too many lines for an index or a summary to be built in one transaction.
type shop struct {
	client
	orders, lines []string
}

func newShop(t *testing.T) *shop {
	t.Helper()
	t.Parallel()
	s := &shop{client: start(t,
		object("region", `{"fields":{"name":{"type":"text"}}}`),
		object("order", `{"fields":{"region":{"type":"lookup","reference":"region"},
			"total":{"type":"summary","summaryOperations":{"object":"line","function":"sum","field":"amount"}}},"indexes":[{"fields":["total"]}]}`),
		object("line", `{"fields":{"order":{"type":"master_detail","reference":"order"},"amount":{"type":"number"},"code":{"type":"text"},"ref":{"type":"text"}}}`))}
	region := s.add("region", `{}`)
	for range 10 {
		s.orders = append(s.orders, s.add("order", `{"region":%q}`, region))
	}
	s.mustWrite(func(session *records.Session) error {
		for n := range 1400 {
			line, err := session.Create("line", map[string]any{"order": s.orders[n%10], "amount": decimal.NewFromInt(int64(1 + n%7)), "code": fmt.Sprint("c", n)})
			if err != nil {
				return err
			}
			s.lines = append(s.lines, line.ID())
		}
		return nil
	})
	return s
}

func (s *shop) mustWrite(fn func(*records.Session) error) {
	s.t.Helper()
	if err := s.Records.Write(s.t.Context(), s.p, fn); err != nil {
		s.t.Fatal(err)
	}
}

// during runs a release, and calls between after each of its batches but the last.
func (s *shop) during(between func() error, run func() error) outcome {
	s.t.Helper()
	plain, calls := s.DB.Store, 0
	s.DB.Store = &interrupted{Store: plain, between: func() error {
		underWay, _, err := s.Records.BuildProgress(s.t.Context())
		if !underWay {
			return err
		}
		calls++
		return between()
	}}
	err := run()
	if s.DB.Store = plain; calls == 0 {
		s.t.Fatalf("the release took one transaction, and gave %v", err)
	}
	return outcome{t: s.t, err: err}
}

func (s *shop) publish() error {
	_, err := s.Releases.Publish(s.t.Context(), s.Admin, s.Pending())
	return err
}

// stored returns the number of keys with a prefix, and the size of their values.
func (s *shop) stored(prefix string) (size [2]int) {
	s.t.Helper()
	err := s.DB.View(s.t.Context(), func(tx store.Reader) error {
		return tx.Scan(store.Prefix([]byte(prefix)), func(_, value []byte) bool {
			size[0], size[1] = size[0]+1, size[1]+len(value)
			return true
		})
	})
	if err != nil {
		s.t.Fatal(err)
	}
	return size
}

func (s *shop) cleanUpAndVerify() {
	s.t.Helper()
	err := errors.Join(s.Records.CleanUp(s.t.Context()), s.DB.View(s.t.Context(), func(tx store.Reader) error {
		live, err := s.Catalogs.Live(tx)
		if err != nil {
			return err
		}
		return records.VerifyIndexes(tx, live)
	}))
	if notes := s.stored("sb")[0]; err != nil || notes > 0 {
		s.t.Fatalf("%d notes are left: %v", notes, err)
	}
}

const (
	twoIndexes = `{"indexes":[{"fields":["amount","code"]},{"fields":["code"],"unique":true}]}`
	largest    = `{"fields":{"largest":{"type":"summary","summaryOperations":{"object":"line","function":"max","field":"amount"}}}}`
)

func TestABuildKeepsUpWithWritesAndShowsTheOldReleaseUntilItsEnd(t *testing.T) {
	s, r, made := newShop(t), rand.New(rand.NewPCG(15, 3)), 0
	writeAndExpect := func(function string) func() error {
		return func() error {
			for range 2 {
				at, order := r.IntN(len(s.lines)), s.orders[r.IntN(10)]
				made++
				s.update("line", s.lines[r.IntN(len(s.lines))], `{"amount":%d,"code":"u%d","order":%q}`, r.IntN(99), made, order).ok()
				s.delete("line", s.lines[at]).ok()
				s.lines[at] = s.add("line", `{"amount":%d,"code":"n%d","order":%q}`, r.IntN(99), made, order)
			}
			order := s.orders[r.IntN(10)]
			want := s.aggregate("line", `"where":{"order":"`+order+`"}`, `"aggregations":[{"function":"`+function+`","field":"amount","alias":"v"}]`).ok().Get("rows.0.v").Raw
			s.query("order", `"where":{"id":"`+order+`"}`).is("records.0.total", want)
			return nil
		}
	}
	s.Patch(metadata.TypeObject, "line", twoIndexes)
	s.Patch(metadata.TypeObject, "order", largest)
	s.Patch(metadata.TypeObject, "order", `{"fields":{"total":{"summaryOperations":{"function":"min"}}}}`)
	s.Patch(metadata.TypeObject, "region", `{"fields":{"sales":{"type":"summary","summaryOperations":{"object":"order","function":"sum","field":"total"}}}}`)
	s.during(writeAndExpect("sum"), s.publish).ok()
	s.cleanUpAndVerify()

	s.during(writeAndExpect("min"), func() error {
		_, err := s.Releases.Rollback(t.Context(), s.Admin, release.RollbackInput{Release: 2})
		return err
	}).ok()
	s.cleanUpAndVerify()
	if figures := s.stored("ss")[0]; figures != len(s.orders) {
		t.Errorf("%d running figures are stored for %d orders", figures, len(s.orders))
	}
}

func TestWhatChangesDuringABuildCanStopIt(t *testing.T) {
	s := newShop(t)
	target := s.add("region", `{}`)
	s.update("line", s.lines[0], `{"ref":%q}`, target).ok()
	s.Patch(metadata.TypeObject, "line", twoIndexes)
	s.Patch(metadata.TypeObject, "line", `{"fields":{"amount":{"required":true},"ref":{"type":"lookup","reference":"region"}}}`)
	// late acts once the records have been checked, which is before the indexes are built.
	late := func(act func()) outcome {
		entries, acted := s.stored("ie")[0], false
		result := s.during(func() error {
			if !acted && s.stored("ie")[0] > entries {
				acted = true
				act()
			}
			return nil
		}, s.publish)
		s.cleanUpAndVerify()
		return result
	}
	late(func() { s.update("line", s.lines[1], `{"code":"c2"}`).ok() }).refused(problem.Invalid, "in 2 records", "would be unique")
	s.update("line", s.lines[1], `{"code":"c1"}`).ok()
	late(func() { s.update("line", s.lines[1], `{"amount":null}`).ok() }).refused(problem.Invalid, "would be required")
	s.update("line", s.lines[1], `{"amount":1}`).ok()
	late(func() { s.delete("region", target).ok() }).refused(problem.Invalid, "no record of region is called")
	s.update("line", s.lines[0], `{"ref":null}`).ok()
	late(func() { s.Patch(metadata.TypeObject, "line", `{"label":"Other"}`) }).refused(problem.Conflict, "changed after it was shown")
	late(func() { // two records swap their values, through a duplicate
		s.update("line", s.lines[1], `{"code":"c2"}`).ok()
		s.update("line", s.lines[2], `{"code":"c1"}`).ok()
	}).ok()
}

func TestAPublisherWhoIsDisabledDuringABuildPublishesNothing(t *testing.T) {
	s := newShop(t)
	publisher := s.NewUser("second", auth.Admin)
	s.Patch(metadata.TypeObject, "line", twoIndexes)
	s.during(func() error {
		user := *publisher.Principal().User
		user.Disabled = true
		return s.DB.Update(t.Context(), func(tx store.Writer) error { return auth.PutUser(tx, &user) })
	}, func() error {
		_, err := s.Releases.Publish(t.Context(), publisher, s.Pending())
		return err
	}).refused(problem.Forbidden, "disabled")
	s.cleanUpAndVerify()
}

func TestSummariesChangeTogetherWithTheTimeZone(t *testing.T) {
	s := newShop(t)
	s.change("order", `{"fields":{"late":{"type":"summary","summaryOperations":{"object":"line","function":"count","filter":{"created_at":{"$gte":"2027-03-11"}}}}}}`)
	s.during(func() error {
		s.query("order", `"where":{"late":0}`).is("total", "10")
		s.update("line", s.lines[0], `{"order":%q}`, s.orders[1]).ok()
		return nil
	}, func() error { return s.Settings.SetZone(t.Context(), s.Admin, "Pacific/Kiritimati") }).ok()
	s.query("order", `"where":{"late":140}`).is("total", "8")
	s.cleanUpAndVerify()
}

func TestATotalOverATreeIsBuiltFromItsLeaves(t *testing.T) {
	c := start(t, object("unit", `{"fields":{"parent":{"type":"lookup","reference":"unit"},"staff":{"type":"number"}}}`))
	root := c.add("unit", `{"staff":1}`)
	for parent, level := root, 0; level < 6; level++ {
		c.add("unit", `{"staff":10,"parent":%q}`, parent)
		parent = c.add("unit", `{"staff":100,"parent":%q}`, parent)
	}
	c.change("unit", `{"fields":{"all":{"type":"formula","expression":"record.staff + record.below"},
		"below":{"type":"summary","summaryOperations":{"object":"unit","function":"sum","field":"all"}}}}`)
	c.query("unit", `"where":{"id":"`+root+`"}`).is("records.0.all", "661")
}

func TestABuildWhoseNodeDiesLeavesNothingBehind(t *testing.T) {
	s := newShop(t)
	derived := func() string { return fmt.Sprint(s.stored("rr"), s.stored("ie"), s.stored("ss")) }
	before, entries, died := derived(), s.stored("ie")[0], errors.New("the node has died")
	s.Patch(metadata.TypeObject, "line", twoIndexes)
	s.Patch(metadata.TypeObject, "order", largest)
	result := s.during(func() error {
		if s.stored("ie")[0] > entries {
			return died
		}
		return nil
	}, s.publish)
	if !errors.Is(result.err, died) || derived() == before {
		t.Fatalf("the publish gave %v, and left %s", result.err, derived())
	}
	// A field that is drafted in the summary's place does not show the values that were built for it.
	s.Patch(metadata.TypeObject, "order", `{"fields":{"largest":null,"plain":{"type":"number"}}}`)
	err := s.Records.Read(t.Context(), s.p, true, func(session *records.Session) error {
		orders, err := session.GetMany("order", s.orders[:1])
		if err != nil {
			return err
		}
		if shown, err := orders[0].MarshalJSON(); err != nil || !strings.Contains(string(shown), `"plain":null`) {
			t.Errorf("the preview shows %s: %v", shown, err)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	s.Advance(time.Minute)
	if s.cleanUpAndVerify(); derived() != before {
		t.Errorf("the store had %s, and has %s", before, derived())
	}
	s.update("line", s.lines[0], `{"amount":5}`).ok()
	s.cleanUpAndVerify()
	s.Publish()
}
