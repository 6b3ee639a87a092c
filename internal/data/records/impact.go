package records

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// Impact is what publishing would mean for the stored records of one object.
type Impact struct {
	Object string
	// Notes only inform the reviewer, while any of Violations blocks publishing.
	Notes, Violations []Note
	// Constrained are the paths at which records could violate the change, whether or not any does.
	Constrained []problem.Path
	// Conversions are those whose values the caller may be shown.
	Conversions []*ConversionReview
	// Unchecked is set if no record was looked at, because the caller may not read all that a conversion reads.
	Unchecked bool
}

// Note describes an effect on stored records. Uncounted is Text without the count, for a caller who may
// not read all the records.
type Note struct {
	Path            problem.Path // within the object's definition
	Text, Uncounted problem.Term
}

// Impact compares the named objects in live and in next, which may come from a rollback. It scans each
// object's records at most once. When it tries a drafted rule, the rule sees no field or linked record
// that is hidden from p.
func (s *Service) Impact(tx store.Reader, p *auth.Principal, live, next *catalog.Catalog, objects []string) ([]Impact, error) {
	session := s.Session(store.NewOverlay(tx), next, live, Actor{System: true, Reader: p})
	session.surveys = newSurveys(next)
	var impacts []Impact
	for _, name := range objects {
		c := &comparison{session: session, before: objectIn(live, name), after: objectIn(next, name)}
		_, remains := next.Item(metadata.Key{Type: metadata.TypeObject, Name: name})
		switch drafted := next.Object(name); {
		case c.after == nil && (c.before == nil || remains && drafted == nil):
			continue
		case c.after == nil && drafted != nil:
			// The draft's errors block publishing, but the reviewer should still see which values it would hide.
			c.after = newObject(drafted.Def, &compile.CompiledObject{}, drafted.Layout)
			c.compareRemoved()
		default:
			if err := c.compare(); err != nil {
				return nil, err
			}
			if tried, err := c.tryConversions(p); err != nil {
				return nil, err
			} else if !tried {
				impacts = append(impacts, Impact{Object: name, Constrained: []problem.Path{"fields"}, Unchecked: true})
				continue
			}
		}
		impact, err := c.run()
		if err != nil {
			return nil, err
		}
		impacts = append(impacts, impact)
	}
	return impacts, nil
}

// comparison compares two versions of an object, either of which may be nil.
type comparison struct {
	session       *Session
	before, after *object
	probes        []*probe
	attempts      []*attempt
	failure       error
}

// probe counts the records that a change affects. Its text follows "in 3 records".
type probe struct {
	at      problem.Path
	text    problem.Term
	blocks  bool
	affects func(query.Row) bool
	count   int
	// uniqueValue is set if the probe counts duplicates. It returns the value that must be unique, or nil.
	uniqueValue func(query.Row) []byte
	// lookup is set if the probe counts the records in which that field points to nothing.
	lookup *field
}

func (c *comparison) note(at problem.Path, affects func(query.Row) bool, format string, args ...any) *probe {
	p := &probe{at: at, text: problem.Termf(format, args...), affects: affects}
	c.probes = append(c.probes, p)
	return p
}

func (c *comparison) forbid(at problem.Path, affects func(query.Row) bool, format string, args ...any) {
	c.note(at, affects, format, args...).blocks = true
}

func (c *comparison) run() (Impact, error) {
	o := cmp.Or(c.after, c.before)
	impact := Impact{Object: o.name}
	if len(c.probes)+len(c.attempts) == 0 {
		return impact, nil
	}
	err := o.table.Scan(c.session.Tx, query.Cond{}, func(row query.Row) bool {
		row, converts := c.convert(row)
		for _, p := range c.probes {
			if (converts || !p.blocks) && p.affects(row) { // a value that will not convert is not also reported as missing
				p.count++
			}
		}
		return true
	})
	for _, attempt := range c.attempts {
		attempt.report(&impact)
	}
	for _, p := range c.probes {
		if p.blocks && !slices.Contains(impact.Constrained, p.at) {
			impact.Constrained = append(impact.Constrained, p.at)
		}
		switch note := countedNote(p.at, p.count, p.text); {
		case p.count == 0:
		case p.blocks:
			impact.Violations = append(impact.Violations, note)
		default:
			impact.Notes = append(impact.Notes, note)
		}
	}
	return impact, cmp.Or(err, c.failure)
}

func countedNote(at problem.Path, count int, text problem.Term) Note {
	return Note{at, problem.Termf("in %s %s", wording.Count(count, "record"), text), problem.Termf("in some records %s", text)}
}

// called lists fields by name for agents, and by label for people.
func called(fields ...*field) problem.Term {
	labels := make([]string, len(fields))
	for i, f := range fields {
		labels[i] = plain.Label(f.Label, f.Name)
	}
	return problem.Term{Agent: fieldNames(fields), Person: strings.Join(labels, ", ")}
}

func every(query.Row) bool { return true }

