package compile

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

var (
	boardGroupField = single("a select, lookup, boolean or text field", basedOn(metadata.KindText, metadata.KindBool))
	pictureField    = use{"a file or URL field", func(f *metadata.Field) bool { return f.Kind() == metadata.KindFile || textField.accepts(f) }}
	locationField   = use{"a location or address field", func(f *metadata.Field) bool { return f.Kind() == metadata.KindJSON || textField.accepts(f) }}
)

// listBlocks checks every block, since a grid may carry several to switch between.
func (c listCheck) listBlocks(listAt problem.Path, list *metadata.ListView, object *metadata.Object) {
	var at problem.Path
	field := func(key, name string, u use) { c.optionalField(at, key, object, name, u) }
	dates := func(block metadata.Calendar) {
		c.field(at.Key("startDateField"), object, block.StartDateField, dateField)
		field("endDateField", block.EndDateField, dateField)
		field("titleField", block.TitleField, anyField)
		field("colorField", block.ColorField, anyField)
		field("allDayField", block.AllDayField, anyField)
	}
	if block := list.Kanban; block != nil {
		at = listAt.Key("kanban")
		c.field(at.Key("groupByField"), object, block.GroupByField, boardGroupField)
		field("summarizeField", block.SummarizeField, numberField)
		field("titleField", block.TitleField, anyField)
		c.cardFields(at.Key("columns"), block, object)
	}
	if block := list.Gallery; block != nil {
		at = listAt.Key("gallery")
		field("coverField", block.CoverField, pictureField)
		field("titleField", block.TitleField, anyField)
		c.fieldList(at.Key("visibleFields"), object, block.VisibleFields, anyField)
	}
	if block := list.Calendar; block != nil {
		at = listAt.Key("calendar")
		dates(*block)
	}
	if block := list.Timeline; block != nil {
		at = listAt.Key("timeline")
		dates(block.Calendar)
		field("groupByField", block.GroupByField, plainField)
	}
	if block := list.Gantt; block != nil {
		at = listAt.Key("gantt")
		dates(block.Calendar)
		field("progressField", block.ProgressField, numberField)
		field("effortField", block.EffortField, numberField)
		field("baselineStartField", block.BaselineStartField, dateField)
		field("baselineEndField", block.BaselineEndField, dateField)
		field("groupByField", block.GroupByField, plainField)
		field("parentField", block.ParentField, plainField)
		field("dependenciesField", block.DependenciesField, anyField)
		field("typeField", block.TypeField, anyField)
		field("assigneeField", block.AssigneeField, anyField)
		field("borderColorField", block.BorderColorField, anyField)
		field("lockField", block.LockField, anyField)
		field("objectField", block.ObjectField, anyField)
		c.fieldRefs(at.Key("tooltipFields"), object, block.TooltipFields)
	}
	if block := list.Map; block != nil {
		at = listAt.Key("map")
		field("locationField", block.LocationField, locationField)
		field("latitudeField", block.LatitudeField, numberField)
		field("longitudeField", block.LongitudeField, numberField)
		field("titleField", block.TitleField, anyField)
		field("descriptionField", block.DescriptionField, anyField)
	}
	if block := list.Tree; block != nil {
		at = listAt.Key("tree")
		field("parentField", block.ParentField, linkTo(object.Name))
		field("labelField", block.LabelField, anyField)
		c.fieldList(at.Key("fields"), object, block.Fields, anyField)
	}
}

// cardFields checks a kanban's "columns". They are the fields on each card, but authors often list the board's groups there.
func (c listCheck) cardFields(at problem.Path, kanban *metadata.Kanban, object *metadata.Object) {
	groupBy := object.Field(kanban.GroupByField)
	isGroup := func(name string) bool {
		return groupBy != nil && groupBy.Option(name) != nil && object.Field(name) == nil
	}
	if slices.ContainsFunc(kanban.Columns, isGroup) {
		c.Errorf(at, "these are the fields on each card, not the lanes, which come from the options of %s; name fields such as %s", groupBy.Name, object.TitleField().Name)
		return
	}
	c.fieldList(at, object, kanban.Columns, anyField)
}
