package records

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// maxSummaryDepth bounds summaries of summaries.
const maxSummaryDepth = 100

var errSummariesTooDeep = problem.Refuse(problem.TooLarge, "", "summaries of summaries go deeper than the limit of %d here; flatten the records", maxSummaryDepth)

// summary is a parent's field that aggregates its children. Each parent keeps running figures: a count and
// a sum, or for min and max its children's values in order. A child's write therefore costs the same
// however many children there are.
type summary struct {
	parent, child *object
	field         *field
	link          *field
	of            *field // nil for count
	function      query.Function
	// reads are the child's fields that the summary depends on. signature changes whenever the summary's meaning does.
	reads     []*field
	signature string
	// volatile is set if a child's share can change without a write, as with a
	// filter on {today}. See lastSweep.
	volatile bool
}

func newSummary(parent *object, f *field, child *object) *summary {
	def := f.Summary
	s := &summary{
		parent: parent, child: child, field: f, link: child.byName[def.Link], of: child.byName[def.Field],
		function: functions[def.Function], volatile: !def.Filter.IsConstant(),
	}
	if s.of == nil {
		s.function = query.CountRows
	}
	var signature strings.Builder
	fmt.Fprint(&signature, child.id, def.Function, string(f.SummaryOperations.Filter), *cmp.Or(f.Scale, new(-1)))
	for _, name := range append([]string{def.Link, def.Field}, slices.Collect(def.Filter.Fields())...) {
		if read := child.byName[name]; read != nil {
			s.reads = append(s.reads, child.sources(read)...)
		}
	}
	for _, read := range s.reads {
		fmt.Fprintf(&signature, ";%d %q %d", read.slot, read.Expression.Source, *cmp.Or(read.Scale, new(-1)))
		s.volatile = s.volatile || read.Formula != nil && !read.Formula.ReadsRecordAlone()
	}
	signature.WriteString(def.Filter.String()) // a range on a select changes with the order of its options
	s.signature = signature.String()
	return s
}

// summaryOf returns nil unless f, a field of parent in c, is a summary.
func summaryOf(c *catalog.Catalog, parent *object, f *field) *summary {
	if f == nil || f.Summary == nil {
		return nil
	}
	if child := objectIn(c, f.Summary.Object); child != nil {
		for _, s := range child.usage().summaries {
			if s.parent == parent && s.field == f {
				return s
			}
		}
	}
	return nil
}

// isBuiltIn reports whether c has the same summary, so that publishing c has already built it.
func (s *summary) isBuiltIn(c *catalog.Catalog) bool {
	parent := objectIn(c, s.parent.name)
	if parent == s.parent {
		return true
	}
	built := summaryOf(c, parent, parent.inSlot(s.field.slot))
	return built != nil && parent.id == s.parent.id && built.signature == s.signature
}

func (s *summary) key(parentID string) []byte {
	return s.parent.key(summarySpace, s.field.slotPart(), parentID)
}

// share is what one child adds to the summaries of its parents.
type share struct{ parents, value codec.Value }

// shares returns a function that gives a child's share. h is the child's object.
func (s *summary) shares(h *handle) (func(query.Row) share, error) {
	counted, err := h.lowerPublished(s.field.Summary.Filter)
	match, of := counted.Matcher(), query.Column{Compute: func(query.Row) codec.Value { return codec.Int(0) }}
	if s.of != nil {
		of = h.column(s.of)
	}
	return func(row query.Row) share {
		if row.Data == nil || !match(row) {
			return share{}
		}
		v := of.Read(row)
		if v == nil || !s.isExtreme() && v.Kind() != codec.KindNumber {
			return share{}
		}
		return share{row.Data.Get(s.link.slot), v}
	}, err
}

func (s *summary) isExtreme() bool { return s.function == query.Min || s.function == query.Max }

// rankOf returns a value whose key sorts as v does. A formula may give text.
func (s *summary) rankOf(v codec.Value) codec.Value {
	if v.Kind() == codec.KindText && s.of.hasWords() {
		return codec.Text(collation.AppendKey(nil, v.Str()))
	}
	return v
}

