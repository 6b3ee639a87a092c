package records

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/jobs"
	"github.com/draftgate/draftgate/store"
)

// build makes what a Switch needs. Until it commits, it writes only where the live catalog does not look: in
// new indexes, and in slots that no live field has.
type build struct {
	*Switch
	service *Service
	// next is Switch.Next, but a summary whose meaning changes has a new slot, so that its old values can be
	// shown until the switch. moved names the objects of those summaries.
	next  *catalog.Catalog
	moved []string
	// changed names the objects that differ between Live and next.
	changed []string
	parts   []*part
	surveys *surveys

	// tx is set if the whole build fits in one transaction.
	tx          store.Writer
	pace        jobs.Pace
	state       buildState
	lastShown   time.Time
	done, total int
	seeded      map[string]int
}

// part is a build's work on the records of one object. before is nil if the object is not live.
type part struct {
	before, after *object
	indexes       []*query.Index
	// own are the summaries to build in these records, and over those to build from them.
	own, over       []*summary
	filled, checked bool
	// pointers are the changed lookups to these records, which a deletion could leave dangling.
	pointers []link

	// derivationBegun is set once a change to a summary's figures may come too late for the pass over the records.
	derivationBegun bool
	// holders has, for each check of uniqueness, the record that was last seen with a value, by the value's hash.
	holders map[int]map[uint64]string
}

// derives reports whether the build stores values in the part's records, or counts them in summaries.
func (p *part) derives() bool { return p.filled || len(p.own)+len(p.over) > 0 }

// passes is how often the build reads each of the part's records.
func (p *part) passes() int {
	passes := len(p.indexes)
	if p.derives() {
		passes++
	}
	if p.checked {
		passes++
	}
	return passes
}

func (s *Service) planBuild(sw *Switch) (*build, error) {
	b := &build{Switch: sw, service: s, next: sw.Next, changed: slices.Clone(sw.Objects), surveys: newSurveys(sw.Next), state: buildState{ID: codec.NewID()}}
	stale := b.staleSummaries()
	// Moving a summary changes the meaning of those over it.
	for b.moveShown(stale) {
		stale = b.staleSummaries()
	}
	for _, summary := range stale {
		parent, child := b.partOf(summary.parent.name), b.partOf(summary.child.name)
		parent.own, child.over = append(parent.own, summary), append(child.over, summary)
	}
	w := b.worker(jobs.NewBatch(store.NewOverlay(store.Empty)))
	for _, name := range b.changed {
		if objectIn(b.next, name) == nil {
			continue
		}
		p := b.partOf(name)
		t, err := w.toolsFor(p)
		if err != nil {
			return nil, err
		}
		p.indexes, p.filled, p.checked = p.after.table.IndexesNotIn(p.before.tableOrNil()), len(t.fills) > 0, len(t.checks) > 0
		for _, check := range t.checks {
			if check.lookup != nil && check.lookup.Target() != metadata.SysUserName {
				target := b.partOf(check.lookup.Target())
				target.pointers = append(target.pointers, link{p.after, check.lookup})
			}
		}
	}
	b.parts = slices.DeleteFunc(b.parts, func(p *part) bool { return p.passes() == 0 && len(p.pointers) == 0 })
	// Children come before their parents where that is possible, so that each parent is written once.
	slices.SortStableFunc(b.parts, func(p, q *part) int {
		return cmp.Or(cmp.Compare(min(len(p.own), 1), min(len(q.own), 1)), cmp.Compare(len(q.over), len(p.over)))
	})
	return b, nil
}

func (b *build) partOf(name string) *part {
	for _, p := range b.parts {
		if p.after.name == name {
			return p
		}
	}
	p := &part{before: objectIn(b.Live, name), after: objectIn(b.next, name), holders: map[int]map[uint64]string{}}
	b.parts = append(b.parts, p)
	return p
}

// staleSummaries returns the summaries of next whose figures are not stored.
func (b *build) staleSummaries() (stale []*summary) {
	names, zoneChanges := b.changed, b.Live.Zone().String() != b.next.Zone().String()
	if zoneChanges {
		names = slices.Collect(b.next.Names(metadata.TypeObject))
	}
	for _, name := range names {
		o := objectIn(b.next, name)
		if o == nil {
			continue
		}
		// Both the object's own summaries and the summaries of its records in other objects may have changed.
		summaries := slices.Clone(o.usage().summaries)
		for _, f := range o.fields {
			summaries = append(summaries, summaryOf(b.next, o, f))
		}
		for _, s := range summaries {
			if s != nil && (!s.isBuiltIn(b.Live) || zoneChanges && s.mayDependOnZone()) && !slices.Contains(stale, s) {
				stale = append(stale, s)
			}
		}
	}
	return stale
}

// moveShown gives new slots to those summaries whose slots the live catalog shows, and reports whether there were any.
func (b *build) moveShown(summaries []*summary) bool {
	shown := map[string][]string{}
	for _, s := range summaries {
		if objectIn(b.Live, s.parent.name).inSlot(s.field.slot) != nil {
			shown[s.parent.name] = append(shown[s.parent.name], s.field.Name)
		}
	}
	parents := slices.Sorted(maps.Keys(shown))
	b.next = withLayouts(b.next, parents, func(name string, layout *catalog.Layout) {
		for _, field := range shown[name] {
			layout.Move(field)
		}
	})
	for _, name := range parents {
		if b.moved = append(b.moved, name); !slices.Contains(b.changed, name) {
			b.changed = append(b.changed, name)
		}
	}
	return len(parents) > 0
}

// smallBuild bounds the work of a build that takes one transaction. Reading a record or a kilobyte counts 1,
// and writing a key 4.
const smallBuild = 12_000

func (b *build) isSmall(tx store.Reader) (bool, error) {
	work := 0
	for _, p := range b.parts {
		if p.passes() == 0 {
			continue
		}
		writes := len(p.indexes) + 2*len(p.over)
		if p.filled || len(p.own) > 0 {
			writes++
		}
		err := tx.Scan(store.Prefix(p.after.table.Prefix()), func(_, record []byte) bool {
			work += 1 + len(record)>>10 + 4*writes
			return work <= smallBuild
		})
		if err != nil || work > smallBuild {
			return false, err
		}
	}
	return true, nil
}

// prefixes are the ranges of keys that the part fills.
func (p *part) prefixes() (prefixes [][]byte) {
	for _, index := range p.indexes {
		prefixes = append(prefixes, index.Prefix())
	}
	for _, s := range p.own {
		prefixes = append(prefixes, s.parent.figuresPrefix(s.field), s.shareKey(""))
	}
	return prefixes
}
