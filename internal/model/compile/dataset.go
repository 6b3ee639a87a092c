package compile

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

var (
	summedField = single("a number or boolean field", basedOn(metadata.KindNumber, metadata.KindBool))

	dimensionUses = map[string]use{
		"":        plainField,
		"string":  plainField,
		"number":  numberField,
		"date":    dateField,
		"boolean": single("a boolean field", basedOn(metadata.KindBool)),
		"lookup":  plainField,
	}
	measureUses = map[string]use{
		"count": anyField, "count_distinct": plainField, "sum": summedField, "avg": summedField, "min": orderedField, "max": orderedField,
	}
)

// datasetCheck is the check of one dataset.
type datasetCheck struct {
	datasetRefs
	dataset *metadata.Dataset
	object  *metadata.Object
	// joinsInDoubt is true if include has a mistake. Paths through lookups are then not checked.
	joinsInDoubt bool
}

// Dataset checks a dataset.
func Dataset(c *Context, dataset *metadata.Dataset) *CompiledDataset {
	d := datasetCheck{datasetRefs: datasetRefs{c}, dataset: dataset, object: c.NeedObject("object", dataset.Object)}
	compiled := &CompiledDataset{Where: c.joinedWhere("filter", dataset.Filter, d.object)}
	d.joinsInDoubt = c.tooMany("include", len(dataset.Include)) || dataset.Unread("include")
	for i, path := range dataset.Include {
		if c.join(problem.Path("include").Index(i), d.object, path) == nil {
			d.joinsInDoubt = true
		}
	}
	names := nameSet{}
	for i, dimension := range dataset.Dimensions {
		at, u := problem.Path("dimensions").Index(i), dimensionUses[dimension.Type]
		c.declare(at.Key("name"), names, dimension.Name, &metadata.MachineName)
		if dimension.DateGranularity != "" {
			u = dateField
		}
		d.joinedField(at.Key("field"), dimension.Field, u)
	}
	for i := range dataset.Measures {
		at, measure := problem.Path("measures").Index(i), &dataset.Measures[i]
		c.declare(at.Key("name"), names, measure.Name, &metadata.MachineName)
		d.computation(at, measure)
		putIfSet(&compiled.MeasureWhere, measure.Name, c.joinedWhere(at.Key("filter"), measure.Filter, d.object))
	}
	d.derivedCycles()
	return compiled
}

// joinedField is like fieldAtPath, and also requires the path's lookups to be in the dataset's include.
func (d *datasetCheck) joinedField(at problem.Path, path string, u use) {
	lookups, name, isPath := cutLast(path, ".")
	if !isPath {
		d.field(at, d.object, path, u)
		return
	}
	if d.joinsInDoubt {
		return
	}
	target := d.join(at, d.object, lookups)
	if target != nil && !slices.ContainsFunc(d.dataset.Include, func(included string) bool { return within(problem.Path(included), problem.Path(lookups)) }) {
		d.Missingf(at, "the dataset does not join %s; add it to include", problem.Quote(lookups))
	}
	d.field(at, target, name, u)
}

// computation checks what a measure computes.
func (d *datasetCheck) computation(at problem.Path, measure *metadata.Measure) {
	switch {
	case measure.Derived != nil:
		d.variantKeys(at, "a derived measure", nil, key{"aggregate", measure.Aggregate != ""}, key{"field", measure.Field != ""}, key{"filter", measure.Filter != nil})
		d.derived(at.Key("derived.of"), measure.Derived)
	case measure.Aggregate == "":
		d.Missingf(at.Key("aggregate"), "the measure computes nothing; give aggregate (count, sum, avg, min, max or count_distinct) or derived")
	case measure.Field != "" && (measure.Field != "*" || measure.Aggregate != "count"):
		d.joinedField(at.Key("field"), measure.Field, measureUses[measure.Aggregate])
	case measure.Aggregate != "count":
		d.Missingf(at.Key("field"), "%s needs a field; name %s", measure.Aggregate, measureUses[measure.Aggregate].needs)
	}
}

func (d *datasetCheck) derived(at problem.Path, derived *metadata.Derived) {
	d.measureList(at, d.dataset, derived.Of)
	for i, name := range derived.Of {
		if of := d.dataset.Measure(name); of != nil && (of.Aggregate == "min" || of.Aggregate == "max") {
			if field := d.datasetField(d.dataset, of.Field); field != nil && orderedField.accepts(field) && !numberField.accepts(field) {
				d.Errorf(at.Index(i), "%s is a date or time, and only numbers can be combined; name a measure that is a number", name)
			}
		}
	}
	if derived.Op == "ratio" && len(derived.Of) != 2 {
		d.Missingf(at, "a ratio is of two measures; give the numerator, then the denominator")
	} else if derived.Op == "difference" && len(derived.Of) == 1 {
		d.Missingf(at, "a difference is of two or more measures; give the whole, then what to take from it")
	}
}

func (d *datasetCheck) derivedCycles() {
	dataset := d.dataset
	index, names := map[string]int{}, make([]string, len(dataset.Measures))
	for i, measure := range dataset.Measures {
		index[measure.Name], names[i] = i, measure.Name
	}
	dependencyOrder(names, func(name string) []string {
		if i, ok := index[name]; ok && name != "" && dataset.Measures[i].Derived != nil {
			return dataset.Measures[i].Derived.Of
		}
		return nil
	}, func(cycle []string) {
		d.Errorf(problem.Path("measures").Index(index[cycle[0]]).Key("derived.of"), "the measure depends on itself: %s; break the cycle", cycleText(cycle))
	})
}