func idsIn(link codec.Value) (ids []string) {
	for id := range link.Elements() {
		ids = append(ids, string(id.Bytes()))
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// A tally is stored as a record with these slots.
const tallyCount, tallySum = codec.FirstField, codec.FirstField + 1

func readTally(tx store.Reader, key []byte) (count int, sum decimal.Decimal, err error) {
	tally, err := tx.Get(key)
	if tally == nil {
		return 0, decimal.Zero, err
	}
	return int(codec.Record(tally).Get(tallyCount).Decimal().IntPart()), codec.Record(tally).Get(tallySum).Decimal(), err
}

// apply adds a child's share with sign 1, and takes it away with -1.
func (s *summary) apply(tx store.Writer, childID string, sh share, sign int) error {
	if s.volatile && sh.parents != nil {
		s.keepShare(tx, childID, sh, sign)
	}
	for _, parentID := range idsIn(sh.parents) {
		key := s.key(parentID)
		if s.isExtreme() {
			key, _ = s.rankOf(sh.value).AppendKey(key)
			if key = append(key, childID...); sign > 0 {
				tx.Put(key, slices.Clone(sh.value))
			} else {
				tx.Delete(key)
			}
			continue
		}
		count, sum, err := readTally(tx, key)
		if err != nil {
			return err
		}
		if count+sign == 0 {
			tx.Delete(key)
			continue
		}
		tally := codec.Edit(nil, 2)
		tally.Set(tallyCount, codec.Int(count+sign))
		tally.Set(tallySum, codec.Number(sum.Add(sh.value.Decimal().Mul(decimal.NewFromInt(int64(sign))))))
		tx.Put(key, tally.Record())
	}
	return nil
}

// isKept reports whether the session can rely on the running figures.
func (s *summary) isKept(session *Session) bool { return s.isBuiltIn(session.Live) }

// value returns one parent's summary. session has the system's rights.
func (s *summary) value(session *Session, parentID string) (v codec.Value, err error) {
	if s.isKept(session) {
		v, err = s.fromFigures(session.Tx, parentID)
	} else {
		v, err = s.compute(session, parentID)
	}
	return s.rounded(v), err
}

// fromFigures returns one parent's summary from the running figures, not yet rounded.
func (s *summary) fromFigures(tx store.Reader, parentID string) (v codec.Value, err error) {
	if s.isExtreme() {
		values := store.Prefix(s.key(parentID))
		values.Reverse, values.Expect = s.function == query.Max, 1
		err = tx.Scan(values, func(_, first []byte) bool { v = first; return false })
		return v, err
	}
	count, sum, err := readTally(tx, s.key(parentID))
	switch s.function {
	case query.Sum:
		return codec.Number(sum), err
	case query.Avg:
		return query.Average(sum, count), err
	}
	return codec.Int(count), err
}

func (s *summary) rounded(v codec.Value) codec.Value {
	if s.field.Scale == nil || v.Kind() != codec.KindNumber {
		return v
	}
	return codec.Number(v.Decimal().Round(int32(*s.field.Scale)))
}

func (s *summary) compute(session *Session, parentID string) (codec.Value, error) {
	h, err := session.open(s.child.name)
	if err != nil {
		return nil, err
	}
	counted, err := h.lowerPublished(s.field.Summary.Filter)
	if err != nil {
		return nil, err
	}
	measure := query.Measure{Function: s.function}
	if s.of != nil {
		measure.Column = h.column(s.of)
	}
	rows, err := h.table.Aggregate(session.Tx, query.And(s.link.holds(s.link.stored(), codec.Text(parentID)), counted), nil, []query.Measure{measure})
	if err != nil {
		return nil, err
	}
	return rows[0][0], nil
}

// firstSummary returns a new record's summary. Only one that is being loaded can have children already.
func (p *pending) firstSummary(f *field) (codec.Value, error) {
	if s := summaryOf(p.session.Catalog, p.object, f); s != nil && p.loading {
		return s.value(p.full.session, p.id)
	}
	if f.Summary.Function == "count" || f.Summary.Function == "sum" {
		return codec.Int(0), nil
	}
	return nil, nil
}

// staleSummaries are the summaries that writes have outdated, by their records.
type staleSummaries map[recordRef][]*summary

func (stale staleSummaries) add(parent recordRef, s *summary) {
	if !slices.Contains(stale[parent], s) {
		stale[parent] = append(stale[parent], s)
	}
}

// outdate updates the running figures after a write to a child, and adds the affected parents to stale. h
// must have the system's rights.
func (h *handle) outdate(id string, before, after codec.Record, stale staleSummaries) error {
	for _, s := range h.usage().summaries {
		shareOf, err := s.shares(h)
		if err != nil {
			return err
		}
		old, next := shareOf(query.NewRow(id, before)), shareOf(query.NewRow(id, after))
		if s.volatile {
			stored, err := h.session.Tx.Get(s.shareKey(id))
			if err != nil {
				return err
			}
			old = decodeShare(stored)
		}
		if !s.isKept(h.session) {
			old.parents, next.parents = before.Get(s.link.slot), after.Get(s.link.slot)
		} else if old.equals(next) {
			continue
		} else if err := cmp.Or(s.apply(h.session.Tx, id, old, -1), s.apply(h.session.Tx, id, next, 1)); err != nil {
			return err
		}
		for _, parentID := range append(idsIn(old.parents), idsIn(next.parents)...) {
			stale.add(recordRef{s.parent, parentID}, s)
		}
	}
	return nil
}

// refreshAll refreshes the stale summaries, then those over them, and so on. Going level
// by level writes a record once for each level, however many paths lead to it.
func (s *Session) refreshAll(stale staleSummaries) (changes []*Change, err error) {
	inOrder := func(a, b recordRef) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.id, b.id)) }
	for depth := 0; len(stale) > 0; depth++ {
		if depth > maxSummaryDepth {
			return nil, errSummariesTooDeep
		}
		parents := make([]recordRef, 0, len(stale))
		for parent := range stale {
			parents = append(parents, parent)
		}
		slices.SortFunc(parents, inOrder)
		for _, parent := range parents {
			summaries := stale[parent]
			delete(stale, parent)
			refreshed, err := s.refresh(parent, summaries, stale)
			if err != nil {
				return nil, err
			}
			changes = append(changes, refreshed...)
		}
	}
	return changes, nil
}