func hasValueIn(slot codec.Slot) func(query.Row) bool {
	return func(row query.Row) bool { return row.Data.Get(slot) != nil }
}

func fieldPath(name string) problem.Path { return problem.Path("fields").Key(name) }

func (c *comparison) compare() error {
	switch {
	case c.after == nil:
		c.note("", every, "all values will be hidden with the object; they stay stored, and a rollback shows them again")
		return nil
	case c.before == nil:
		c.note("", every, "the stored values will be shown again")
	default:
		c.compareRemoved()
	}
	for _, f := range c.after.fields {
		if old := c.before.inSlot(f.slot); !f.IsSystem() || f.slot == codec.Owner {
			if err := c.compareField(old, f); err != nil {
				return err
			}
		}
	}
	for _, fields := range c.after.uniques {
		c.compareUnique(fields)
	}
	return c.compareRules()
}

func (c *comparison) compareRemoved() {
	for _, old := range c.before.fields {
		at := slices.IndexFunc(c.after.fields, func(f *field) bool { return f.RenamedFrom == old.Name && f.IsSystem() })
		switch kept := c.after.inSlot(old.slot); {
		case kept == nil && at >= 0:
			c.forbid(fieldPath(c.after.fields[at].Name), hasValueIn(old.slot), "%s has a value, which a system field cannot take over; keep the field under another name", called(old))
		case kept == nil && c.session.Live.FieldIn(c.session.Catalog, c.before.name, old.Name) != nil: // it is converted
		case kept == nil:
			c.note(fieldPath(old.Name), hasValueIn(old.slot), "%s has a value, which will be hidden; it stays stored, and a rollback shows it again", called(old))
		case kept.Name != old.Name:
			c.note(fieldPath(kept.Name), hasValueIn(old.slot), "the value of %s is kept%s", called(old), problem.ForAgents(" as "+kept.Name))
		}
	}
}

// compareField checks the values in a field's slot. old is nil if the field is new or comes back.
func (c *comparison) compareField(old, f *field) error {
	at := fieldPath(f.Name)
	if f.Formula != nil || f.Summary != nil {
		if old != nil && old.Formula == nil && old.Summary == nil {
			c.forbid(at, hasValueIn(f.slot), "%s has a value that a %s field would replace; add the computed field under a new name", called(f), f.Type)
		}
		return nil
	}
	isNew := c.before != nil && f.slot > c.before.lastSlot
	replaced := c.replaced(f)
	if c.before != nil && old == nil && !isNew && replaced == nil {
		c.note(at, hasValueIn(f.slot), "the stored value of %s will be shown again", called(f))
	}
	if f.needsValue() && (old == nil || !old.needsValue()) {
		wasRequired := isNew && replaced != nil && replaced.needsValue()
		missing := func(row query.Row) bool {
			return isMissing(row.Data.Get(f.slot)) && (!wasRequired || !isMissing(row.Data.Get(replaced.slot)))
		}
		if old == nil && !isNew { // nobody could fill in a hidden field, so missing values must not block its return
			c.note(at, missing, "%s has no value, though it is required again; those records stay, so fill it in afterwards", called(f))
		} else {
			c.forbid(at, missing, "%s has no value, and it would be required; %s", called(f),
				problem.Either("give the field a fill, or leave it optional", "fill it in first, or have the draft fill it"))
		}
	}
	if isNew {
		// A conversion checks its own values, but a record that one of them points to can be deleted before the switch.
		if old = replaced; old == nil && !f.HasFill() {
			return nil
		}
	} else if old == nil || !f.acceptsAllOf(old) {
		c.compareValues(old, f)
	}
	if f.Target() == "" || old != nil && old.Target() == f.Target() && !f.FillsSince(old.Field) || objectIn(c.session.Catalog, f.Target()) == nil {
		return nil
	}
	target, err := c.session.open(f.Target())
	if err != nil {
		return err
	}
	dangles := func(row query.Row) bool {
		for id := range row.Data.Get(f.slot).Elements() {
			if id.Kind() == codec.KindText && !isEmpty(id) && !c.session.surveys.isSeeded(target.name, id.Str()) {
				found, err := target.stored(string(id.Bytes()))
				if c.failure = cmp.Or(c.failure, err); found.Data == nil {
					return true
				}
			}
		}
		return false
	}
	// Nobody could correct a hidden field, so broken links must not block its return.
	p := c.note(at, dangles, "%s points to no record of %s; clear or correct those values", called(f),
		problem.Term{Agent: f.Target(), Person: plain.Item(c.session.Catalog, metadata.TypeObject, f.Target())})
	p.blocks, p.lookup = old != nil || isNew, f
	return nil
}

