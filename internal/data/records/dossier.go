package records

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/rights"
)

// Dossier is a record with its details at every depth, as an approval shows them to one person.
type Dossier struct {
	// Subject holds the record, or nothing once that is deleted.
	Subject *Part
	// Details has a part for each object that can hold details of the record, nearest first.
	Details []*Part
}

// Part is a dossier's records of one object, in the order of their ids.
type Part struct {
	Object  string
	Records []*Record
	// Shown says which of their fields the person sees.
	Shown *rights.Object
	// Lent is set if the person could not read all of the records by their own rights.
	Lent bool

	handle *handle
}

func (l link) isMasterDetail() bool { return l.field.Type == metadata.FieldMasterDetail }

// Dossier returns a record and its details, even if the actor may not read them. In that case it hides
// their guarded fields. The caller must have checked that the actor is asked to approve the record.
func (s *Session) Dossier(object, id string) (*Dossier, error) {
	h, err := s.open(object)
	if err != nil {
		return nil, err
	}
	subject, err := h.stored(id)
	if err != nil {
		return nil, err
	}
	var subjects []query.Row
	if subject.Data != nil {
		subjects = append(subjects, subject.Clone())
	}
	details := map[string][]query.Row{}
	err = s.dependents(h.object, []string{id}, link.isMasterDetail, func(l link, row query.Row) bool {
		details[l.from.name] = append(details[l.from.name], row.Clone())
		return true
	})
	if err != nil {
		return nil, err
	}
	names, shown := h.detailObjects(), map[string]bool{object: true}
	for _, name := range names {
		shown[name] = true
	}
	d := &Dossier{Details: make([]*Part, len(names))}
	for i, name := range names {
		if d.Details[i], err = s.part(name, details[name], shown); err != nil {
			return nil, err
		}
	}
	d.Subject, err = s.part(object, subjects, shown)
	return d, err
}

// detailObjects names the objects that can hold details of o's records, nearest first.
func (o *object) detailObjects() (names []string) {
	for masters := []*object{o}; len(masters) > 0; masters = masters[1:] {
		for _, l := range masters[0].usage().links {
			if l.isMasterDetail() && !slices.Contains(names, l.from.name) {
				names, masters = append(names, l.from.name), append(masters, l.from)
			}
		}
	}
	return names
}

func (s *Session) part(object string, rows []query.Row, shown map[string]bool) (*Part, error) {
	h, err := s.open(object)
	if err != nil {
		return nil, err
	}
	readable, err := h.readable(rowByRow)
	if err != nil {
		return nil, err
	}
	reads := readable.Matcher()
	readsAll := h.granted.Read && !slices.ContainsFunc(rows, func(row query.Row) bool { return !reads(row) })
	p := &Part{Object: object, Shown: s.Rights().AsApprover(object, shown, readsAll), Lent: !readsAll && len(rows) > 0, handle: h}
	h.view = newView(h.object, p.Shown, func(f *field) rights.Field { return p.Shown.Field(f.Name) })
	slices.SortFunc(rows, func(a, b query.Row) int { return slices.Compare(a.ID(), b.ID()) })
	for _, row := range rows {
		p.Records = append(p.Records, h.lasting(row))
	}
	return p, h.failure
}

// Parts returns the subject, then the details.
func (d *Dossier) Parts() []*Part { return append([]*Part{d.Subject}, d.Details...) }

// UpdatedSince reports whether one of the records was written after a time.
func (d *Dossier) UpdatedSince(t time.Time) bool {
	for _, p := range d.Parts() {
		for _, r := range p.Records {
			text, _ := r.row.Data.Get(codec.UpdatedAt).Decode().(string)
			if updated, _ := time.Parse(time.RFC3339, text); updated.After(t) {
				return true
			}
		}
	}
	return false
}

// ContentDigest returns a text that changes with the stored content of a record and its details, whoever may read them.
func (s *Session) ContentDigest(object, id string) (string, error) {
	h, err := s.system().open(object)
	if err != nil {
		return "", err
	}
	subject, err := h.stored(id)
	if err != nil || subject.Data == nil {
		return "", err
	}
	digests := []string{h.contentDigest(subject)}
	err = h.session.dependents(h.object, []string{id}, link.isMasterDetail, func(l link, row query.Row) bool {
		digests = append(digests, l.from.contentDigest(row))
		return true
	})
	slices.Sort(digests)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, digests))), err
}

