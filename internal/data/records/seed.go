package records

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// seeding inserts the seeds of one publish. A record is inserted after those that it points to. It is
// skipped if its key has been seeded before, or a stored record has that key.
type seeding struct {
	session *Session
	// published names the seeds to insert. Other seeds are used only to find the targets of links.
	published []string
	seeds     map[string]*seed
	inserted  map[string]int
	problems  problem.List
	// alone is set in a trial without the stored records, where a link to a missing record is not an error.
	alone bool
}

var errLinksOutside = errors.New("the record links to one outside the trial")

type seed struct {
	*handle
	records   []*compile.SeedRecord
	keyFields []*field
	published bool
	// ids has each record's id, once it is known.
	ids []string
	// written finds a record by a field's name and literal value.
	written map[[2]string]int
	// taken has the ids of the records that were stored before, by key. It is nil until needed.
	taken map[string]string
	// found remembers the stored records that links have named.
	found map[[2]string]string
}

func (s *Session) insertSeeds(names []string, alone bool) (map[string]int, error) {
	g := &seeding{session: s, published: names, seeds: map[string]*seed{}, inserted: map[string]int{}, alone: alone}
	for _, name := range names {
		sd, err := g.seed(name)
		if err != nil {
			return nil, err
		}
		for i := 0; i < len(sd.records) && len(g.problems) < maxListedProblems; i++ {
			if _, err := g.ensure(sd, i); err != nil {
				return nil, err
			}
		}
	}
	return g.inserted, g.problems.Err()
}

// seed returns an object's seed, which has no records if the object has none.
func (g *seeding) seed(object string) (*seed, error) {
	if known := g.seeds[object]; known != nil {
		return known, nil
	}
	h, err := g.session.open(object)
	if err != nil {
		return nil, err
	}
	sd := &seed{handle: h, published: slices.Contains(g.published, object), written: map[[2]string]int{}, found: map[[2]string]string{}}
	g.seeds[object] = sd
	def, compiled := catalog.Lookup[metadata.Seed, compile.CompiledSeed](g.session.Catalog, metadata.TypeSeed, object)
	if compiled == nil {
		return sd, nil
	}
	sd.records, sd.ids = compiled.Records, make([]string, len(compiled.Records))
	for _, name := range def.KeyFields() {
		sd.keyFields = append(sd.keyFields, h.byName[name])
	}
	for i, record := range slices.Backward(sd.records) {
		for _, v := range record.Values {
			sd.written[[2]string{v.Field.Name, value.Text(v.Literal)}] = i
		}
	}
	return sd, nil
}

// ensure returns the id of a seed's record, inserting it if that is due. The id
// is empty if the record is not stored.
func (g *seeding) ensure(sd *seed, i int) (string, error) {
	if sd.ids[i] != "" {
		return sd.ids[i], nil
	}
	digest := sha256.Sum256([]byte(sd.records[i].Key))
	marker := sd.key(seededSpace, string(digest[:16]))
	seeded, err := g.session.Tx.Get(marker)
	if err != nil || seeded != nil || !sd.published {
		row, getErr := sd.stored(string(seeded))
		if row.Data != nil {
			sd.ids[i] = string(seeded)
		}
		return sd.ids[i], cmp.Or(err, getErr)
	}
	if err = g.insert(sd, i); errors.Is(err, errLinksOutside) {
		sd.ids[i] = ""
		g.session.Tx.Put(marker, []byte(codec.NewID())) // so that it is tried once
		return "", nil
	}
	if refusal, ok := errors.AsType[*problem.Refusal](err); ok && !isFailure(err) {
		g.problems = append(g.problems, refusal.Problems.Under(problem.Path("records").Index(i)).In(string(metadata.TypeSeed), sd.name)...)
		err = nil
	}
	g.session.Tx.Put(marker, []byte(sd.ids[i]))
	return sd.ids[i], err
}

