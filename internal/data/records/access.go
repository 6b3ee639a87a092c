package records

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/rights"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// Shift is what someone gains and loses.
type Shift[T any] struct {
	Gained T `json:"gained"`
	Lost   T `json:"lost"`
}

// AccessChange is how a release would change one user's access to one object.
type AccessChange struct {
	UserID string     `json:"userId"`
	Object string     `json:"object"`
	Read   Shift[int] `json:"read"`
	Edit   Shift[int] `json:"edit"`
	Delete Shift[int] `json:"delete"`
	// Fields are those whose values can be read in full, and EditedFields those that can be changed. Neither
	// names a field that the release adds or removes.
	Fields       Shift[[]string] `json:"fields"`
	EditedFields Shift[[]string] `json:"editedFields"`
}

func (c *AccessChange) counts() [3]*Shift[int] { return [3]*Shift[int]{&c.Read, &c.Edit, &c.Delete} }

func (c *AccessChange) isEmpty() bool {
	var none Shift[int]
	return c.Read == none && c.Edit == none && c.Delete == none &&
		len(c.Fields.Gained)+len(c.Fields.Lost)+len(c.EditedFields.Gained)+len(c.EditedFields.Lost) == 0
}

func rowRules(o *rights.Object) [3]*filter.Filter {
	return [3]*filter.Filter{o.ReadRows, o.EditRows, o.DeleteRows}
}

// accessSides is one object under the live catalog and under the next. A side that lacks the object is nil.
type accessSides struct {
	session    *Session
	next       *catalog.Catalog
	name       string
	was, is    *handle
	storedSide *handle
}

func (s *Session) accessSides(next *catalog.Catalog, object string) *accessSides {
	live := s.As(Actor{System: true})
	drafted := *live
	live.Catalog, drafted.Catalog = s.Live, next
	sides := &accessSides{session: s, next: next, name: object}
	sides.was, _ = live.open(object) // it fails only if there is no such object
	sides.is, _ = drafted.open(object)
	sides.storedSide = cmp.Or(sides.was, sides.is)
	return sides
}

func (a *accessSides) rightsOf(user *auth.User) (was, is *rights.Object) {
	return user.Rights(a.session.Live).Object(a.name), user.Rights(a.next).Object(a.name)
}

// permit refuses a caller who may not read everything that decides the rules' outcome.
func (a *accessSides) permit(rules ...*filter.Filter) error {
	p := a.session.Actor.User
	if p.IsAdmin() {
		return nil
	}
	objects := []string{a.name}
	for _, rule := range rules {
		for _, c := range []*catalog.Catalog{a.session.Live, a.next} {
			for _, read := range rule.Reads(a.name, c.Objects()) {
				objects = append(objects, read.Object)
			}
		}
	}
	for _, object := range slices.Compact(slices.Sorted(slices.Values(objects))) {
		if !a.session.ReadsAll(object) {
			return problem.Refuse(problem.Forbidden, "", "you may not read all that decides who has access to %s; ask an admin to look", a.storedSide.recordsTerm())
		}
	}
	return nil
}