// acceptsAllOf reports whether the two definitions alone show that every value valid for old is valid for f.
func (f *field) acceptsAllOf(old *field) bool {
	limits := func(f *metadata.Field) []any {
		return []any{f.Type, f.Multiple, f.MinLength, f.MaxLength, f.Format, f.ValueDomain, f.Min, f.Max, f.Precision, f.Scale, f.MaxSize, f.Accept, f.Dimensions, len(f.Options) > 0}
	}
	return reflect.DeepEqual(limits(f.Field), limits(old.Field)) &&
		!slices.ContainsFunc(old.Options, func(o metadata.Option) bool { return f.Option(o.Value) == nil })
}

// fits reports whether a stored value is one that the field itself could have stored.
func (f *field) fits(v codec.Value) bool {
	if v == nil || v.IsSealed() || f.IsMasked() && !isEmpty(v) {
		return v == nil || v.IsSealed() == f.IsMasked()
	}
	normal, err := f.Normalize(v.Decode())
	return err == nil && codec.Equal(f.encode(normal), v)
}

func (c *comparison) compareValues(old, f *field) {
	misfits := func(row query.Row) bool { return !f.fits(row.Data.Get(f.slot)) }
	var removed []string
	if old != nil && len(f.Options) > 0 {
		removed = slices.DeleteFunc(slices.Collect(old.OptionValues()), func(v string) bool { return f.Option(v) != nil })
	}
	switch at := fieldPath(f.Name); {
	case old != nil && (old.Type != f.Type || old.IsList() != f.IsList()):
		c.forbid(at, misfits, "%s has a value that its new type, %s, cannot read; add a field of the new type under another name, write the values to it, then remove this one", called(f), f.Type)
	case len(removed) > 0:
		labels := make([]string, len(removed))
		for i, value := range removed {
			labels[i] = plain.Label(old.Option(value).Label, value)
		}
		c.forbid(at, misfits, "%s has an option that would be removed (%s); %s, or keep it", called(f), problem.Term{Agent: problem.Choices(removed), Person: strings.Join(labels, ", ")},
			problem.Either("name it in the renamedFrom of the option that those records should get", "have the draft merge it into another"))
	default:
		c.forbid(at, misfits, "%s has a value outside its new limits; correct those records first, or widen the limits", called(f))
	}
}

func (c *comparison) compareUnique(fields []*field) {
	asStrict := func(old []*field) bool {
		return slices.EqualFunc(old, fields, func(a, b *field) bool {
			return a.slot == b.slot && (a.Type == metadata.FieldEmail || b.Type != metadata.FieldEmail)
		})
	}
	if c.before != nil && slices.ContainsFunc(c.before.uniques, asStrict) {
		return
	}
	// Nobody could correct a hidden field, so when it returns only exactly equal values count as duplicates.
	wasHidden := slices.ContainsFunc(fields, func(f *field) bool {
		return c.before == nil || c.before.inSlot(f.slot) == nil && f.slot <= c.before.lastSlot
	})
	at := problem.Path("indexes")
	if len(fields) == 1 && fields[0].IsUnique() {
		at = fieldPath(fields[0].Name)
	}
	uniqueValue := func(row query.Row) (key []byte) {
		for _, f := range fields {
			v := row.Data.Get(f.slot)
			if isEmpty(v) {
				return nil
			}
			if !wasHidden {
				v = f.plain(v)
			}
			key, _ = v.AppendKey(key)
		}
		return key
	}
	var p *probe
	seen := map[string]uint8{}
	repeats := func(row query.Row) bool {
		key := uniqueValue(row)
		if key == nil {
			return false
		}
		earlier := seen[string(key)]
		if earlier == 1 {
			p.count++ // the first record with the value is now known to share it
		}
		seen[string(key)] = min(earlier+1, 2)
		return earlier > 0
	}
	p = c.note(at, repeats, "the value of %s is shared with another, and it would be unique; make those records distinct first", called(fields...))
	p.blocks, p.uniqueValue = true, uniqueValue
}

// compareRules counts the records that a new condition would stop from being updated as they are.
func (c *comparison) compareRules() error {
	if c.before == nil || len(c.after.rules) == 0 {
		return nil
	}
	h, err := c.session.open(c.after.name)
	if err != nil {
		return err
	}
	applies := func(rule *compile.Rule) bool {
		return rule.Test != nil && rule.Type != metadata.RuleConditional && rule.Refuses() && rule.AppliesTo(metadata.Update)
	}
	for _, rule := range c.after.rules {
		if !applies(rule) || slices.ContainsFunc(c.before.rules, func(old *compile.Rule) bool { return applies(old) && old.Test.Source() == rule.Test.Source() }) {
			continue
		}
		breaks := func(row query.Row) bool {
			record := h.record(row)
			broken, _ := rule.Test.Test(&expr.Env{Vars: &expr.RecordVars{Record: record, Previous: record}, Now: h.now, Follow: h.follow})
			c.failure = cmp.Or(c.failure, h.failure)
			return broken
		}
		c.note(problem.Path("validations").Key(rule.Name), breaks, "the rule %s is broken already; an update to one must also mend it",
			problem.Term{Agent: rule.Name, Person: plain.Label(rule.Label, rule.Name)})
	}
	return nil
}
