package check

import (
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/filter"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
)

const maxJoins = 3

var (
	joinField   = use{"a lookup to one record", func(f *metadata.Field) bool { return f.Kind() == metadata.KindReference && !f.IsList() }}
	summedField = single("a number or boolean field", metadata.KindNumber, metadata.KindBool)

	dimensionUses = map[string]use{
		"":        plainField,
		"string":  plainField,
		"number":  numberField,
		"date":    dateField,
		"boolean": single("a boolean field", metadata.KindBool),
		"lookup":  plainField,
	}
	measureUses = map[string]use{
		"count": anyField, "count_distinct": plainField, "sum": summedField, "avg": summedField, "min": orderedField, "max": orderedField,
	}
)

// Dataset checks a dataset.
func Dataset(c *Context, dataset *metadata.Dataset) *CompiledDataset {
	object := c.NeedObject("object", dataset.Object)
	compiled := &CompiledDataset{Where: c.joinedWhere("filter", dataset.Filter, object), MeasureWhere: map[string]*filter.Filter{}}
	joinsHold := !c.tooMany("include", len(dataset.Include))
	for i, path := range dataset.Include {
		joinsHold = c.join(problem.Path("include").Index(i), object, path) != nil && joinsHold
	}
	field := func(at problem.Path, path string, u use) {
		lookups, name, joined := cutLast(path, ".")
		if !joined {
			c.field(at, object, path, u)
			return
		}
		if !joinsHold || dataset.Unread("include") {
			return
		}
		target := c.join(at, object, lookups)
		if target != nil && !slices.ContainsFunc(dataset.Include, func(included string) bool { return within(problem.Path(included), problem.Path(lookups)) }) {
			c.Missingf(at, "the dataset does not join %s; add it to include", problem.Quote(lookups))
		}
		c.field(at, target, name, u)
	}

	names := nameSet{}
	for i, dimension := range dataset.Dimensions {
		at, u := problem.Path("dimensions").Index(i), dimensionUses[dimension.Type]
		c.declare(at.Key("name"), names, dimension.Name, &metadata.Identifier)
		if dimension.DateGranularity != "" {
			u = dateField
		}
		field(at.Key("field"), dimension.Field, u)
	}
	for i, measure := range dataset.Measures {
		at := problem.Path("measures").Index(i)
		c.declare(at.Key("name"), names, measure.Name, &metadata.Identifier)
		switch {
		case measure.Derived != nil:
			c.variantKeys(at, "a derived measure", nil, key{"aggregate", measure.Aggregate != ""}, key{"field", measure.Field != ""}, key{"filter", measure.Filter != nil})
			c.derived(at.Key("derived.of"), dataset, measure.Derived)
		case measure.Aggregate == "":
			c.Missingf(at.Key("aggregate"), "the measure computes nothing; give aggregate (count, sum, avg, min, max or count_distinct) or derived")
		case measure.Field != "" && (measure.Field != "*" || measure.Aggregate != "count"):
			field(at.Key("field"), measure.Field, measureUses[measure.Aggregate])
		case measure.Aggregate != "count":
			c.Missingf(at.Key("field"), "%s needs a field; name %s", measure.Aggregate, measureUses[measure.Aggregate].needs)
		}
		if where := c.joinedWhere(at.Key("filter"), measure.Filter, object); where != nil {
			compiled.MeasureWhere[measure.Name] = where
		}
	}
	c.derivedCycles(dataset)
	return compiled
}

func cutLast(text, separator string) (before, after string, found bool) {
	i := strings.LastIndex(text, separator)
	if i < 0 {
		return "", text, false
	}
	return text[:i], text[i+len(separator):], true
}

// join returns the object at the end of a dotted path of lookups.
func (c *Context) join(at problem.Path, object *metadata.Object, path string) *metadata.Object {
	if strings.Count(path, ".") >= maxJoins {
		c.Errorf(at, "the path goes through more than %d lookups; shorten it", maxJoins)
		return nil
	}
	for name := range strings.SplitSeq(path, ".") {
		link := c.field(at, object, name, joinField)
		if link == nil {
			return nil
		}
		object = c.Object(link.Target())
	}
	return object
}

func (c *Context) derived(at problem.Path, dataset *metadata.Dataset, derived *metadata.Derived) {
	c.measureList(at, dataset, derived.Of)
	if derived.Op == "ratio" && len(derived.Of) != 2 {
		c.Missingf(at, "a ratio is of two measures; give the numerator, then the denominator")
	} else if derived.Op == "difference" && len(derived.Of) == 1 {
		c.Missingf(at, "a difference is of two or more measures; give the whole, then what to take from it")
	}
}

