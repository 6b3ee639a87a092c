package compile

import (
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// datasetRefs checks the names by which widgets, reports and charts refer to a dataset's dimensions and measures.
type datasetRefs struct{ *Context }

// dimension returns a dimension that is named at a path. For a nil dataset it reports nothing.
func (c datasetRefs) dimension(at problem.Path, dataset *metadata.Dataset, name string) *metadata.Dimension {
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

func (c datasetRefs) measure(at problem.Path, dataset *metadata.Dataset, name string) {
	if dataset != nil && dataset.Measure(name) == nil && !dataset.IsPartial() && !c.Full() {
		names, fields := make([]string, len(dataset.Measures)), make([]string, len(dataset.Measures))
		for i, measure := range dataset.Measures {
			names[i], fields[i] = measure.Name, measure.Field
		}
		c.notInDataset(at, dataset, "measure", name, names, fields, dataset.Dimension(name) != nil)
	}
}

// notInDataset reports an unknown dimension or measure. names are the known ones, and fields the field of each.
// isOther is true if a measure was named where a dimension is needed, or the reverse.
func (c datasetRefs) notInDataset(at problem.Path, dataset *metadata.Dataset, what, name string, names, fields []string, isOther bool) {
	advice := problem.Suggest(name, slices.Values(names))
	if i := slices.Index(fields, name); i >= 0 && name != "" {
		advice = "did you mean " + problem.Quote(names[i]) + ", the " + what + " of that field?"
	} else if isOther {
		advice = "dimensions group and measures count, so use one of " + problem.Choices(names)
	}
	c.Errorf(at, "the dataset %s has no %s %s; %s", dataset.Name, what, problem.Quote(name), advice)
}

func (c datasetRefs) dimensionList(at problem.Path, dataset *metadata.Dataset, names []string) {
	c.tooMany(at, len(names))
	seen := nameSet{}
	for i, name := range names {
		if c.dimension(at.Index(i), dataset, name) != nil {
			c.declare(at.Index(i), seen, name, nil)
		}
	}
}

func (c datasetRefs) measureList(at problem.Path, dataset *metadata.Dataset, names []string) {
	c.tooMany(at, len(names))
	for i, name := range names {
		c.measure(at.Index(i), dataset, name)
	}
}

// datasetObject returns the object of a dataset, if both are known.
func (c datasetRefs) datasetObject(dataset *metadata.Dataset) *metadata.Object {
	if dataset == nil {
		return nil
	}
	return c.Object(dataset.Object)
}

// dimensionField returns the field of a dimension, or nil if that is not known.
func (c datasetRefs) dimensionField(dataset *metadata.Dataset, dimension *metadata.Dimension) *metadata.Field {
	if dimension == nil {
		return nil
	}
	return c.datasetField(dataset, dimension.Field)
}

// datasetField returns the field at a path from a dataset's object, if there is one.
func (c datasetRefs) datasetField(dataset *metadata.Dataset, path string) (field *metadata.Field) {
	object := c.datasetObject(dataset)
	for name := range strings.SplitSeq(path, ".") {
		if object == nil || object.Field(name) == nil {
			return nil
		}
		field = object.Field(name)
		object = c.Object(field.Target())
	}
	return field
}

// needShown checks a name that must be among those that a widget or report shows.
func (c datasetRefs) needShown(at problem.Path, dataset *metadata.Dataset, name string, shown ...[]string) {
	isTooLong := func(names []string) bool { return len(names) > maxListed }
	if dataset == nil || name == "" || c.Full() || slices.ContainsFunc(shown, isTooLong) || c.HasUndecodedKey(parent(parent(at))) {
		return
	}
	names := slices.Concat(shown...)
	isKnown := func(name string) bool { return dataset.Dimension(name) != nil || dataset.Measure(name) != nil }
	// If a shown name is unknown, that has been reported, and it may be this name misspelt.
	if !slices.Contains(names, name) && (!isKnown(name) || !slices.ContainsFunc(names, func(name string) bool { return !isKnown(name) })) {
		c.Errorf(at, "%s is not among the dimensions and measures that are shown; %s", problem.Quote(name), problem.Suggest(name, slices.Values(names)))
	}
}