func (g *seeding) insert(sd *seed, i int) error {
	record, values := sd.records[i], map[string]any{}
	sd.ids[i] = g.session.surveys.seedID(sd.name, i) // now, so that records may point to each other
	env := &expr.Env{Vars: &expr.RecordVars{User: sd.user}, Now: sd.now}
	for _, v := range record.Values {
		var err error
		if values[v.Field.Name], err = v.Eval(env); err != nil {
			return problem.Refuse(problem.Invalid, problem.Path(v.Field.Name), "%v", err)
		}
	}
	if id := values[metadata.ID]; id != nil {
		var err error
		if sd.ids[i], err = chosenID(id); err != nil {
			return err
		}
	}
	for _, link := range record.Links {
		var err error
		if values[link.Field.Name], err = g.resolve(link); err != nil {
			return err
		}
	}
	p, err := sd.beginLoading(sd.ids[i], values)
	if err != nil {
		return err
	}
	if err := cmp.Or(p.problems.Err(), sd.findTaken()); err != nil {
		return err
	}
	if id := sd.taken[sd.keyOf(p.row())]; id != "" {
		sd.ids[i] = id
		return nil
	}
	if holder, err := sd.stored(p.id); holder.Data != nil || err != nil {
		return cmp.Or(err, problem.Refuse(problem.Exists, metadata.ID, "another record has this id; use another, or leave it out"))
	}
	if err := cmp.Or(p.number(), p.validate()); err != nil {
		return err
	}
	g.inserted[sd.name]++
	_, err = sd.store(&Write{ID: p.id, After: p.data(), Reason: Loaded})
	return err
}

func (sd *seed) keyOf(row query.Row) string {
	var key []byte
	for _, f := range sd.keyFields {
		column := f.stored()
		key, _ = f.plain(column.Read(row)).AppendKey(key)
	}
	return string(key)
}

// findTaken reads the stored records that could have one of the seed's keys.
func (sd *seed) findTaken() error {
	if sd.taken != nil {
		return nil
	}
	sd.taken = map[string]string{}
	var candidates query.Cond
	if at := slices.IndexFunc(sd.keyFields, func(f *field) bool { return f.Target() == "" }); at >= 0 {
		var literals []codec.Value
		for _, record := range sd.records {
			for _, v := range record.Values {
				if v.Field.Name == sd.keyFields[at].Name {
					literals = append(literals, sd.keyFields[at].encode(v.Constant(sd.now.Location())))
				}
			}
		}
		candidates = sd.keyFields[at].alike(literals...)
	}
	return sd.scan(candidates, func(row query.Row) bool {
		sd.taken[sd.keyOf(row)] = string(row.ID())
		return true
	})
}

// resolve turns a link's natural keys into its field's value.
func (g *seeding) resolve(link *compile.SeedLink) (any, error) {
	target, err := g.seed(link.Field.Target())
	if err != nil {
		return nil, err
	}
	ids := make([]any, len(link.Keys))
	for i, key := range link.Keys {
		var id string
		for j := 0; j < len(link.By) && id == ""; j++ {
			if id, err = g.find(target, target.byName[link.By[j]], key); err != nil {
				return nil, err
			}
		}
		if id == "" && g.alone {
			return nil, errLinksOutside
		}
		if id == "" {
			return nil, problem.Refuse(problem.Invalid, problem.Path(link.Field.Name), "%s has no record whose %s is %s; create it first, or leave the link out", target.name, link.By[0], problem.Quote(value.Text(key)))
		}
		ids[i] = id
	}
	if link.Field.IsList() {
		return ids, nil
	}
	return ids[0], nil
}

// find returns the id of the record whose field has a value: the seed's own, else a stored one.
func (g *seeding) find(target *seed, by *field, key any) (id string, err error) {
	name := [2]string{by.Name, value.Text(key)}
	if i, ok := target.written[name]; ok {
		if id, err = g.ensure(target, i); id != "" || err != nil {
			return id, err
		}
	}
	id, known := target.found[name]
	if !known {
		err = target.scan(query.In(target.column(by), by.encode(key)), func(row query.Row) bool {
			id = string(row.ID())
			return false
		})
		target.found[name] = id
	}
	return id, err
}
