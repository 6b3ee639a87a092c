package exporter

import (
	"maps"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/importer"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/sheet"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// table turns the records of one object into rows.
type table struct {
	object  string
	where   *filter.Filter
	columns []column
	// forAPI is set for a call of the data API, which gets no titles of an object that it does not list.
	forAPI bool
	// namers holds one for each object that a column points to, once it is needed.
	namers map[string]*importer.Namer
}

type column struct {
	path, header string
	field        *metadata.Field
}

func newTable(session *records.Session, object string, paths []string) (*table, error) {
	def := session.Catalog.Objects().Object(object)
	headerOf := importer.Headers(session, object)
	if len(paths) == 0 {
		paths = allFields(session, def)
	}
	t := &table{object: object, namers: map[string]*importer.Namer{}}
	for i, path := range paths {
		f, _, err := session.Reach(object, path, nil)
		switch {
		case err != nil:
			return nil, err
		case f == nil:
			return nil, problem.Refuse(problem.Invalid, problem.Path("fields").Index(i), "%s", session.NoField(object, path))
		case slices.ContainsFunc(t.columns, func(c column) bool { return c.path == path }):
			continue
		}
		var labels []string
		for from, names := def, strings.Split(path, "."); len(names) > 1; names = names[1:] {
			lookup := from.Field(names[0])
			labels, from = append(labels, importer.Label(lookup)), session.Catalog.Objects().Object(lookup.Target())
		}
		header := strings.Join(append(labels, importer.Label(f)), importer.PathMark)
		if labels == nil {
			header = headerOf(f)
		} else if slices.ContainsFunc(t.columns, func(c column) bool { return strings.EqualFold(c.header, header) }) {
			header += " (" + path + ")"
		}
		t.columns = append(t.columns, column{path, header, f})
	}
	return t, nil
}

// allFields names what the session may read of an object, but for secrets, which would only show their mask.
func allFields(session *records.Session, def *metadata.Object) (names []string) {
	may := session.Rights().Object(def.Name)
	for f := range def.AllFields() {
		isUnused := f.Name == metadata.OrganizationID || f.Name == metadata.OwningBusinessUnitID
		if may.Field(f.Name).Read && !f.IsMasked() && (!f.IsSystem() || !isUnused) {
			names = append(names, f.Name)
		}
	}
	return names
}

var errAppChanged = problem.Refuse(problem.Conflict, "", "the app's fields or your rights changed during the export; export again")

// read returns the cells of some records, row after row. It leaves out those that are gone or have stopped matching.
func (t *table) read(session *records.Session, ids []string) ([]sheet.Cell, error) {
	found, err := session.GetMany(t.object, ids)
	if err != nil {
		return nil, err
	}
	matches, err := session.Matcher(t.object, t.where)
	if err != nil {
		return nil, err
	}
	kept := found[:0]
	for _, record := range found {
		if record == nil {
			continue
		}
		if still, err := matches(record); err != nil {
			return nil, err
		} else if still {
			kept = append(kept, record)
		}
	}
	cells := make([]sheet.Cell, len(kept)*len(t.columns))
	conventions := notation.Conventions{Zone: session.Viewer}
	values := make([]any, len(kept))
	for i, c := range t.columns {
		f, holders, err := session.Reach(t.object, c.path, kept)
		if err != nil {
			return nil, err
		}
		if f == nil || importer.Label(f) != importer.Label(c.field) {
			return nil, errAppChanged
		}
		for row, holder := range holders {
			if values[row] = nil; holder != nil {
				values[row], _ = holder.Field(f.Name)
			}
		}
		if err := t.name(session, f, values); err != nil {
			return nil, err
		}
		for row, v := range values {
			cells[row*len(t.columns)+i] = cellOf(f, v, conventions)
		}
	}
	return cells, nil
}

// name puts names in place of the ids among a lookup's values. A record that the reader may not see keeps its id.
func (t *table) name(session *records.Session, f *metadata.Field, values []any) error {
	if f.Target() == "" || !session.Rights().Object(f.Target()).Read || t.forAPI && session.RequireAPI(f.Target(), "list") != nil {
		return nil
	}
	names := map[string]string{}
	for _, v := range values {
		mapIDs(v, func(id string) string { names[id] = id; return id })
	}
	if len(names) == 0 {
		return nil
	}
	namer, err := t.namer(session, f.Target())
	if err != nil {
		return err
	}
	found, err := session.GetMany(f.Target(), slices.Collect(maps.Keys(names)))
	for _, record := range found {
		if record != nil {
			names[record.ID()] = namer.Name(session, record, f.DisplayField)
		}
	}
	for i, v := range values {
		values[i] = mapIDs(v, func(id string) string { return names[id] })
	}
	return err
}

func mapIDs(v any, replace func(id string) string) any {
	switch v := v.(type) {
	case string:
		return replace(v)
	case []any:
		replaced := make([]any, len(v))
		for i, element := range v {
			replaced[i] = mapIDs(element, replace)
		}
		return replaced
	}
	return v
}

func (t *table) namer(session *records.Session, object string) (*importer.Namer, error) {
	if known := t.namers[object]; known != nil {
		return known, nil
	}
	var displayFields []string
	for _, c := range t.columns {
		if c.field.Target() == object {
			displayFields = append(displayFields, c.field.DisplayField)
		}
	}
	namer, err := importer.NewNamer(session, object, displayFields)
	if err == nil {
		t.namers[object] = namer
	}
	return namer, err
}