// refresh writes the current values of some of a parent's summaries.
func (s *Session) refresh(parent recordRef, summaries []*summary, stale staleSummaries) ([]*Change, error) {
	h, err := s.open(parent.name)
	if err != nil {
		return nil, err
	}
	values := make([]codec.Value, len(summaries))
	for i, summary := range summaries {
		if values[i], err = summary.value(s, parent.id); err != nil {
			return nil, err
		}
	}
	// A write to a detail has already checked its master's lock, but a write to a child linked by a lookup has not.
	throughLookup, write := false, &Write{ID: parent.id, Reason: Summarized}
	changes, err := h.amend(write, stale, func(record *codec.Builder) {
		for i, summary := range summaries {
			slot := summary.field.slot
			throughLookup = throughLookup || summary.link.Type != metadata.FieldMasterDetail && !codec.Equal(record.Get(slot), values[i])
			record.Set(slot, values[i])
		}
	})
	if err == nil && throughLookup && !s.settingUp {
		var found lock
		found, err = s.locks().on(parent, write.Before) // the write that makes lockedWhen hold is allowed
		err = cmp.Or(err, found.refusal(true))
	}
	return changes, err
}

// figuresPrefix begins the keys of all the running figures of a summary field.
func (o *object) figuresPrefix(f *field) []byte { return o.key(summarySpace, f.slotPart()) }