func (o *object) contentDigest(row query.Row) string {
	values := codec.Edit(nil, len(o.fields))
	for _, f := range o.systemView.contentFields() {
		if f.Formula == nil {
			values.Set(f.slot, row.Data.Get(f.slot))
		}
	}
	return fmt.Sprintf("%s %x", row.ID(), sha256.Sum256(values.Record()))
}

// Snapshot holds the values that a dossier showed. They are stored by stable key, so renaming a field does
// not change it.
type Snapshot []recordSnapshot

type recordSnapshot struct {
	Object string `json:"object"`
	ID     string `json:"id"`
	Values []byte `json:"values"`
}

// contentFields returns the fields whose changes matter to an approver. It omits secrets, formulas that
// only use the record's other fields, and system fields other than the owner, since updated_at changes
// with every write.
func (v *view) contentFields() []*field {
	return slices.DeleteFunc(slices.Clone(v.shown), func(f *field) bool {
		return f.IsSystem() && f.slot != codec.Owner || f.IsMasked() || f.Formula != nil && !f.FollowsLookups
	})
}

// Snapshot returns the dossier's content. Formulas are evaluated as of the time at, so that the passing of
// time does not count as a change.
func (d *Dossier) Snapshot(at time.Time) (Snapshot, error) {
	var snapshot Snapshot
	for _, p := range d.Parts() {
		stopped := *p.handle.session
		stopped.Now = at.In(stopped.Now.Location())
		h, err := stopped.open(p.Object)
		if err != nil {
			return nil, err
		}
		h.view = p.handle.view
		fields := h.contentFields()
		for _, shown := range p.Records {
			r, values := h.record(shown.row), codec.Edit(nil, len(fields))
			for _, f := range fields {
				values.Set(f.slot, r.value(f))
			}
			snapshot = append(snapshot, recordSnapshot{p.Object, r.ID(), values.Record()})
		}
		if h.failure != nil {
			return nil, h.failure
		}
	}
	slices.SortFunc(snapshot, compareSnapshots)
	return snapshot, nil
}

func compareSnapshots(a, b recordSnapshot) int {
	return cmp.Or(cmp.Compare(a.Object, b.Object), cmp.Compare(a.ID, b.ID))
}

// Difference is a record that differs between two snapshots.
type Difference struct {
	Part *Part
	// Before is nil for a record that was added, and After for one that is gone.
	Before, After *Record
	// Fields are those whose values differ.
	Fields []*metadata.Field
}

// Compare lists what differs between two snapshots of the dossier, in the fields that it shows now.
func (d *Dossier) Compare(earlier, later Snapshot) (differences []Difference) {
	all := slices.SortedFunc(slices.Values(slices.Concat(earlier, later)), compareSnapshots)
	all = slices.CompactFunc(all, func(a, b recordSnapshot) bool { return compareSnapshots(a, b) == 0 })
	compared := map[string]bool{}
	for _, p := range d.Parts() {
		if compared[p.Object] { // a record's details can be of its own object
			continue
		}
		compared[p.Object] = true
		fields := p.handle.contentFields()
		for _, key := range all {
			if key.Object != p.Object {
				continue
			}
			before, after := p.recordIn(earlier, key), p.recordIn(later, key)
			difference := Difference{Part: p, Before: before, After: after}
			for _, f := range fields {
				if !codec.Equal(storedValue(before, f), storedValue(after, f)) {
					difference.Fields = append(difference.Fields, f.Field)
				}
			}
			if before == nil || after == nil || difference.Fields != nil {
				differences = append(differences, difference)
			}
		}
	}
	return differences
}

func storedValue(r *Record, f *field) codec.Value {
	if r == nil {
		return nil
	}
	return r.row.Data.Get(f.slot)
}

// recordIn returns a record as a snapshot has it, or nil.
func (p *Part) recordIn(snapshot Snapshot, key recordSnapshot) *Record {
	at, found := slices.BinarySearchFunc(snapshot, key, compareSnapshots)
	if !found {
		return nil
	}
	r := p.handle.record(query.NewRow(key.ID, snapshot[at].Values))
	r.formulas.values = map[*field]codec.Value{}
	for _, f := range r.related {
		r.formulas.values[f] = storedValue(r, f)
	}
	return r
}