func (c *Context) derivedCycles(dataset *metadata.Dataset) {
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
		c.Errorf(problem.Path("measures").Index(index[cycle[0]]).Key("derived.of"), "the measure depends on itself: %s; break the cycle", cycleText(cycle))
	})
}

// dimension returns a dimension that is named at a path. For a nil dataset it reports nothing.
func (c *Context) dimension(at problem.Path, dataset *metadata.Dataset, name string) *metadata.Dimension {
	if dataset == nil {
		return nil
	}
	dimension := dataset.Dimension(name)
	if dimension == nil && !dataset.IsPartial() && !c.Full() {
		names, fields := make([]string, len(dataset.Dimensions)), make([]string, len(dataset.Dimensions))
		for i, dimension := range dataset.Dimensions {
			names[i], fields[i] = dimension.Name, dimension.Field
		}
		c.notInDataset(at, dataset, "dimension", name, names, fields, dataset.Measure(name) != nil)
	}
	return dimension
}

func (c *Context) measure(at problem.Path, dataset *metadata.Dataset, name string) {
	if dataset != nil && dataset.Measure(name) == nil && !dataset.IsPartial() && !c.Full() {
		names, fields := make([]string, len(dataset.Measures)), make([]string, len(dataset.Measures))
		for i, measure := range dataset.Measures {
			names[i], fields[i] = measure.Name, measure.Field
		}
		c.notInDataset(at, dataset, "measure", name, names, fields, dataset.Dimension(name) != nil)
	}
}

// notInDataset reports a name that is none of names, each of which is made from the field at its index.
func (c *Context) notInDataset(at problem.Path, dataset *metadata.Dataset, what, name string, names, fields []string, isOther bool) {
	advice := problem.Suggest(name, slices.Values(names))
	if i := slices.Index(fields, name); i >= 0 && name != "" {
		advice = "did you mean " + problem.Quote(names[i]) + ", the " + what + " of that field?"
	} else if isOther {
		advice = "dimensions group and measures count, so use one of " + problem.Choices(names)
	}
	c.Errorf(at, "the dataset %s has no %s %s; %s", dataset.Name, what, problem.Quote(name), advice)
}

func (c *Context) dimensionList(at problem.Path, dataset *metadata.Dataset, names []string) {
	c.tooMany(at, len(names))
	seen := nameSet{}
	for i, name := range names {
		if c.dimension(at.Index(i), dataset, name) != nil {
			c.declare(at.Index(i), seen, name, nil)
		}
	}
}

func (c *Context) measureList(at problem.Path, dataset *metadata.Dataset, names []string) {
	c.tooMany(at, len(names))
	for i, name := range names {
		c.measure(at.Index(i), dataset, name)
	}
}

// datasetObject returns the object of a dataset, if both are known.
func (c *Context) datasetObject(dataset *metadata.Dataset) *metadata.Object {
	if dataset == nil {
		return nil
	}
	return c.Object(dataset.Object)
}

// dimensionField returns the field of a dimension, if all are known.
func (c *Context) dimensionField(dataset *metadata.Dataset, dimension *metadata.Dimension) (field *metadata.Field) {
	if dimension == nil {
		return nil
	}
	object := c.datasetObject(dataset)
	for name := range strings.SplitSeq(dimension.Field, ".") {
		if object == nil || object.Field(name) == nil {
			return nil
		}
		field = object.Field(name)
		object = c.Object(field.Target())
	}
	return field
}

// selected checks a name that must be among those that a widget or report shows.
func (c *Context) selected(at problem.Path, dataset *metadata.Dataset, name string, shown ...[]string) {
	isTooLong := func(names []string) bool { return len(names) > maxListed }
	if dataset == nil || name == "" || c.Full() || slices.ContainsFunc(shown, isTooLong) || c.HasUndecodedKey(parent(parent(at))) {
		return
	}
	names := slices.Concat(shown...)
	isKnown := func(name string) bool { return dataset.Dimension(name) != nil || dataset.Measure(name) != nil }
	// If one of those is wrong, that is the mistake, and it has been reported.
	if !slices.Contains(names, name) && (!isKnown(name) || !slices.ContainsFunc(names, func(name string) bool { return !isKnown(name) })) {
		c.Errorf(at, "%s is not among the dimensions and measures that are shown; %s", problem.Quote(name), problem.Suggest(name, slices.Values(names)))
	}
}
