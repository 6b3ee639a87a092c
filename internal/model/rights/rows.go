package rights

import (
	"slices"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func denied() *Object {
	none := filter.None()
	return &Object{ReadRows: none, EditRows: none, DeleteRows: none, CreateCheck: none, EditCheck: none}
}

// reach says which records a grant covers besides the user's own.
type reach uint8

const (
	reachOwn reach = iota
	reachOrg       // every owner's records; it has no effect on a detail that follows its master
	reachAll
)

// grant is what the held sets together allow on an object.
type grant struct {
	Object
	readReach, editReach, deleteReach reach
}

func (w *walk) grant(def *metadata.Object) (g grant) {
	for _, set := range w.sets {
		entry, named := set.Objects.Get(def.Name)
		if !named {
			entry, _ = set.Objects.Get(metadata.AnyObject)
			if def.Access.Default == metadata.Private && !entry.ViewAllRecords && !entry.ModifyAllRecords {
				continue
			}
		}
		modifyAll, viewAll := entry.ModifyAllRecords, entry.ModifyAllRecords || entry.ViewAllRecords
		widen(&g.Read, &g.readReach, entry.AllowRead, entry.ReadScope, viewAll)
		widen(&g.Edit, &g.editReach, entry.AllowEdit, entry.WriteScope, modifyAll)
		widen(&g.Delete, &g.deleteReach, entry.AllowDelete, entry.WriteScope, modifyAll)
		g.Create = g.Create || entry.AllowCreate
		g.Export = g.Export || entry.AllowExport
		g.Transfer = g.Transfer || entry.AllowTransfer || modifyAll
	}
	required := def.RequiredPermissions
	g.Read = g.Read && w.Has(required.Read...)
	g.Export = g.Export && g.Read
	g.Create = g.Create && w.Has(required.Create...)
	g.Edit = g.Edit && w.Has(required.Update...)
	g.Delete = g.Delete && w.Has(required.Delete...)
	return g
}

// widen adds one set's grant of an operation. A scope counts only in a set that grants the operation.
func widen(allowed *bool, far *reach, allow bool, scope string, all bool) {
	*allowed = *allowed || allow || all
	if all {
		*far = reachAll
	} else if allow && scope == metadata.ScopeOrg {
		*far = max(*far, reachOrg)
	}
}

// rows works out the rights on an object and its records, leaving out those on its fields.
func (w *walk) rows(name string) *Object {
	if known, ok := w.rowsOf[name]; ok {
		return known
	}
	o := denied()
	w.rowsOf[name] = o
	def := w.live.Objects().Object(name)
	switch {
	case name == metadata.SysUserName:
		if o.Read = w.HoldsAny(); o.Read {
			o.ReadRows = nil
		}
	case w.user.GuestOf != "":
		if o.Create = name == w.user.GuestOf; o.Create {
			o.CreateCheck = nil
		}
	case w.user.Admin:
		*o = Object{Create: true, Read: true, Edit: true, Delete: true, Transfer: true, Export: true}
	case def != nil:
		*o = w.granted(def)
	}
	return o
}

func (w *walk) granted(def *metadata.Object) Object {
	g := w.grant(def)
	model := w.sharingModel(def)
	sharedToRead, sharedToEdit := w.sharedByRules(def)
	policies := w.policies(def.Name)

	o := g.Object
	o.ReadRows = when(o.Read, filter.Or(model.beyond(g.readReach, model.read), sharedToRead), policies.using("select"))
	o.EditRows = when(o.Edit, o.ReadRows, filter.Or(model.beyond(g.editReach, model.write), sharedToEdit), policies.using("update"))
	o.DeleteRows = when(o.Delete, o.ReadRows, model.beyond(g.deleteReach, model.write), policies.using("delete"))
	o.CreateCheck = when(o.Create, policies.check("insert"))
	o.EditCheck = when(o.Edit, policies.check("update"))
	if model.byMaster && g.editReach != reachAll {
		// A detail cannot be put under a master that the user may not edit.
		o.CreateCheck = filter.And(o.CreateCheck, model.write)
		o.EditCheck = filter.And(o.EditCheck, filter.Or(model.write, sharedToEdit))
	}
	return o
}

func when(allowed bool, filters ...*filter.Filter) *filter.Filter {
	if !allowed {
		return filter.None()
	}
	return filter.And(filters...)
}

// sharing is the records that an object's sharing model opens to the user.
type sharing struct {
	read, write *filter.Filter
	byMaster    bool
}

// beyond returns limit, or no limit if the grant reaches far enough to lift it.
func (s sharing) beyond(far reach, limit *filter.Filter) *filter.Filter {
	if far == reachAll || far == reachOrg && !s.byMaster {
		return nil
	}
	return limit
}

func (w *walk) sharingModel(def *metadata.Object) sharing {
	own := filter.In(metadata.OwnerID, w.user.ID)
	switch master := def.Master(); {
	case def.Sharing() == metadata.PublicReadWrite:
		return sharing{}
	case def.Sharing() == metadata.PublicRead:
		return sharing{write: own}
	case def.Sharing() == metadata.ControlledByParent && master != nil:
		through := func(parents *filter.Filter) *filter.Filter {
			if parents.IsAll() {
				return nil
			}
			return filter.Related(master.Name, master.Target(), parents)
		}
		parent := w.rows(master.Target())
		return sharing{read: through(parent.ReadRows), write: through(parent.EditRows), byMaster: true}
	}
	return sharing{read: own, write: own}
}

type sharingRule struct {
	*metadata.SharingRule
	condition *filter.Filter
}

// sharingRules lists the active rules by object.
func sharingRules(live *catalog.Catalog) map[string][]sharingRule {
	type key struct{}
	return catalog.Memo(live, key{}, func() map[string][]sharingRule {
		rules := map[string][]sharingRule{}
		for name := range live.Names(metadata.TypeSharingRule) {
			def, compiled := catalog.Lookup[metadata.SharingRule, compile.CompiledSharingRule](live, metadata.TypeSharingRule, name)
			if def != nil && compiled != nil && def.Active.On() {
				rules[def.Object] = append(rules[def.Object], sharingRule{def, compiled.Condition})
			}
		}
		return rules
	})
}

func (w *walk) sharedByRules(def *metadata.Object) (read, edit *filter.Filter) {
	read, edit = filter.None(), filter.None()
	for _, rule := range sharingRules(w.live)[def.Name] {
		shared := filter.And(w.recipient(def, rule.SharedWith), w.bind(rule.condition))
		read = filter.Or(read, shared)
		if rule.AccessLevel == "edit" {
			edit = filter.Or(edit, shared)
		}
	}
	return read, edit
}

// recipient matches the records that a rule would share with this user.
func (w *walk) recipient(def *metadata.Object, with metadata.Recipient) *filter.Filter {
	switch with.Type {
	case metadata.WithUser:
		return when(with.Value == w.user.ID || strings.EqualFold(with.Value, w.user.Email))
	case metadata.WithPosition:
		return when(slices.Contains(w.user.Positions, with.Value))
	case metadata.WithField:
		return w.naming(def, with.Value)
	}
	return filter.None()
}

// naming matches the records in which a field, or the one at the end of a path, names the user.
func (w *walk) naming(def *metadata.Object, path string) *filter.Filter {
	name, rest, goesOn := strings.Cut(path, ".")
	switch {
	case def == nil || def.Field(name) == nil:
		return filter.None()
	case goesOn:
		target := def.Field(name).Target()
		return filter.Related(name, target, w.naming(w.live.Objects().Object(target), rest))
	}
	return filter.In(name, w.user.ID)
}

// bind fills in the user and the time zone; a rule never reads the clock. A filter that cannot be bound matches nothing.
func (w *walk) bind(f *filter.Filter) *filter.Filter {
	bound, err := f.Bind(&filter.Env{Env: expr.Env{Now: time.Time{}.In(w.live.Zone())}, User: w.User()})
	if err != nil {
		return filter.None()
	}
	return bound
}

// policies are the row policies that apply to the user on one object.
type policies struct {
	list []*compile.Policy
	bind func(*filter.Filter) *filter.Filter
}

func (w *walk) policies(object string) policies {
	p := policies{bind: w.bind}
	holds := func(position string) bool { return slices.Contains(w.user.Positions, position) }
	for _, set := range w.sets {
		for _, policy := range set.policies {
			if (policy.Object == object || policy.Object == metadata.AnyObject) && (len(policy.Positions) == 0 || slices.ContainsFunc(policy.Positions, holds)) {
				p.list = append(p.list, policy)
			}
		}
	}
	return p
}

// anyOf joins what pick takes from the policies for an operation. found is false if it takes nothing.
func (p policies) anyOf(operation string, pick func(*compile.Policy) (*filter.Filter, bool)) (f *filter.Filter, found bool) {
	var picked []*filter.Filter
	for _, policy := range p.list {
		if f, ok := pick(policy); ok && (policy.Operation == operation || policy.Operation == "all") {
			picked = append(picked, p.bind(f))
		}
	}
	if picked == nil {
		return nil, false
	}
	return filter.Or(picked...), true
}

// using returns the stored records that the policies allow for an operation. Update and delete need not fall back to the
// select policies, since they reach only readable records anyway.
func (p policies) using(operation string) *filter.Filter {
	f, _ := p.anyOf(operation, func(policy *compile.Policy) (*filter.Filter, bool) { return policy.UsingFilter, !policy.Using.IsZero() })
	return f
}

// check limits a record as it is written. An update with no policy of its own must leave the record readable.
func (p policies) check(operation string) *filter.Filter {
	f, found := p.anyOf(operation, func(policy *compile.Policy) (*filter.Filter, bool) { return policy.CheckFilter, true })
	if !found && operation == "update" {
		return p.using("select")
	}
	return f
}