// CompareAccess returns, for each user whose access to an object next would change, by how much. It reads
// the records once, however many users there are, and not at all if no rule differs.
func (s *Session) CompareAccess(ctx context.Context, next *catalog.Catalog, object string, users []*auth.User) ([]*AccessChange, error) {
	sides := s.accessSides(next, object)
	if sides.storedSide == nil {
		return nil, nil
	}
	count := newAccessCount(sides)
	changes := make([]*AccessChange, len(users))
	var differing []*filter.Filter
	for i, user := range users {
		was, is := sides.rightsOf(user)
		changes[i] = &AccessChange{UserID: user.ID, Object: object}
		changes[i].Fields = sides.fieldShift(was, is, func(o *rights.Object) bool { return o.Read }, rights.Field.Plain)
		changes[i].EditedFields = sides.fieldShift(was, is, func(o *rights.Object) bool { return o.Edit || o.Create }, func(f rights.Field) bool { return f.Edit })
		for op, before := range rowRules(was) {
			if after := rowRules(is)[op]; !sides.isSameRule(before, after) {
				differing = append(differing, before, after)
				if err := count.add(changes[i].counts()[op], i, before, after); err != nil {
					return nil, err
				}
			}
		}
	}
	if differing != nil || slices.ContainsFunc(changes, func(c *AccessChange) bool { return !c.isEmpty() }) {
		if err := sides.permit(differing...); err != nil {
			return nil, err
		}
	}
	if differing != nil {
		if err := count.run(ctx); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(changes, (*AccessChange).isEmpty), nil
}

// fieldShift names the fields on which a right of their own comes or goes, for a user who has the object's right.
func (a *accessSides) fieldShift(was, is *rights.Object, onObject func(*rights.Object) bool, onField func(rights.Field) bool) Shift[[]string] {
	shift := Shift[[]string]{[]string{}, []string{}}
	if a.was == nil || a.is == nil {
		return shift
	}
	for _, f := range a.is.fields {
		earlier := a.next.FieldIn(a.session.Live, a.name, f.Name)
		if earlier == nil {
			continue
		}
		switch had, has := onField(was.Field(earlier.Name)), onField(is.Field(f.Name)); {
		case has && !had && onObject(is):
			shift.Gained = append(shift.Gained, f.Name)
		case had && !has && onObject(was):
			shift.Lost = append(shift.Lost, f.Name)
		}
	}
	return shift
}

// isSameRule reports whether two rules plainly select the same records.
func (a *accessSides) isSameRule(before, after *filter.Filter) bool {
	asIs := func(name string) string { return name }
	return reflect.DeepEqual(before.Store(asIs), after.Store(asIs)) && a.testsSameValues(a.name, before)
}

// testsSameValues reports whether each field that a rule tests has the same values under both catalogs.
func (a *accessSides) testsSameValues(object string, f *filter.Filter) bool {
	if f == nil {
		return true
	}
	was, is := objectIn(a.session.Live, object), objectIn(a.next, object)
	for _, name := range []string{f.Field, f.Other} {
		if name == "" {
			continue
		}
		if was == nil || is == nil || strings.Contains(name, ".") {
			return false
		}
		if before, after := was.byName[name], is.byName[name]; before == nil || after == nil || before.slot != after.slot || before.IsComputed() || after.IsComputed() {
			return false
		}
	}
	return !slices.ContainsFunc(f.Children, func(child *filter.Filter) bool { return !a.testsSameValues(cmp.Or(f.Object, object), child) })
}

// ShiftedRecords returns the first records of each count that CompareAccess gives for a user: those to
// read, to edit and to delete.
func (s *Session) ShiftedRecords(next *catalog.Catalog, object string, user *auth.User, limit int) (shifts [3]Shift[[]*Record], err error) {
	sides := s.accessSides(next, object)
	if sides.storedSide == nil {
		return shifts, s.noObject(object)
	}
	was, is := sides.rightsOf(user)
	shown, err := s.openToRead(object)
	if err != nil {
		return shifts, err
	}
	for op, before := range rowRules(was) {
		after := rowRules(is)[op]
		if sides.isSameRule(before, after) {
			continue
		}
		had, hadErr := lowerRule(sides.was, before)
		has, hasErr := lowerRule(sides.is, after)
		if err := cmp.Or(sides.permit(before, after), hadErr, hasErr); err != nil {
			return shifts, err
		}
		wasAllowed, isAllowed := had.Matcher(), has.Matcher()
		err := sides.was.scan(query.Cond{}, func(row query.Row) bool {
			list := &shifts[op].Lost
			allowed := isAllowed(row)
			if allowed {
				list = &shifts[op].Gained
			}
			if allowed != wasAllowed(row) && len(*list) < limit {
				*list = append(*list, shown.lasting(row.Clone()))
			}
			return true
		})
		if err := cmp.Or(err, sides.failure()); err != nil {
			return shifts, err
		}
	}
	return shifts, nil
}

func lowerRule(h *handle, rule *filter.Filter) (query.Cond, error) {
	if h == nil || rule.IsNone() {
		return query.None(), nil
	}
	return h.lowerPublished(rule)
}

func (a *accessSides) failure() (err error) {
	for _, h := range []*handle{a.was, a.is} {
		if h != nil {
			err = cmp.Or(err, h.failure)
		}
	}
	return err
}

// PreviewAs returns a session that reads the drafts as a user would once they are published. It is for an
// admin, and shows nothing that the admin may not read now.
func (s *Session) PreviewAs(userID string) (*Session, error) {
	admin := s.Actor.User
	if !admin.IsAdmin() {
		return nil, problem.Refuse(problem.Forbidden, "", "only an admin may preview the app as someone else")
	}
	user, err := auth.UserByID(s.Tx, userID)
	if user == nil {
		return nil, cmp.Or(err, problem.Refuse(problem.NotFound, "", "there is no such user"))
	}
	previewed := *admin
	previewed.User = user
	preview := s.As(Actor{User: &previewed, Reader: admin})
	preview.grants = s.Catalog
	return preview, nil
}
