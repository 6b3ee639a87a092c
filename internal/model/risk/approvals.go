package risk

import (
	"slices"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/rights"
)

// A pending approval shows its approvers the record and its details, whatever their rights to those rows.

// shownToApprovers returns the objects whose records the approvals may show to someone who could not otherwise read
// them.
func (j *judgement) shownToApprovers(approvals []approval) (objects []string) {
	for _, a := range approvals {
		if j.next.Object(a.object) == nil {
			continue
		}
		for _, approver := range a.Deciders() {
			sure := map[string]bool{}
			for _, object := range related(a.object, func(master string) []string { return detailsOf(j.next, master) }) {
				if sure[object] = surelyReads(j.next, approver, object, object == a.object, sure); !sure[object] {
					objects = append(objects, object)
				}
			}
		}
	}
	slices.Sort(objects)
	return slices.Compact(objects)
}

// related returns an object and every object that repeated calls of step reach from it, nearest first.
func related(object string, step func(string) []string) []string {
	objects := []string{object}
	for i := 0; i < len(objects); i++ {
		objects = append(objects, missing(step(objects[i]), objects)...)
	}
	return objects
}

// detailsOf names the objects that have a master-detail field to an object.
func detailsOf(c *catalog.Catalog, master string) (details []string) {
	for key := range c.Dependents(objectKey(master)) {
		if detail, _ := c.Definition(key).(*metadata.Object); detail != nil && slices.Contains(mastersOf(detail), master) {
			details = append(details, key.Name)
		}
	}
	return details
}

func mastersOf(object *metadata.Object) (masters []string) {
	for _, field := range object.Fields.All() {
		if field.Type == metadata.FieldMasterDetail {
			masters = append(masters, field.Reference)
		}
	}
	return masters
}

// surelyReads reports whether every possible approver can read the record under approval (if isSubject) or its detail
// records in object. masters holds the objects that the approver is already known to read. It assumes only the default
// permission sets and those of the approver's position.
func surelyReads(c *catalog.Catalog, approver flowplan.Approver, object string, isSubject bool, masters map[string]bool) bool {
	user := rights.User{User: expr.User{ID: "an approver " + approver.Position}}
	if approver.Position != "" {
		user.Positions = []string{approver.Position}
	}
	granted := rights.For(c, user).Object(object)
	if limited := limitedByPolicies(c); !granted.Read || limited[object] || limited[metadata.AnyObject] {
		return false
	}
	alternatives := []*filter.Filter{granted.ReadRows}
	if !granted.ReadRows.IsAll() && granted.ReadRows.Op == filter.OpOr {
		alternatives = granted.ReadRows.Children
	}
	return slices.ContainsFunc(alternatives, func(f *filter.Filter) bool {
		if f.IsAll() {
			return true
		}
		if detail := c.Object(object).Def; !isSubject {
			return detail.Sharing() == metadata.ControlledByParent && len(mastersOf(detail)) == 1 && masters[detail.Master().Reference]
		}
		return f.Op == filter.OpIn && f.Field == approver.Field && slices.Contains(f.Values, any(user.ID))
	})
}

// limitedByPolicies returns the objects for which any row policy limits reading. Every permission set counts, because
// an approver may hold any of them.
func limitedByPolicies(c *catalog.Catalog) map[string]bool {
	type limited struct{}
	return catalog.Memo(c, limited{}, func() map[string]bool {
		objects := map[string]bool{}
		for name := range c.Names(metadata.TypePermission) {
			for _, policy := range orZero(lookup[metadata.Permission](c, metadata.TypePermission, name)).RowLevelSecurity {
				if policy.Enabled.On() && !policy.Using.IsZero() && (policy.Operation == "select" || policy.Operation == "all") {
					objects[policy.Object] = true
				}
			}
		}
		return objects
	})
}

// newDetails notes a risk if the object gains a master, so that an existing approval now shows its records to approvers
// who might not otherwise read them.
func (j *judgement) newDetails(before, after *metadata.Object) {
	for _, master := range missing(mastersOf(after), mastersOf(before)) {
		for _, key := range j.readersOf(withMasters(j.next, master)) {
			for _, o := range j.outlets(key, false) {
				if slices.Contains(j.shownToApprovers(o.approvals), j.key.Name) {
					j.risk(AccessWidened, "fields", "As details of %s, these records are shown by %s to approvers who might not otherwise read them.", j.object(master), o.term())
				}
			}
		}
	}
}
