package compile

import (
	"maps"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func (d *dashboardCheck) globalFilter(at problem.Path, global *metadata.GlobalFilter, widgetIDs nameSet) {
	if d.tooMany(at.Key("targetWidgets"), len(global.TargetWidgets)) {
		return
	}
	for i, id := range global.TargetWidgets {
		if !widgetIDs[id] && !widgetIDs[""] && len(d.widgets) > 0 && !d.misnamed[id] {
			d.unknown(at.Key("targetWidgets").Index(i), "widget", id, maps.Keys(widgetIDs))
		}
	}
	if global.Object != "" {
		d.NeedObject(at.Key("object"), global.Object)
	}
	if global.Field == "" {
		d.Missingf(at.Key("field"), "the filter names no field; give one")
		return
	}
	u := anyField
	switch global.Type {
	case "date":
		u = dateField
	case "number":
		u = numberField
	}
	var fields []*metadata.Field
	if !d.HasUndecodedKey(at.Key("targetWidgets")) {
		fields = d.bind(at, global.Key(), global.Field, u, global.TargetWidgets)
	}
	d.optionsFrom(at.Key("optionsFrom"), global.OptionsFrom, fields)
	errorsBefore := len(d.Errors)
	for _, field := range fields {
		switch {
		case len(d.Errors) > errorsBefore:
		case field.Kind() != metadata.KindAny && dateField.accepts(field):
			d.period(at.Key("defaultValue"), field, literal(global.DefaultValue))
		default:
			d.choices(at.Key("options"), field, global.Options)
			d.operand(at.Key("defaultValue"), field, literal(global.DefaultValue))
		}
	}
}

// optionsFrom checks where a filter on some fields takes its choices from.
func (d *dashboardCheck) optionsFrom(at problem.Path, from *metadata.OptionsFrom, fields []*metadata.Field) {
	if from == nil {
		return
	}
	object := d.NeedTarget(at.Key("object"), from.Object)
	if object != nil && from.ValueField == metadata.ID && len(fields) > 0 && fields[0].Target() != "" && fields[0].Target() != object.Name {
		d.Errorf(at.Key("object"), "the filter is on %s, which points to %s; take the choices from that object", fields[0].Name, fields[0].Target())
		return
	}
	d.NeedField(at.Key("valueField"), object, from.ValueField)
	d.NeedField(at.Key("labelField"), object, from.LabelField)
	d.where(at.Key("filter"), from.Filter, object)
}

// period checks the default of a filter on a date: a preset, a day, or "first..last".
func (d *dashboardCheck) period(at problem.Path, field *metadata.Field, v any) {
	text := value.Text(v)
	presets := slices.DeleteFunc(slices.Clone(metadata.DatePresets), func(preset string) bool { return preset == "custom" })
	if slices.Contains(presets, text) {
		return
	}
	first, last, _ := strings.Cut(text, "..")
	for _, day := range []string{first, last} {
		if _, err := field.Operand(day); err != nil && day != "" && !braced.MatchString(day) {
			d.Errorf(at, `%s is neither a preset, a day nor "first..last"; %s`, problem.Quote(text), problem.Suggest(text, slices.Values(presets)))
			return
		}
	}
}

// bind records, for each widget, the field to which a dashboard's filter applies. If targets
// is not empty, it names the widgets to filter. bind returns the distinct fields.
func (d *dashboardCheck) bind(at problem.Path, filterName, fieldName string, u use, targets []string) (fields []*metadata.Field) {
	apply := func(widget *CompiledWidget, field *metadata.Field) {
		if widget.Bindings[filterName] = field.Name; !slices.Contains(fields, field) {
			fields = append(fields, field)
		}
	}
	var lacking, redirected []int
	for i, widget := range d.widgets {
		bound, isBound := widget.FilterBindings.Get(filterName)
		object := d.objects[i]
		switch {
		case object == nil || isBound && bound == "":
		case isBound:
			redirected = append(redirected, i)
		case len(targets) > 0 && !slices.Contains(targets, widget.ID) && !slices.Contains(targets, metadata.Respell(widget.ID)), d.hasMisspeltBinding(widget, filterName):
		case object.Field(fieldName) == nil || !u.accepts(object.Field(fieldName)):
			lacking = append(lacking, i)
		default:
			apply(widget, object.Field(fieldName))
		}
	}
	if fields == nil && len(lacking) > 0 { // it fits no widget, so the filter is what is wrong
		d.field(at.Key("field"), d.objects[lacking[0]], fieldName, u)
		d.namesInDoubt, lacking = d.namesInDoubt || filterName == fieldName, nil
	}
	for _, i := range lacking {
		d.Missingf(widgetPath(i).Key("filterBindings"), "the dashboard's filter %s is on %s, which does not fit this widget's object %s; name its field for the filter here, or opt out with {%s: false}",
			filterName, fieldName, d.objects[i].Name, problem.Quote(filterName))
	}
	if fields != nil {
		u = comparableWith(fields[0])
	}
	for _, i := range redirected {
		bound, _ := d.widgets[i].FilterBindings.Get(filterName)
		if field := d.field(widgetPath(i).Key("filterBindings").Key(filterName), d.objects[i], string(bound), u); field != nil {
			apply(d.widgets[i], field)
		}
	}
	return fields
}

// comparableWith accepts the fields that can be compared with the same values as model.
func comparableWith(model *metadata.Field) use {
	switch kind := model.Kind(); {
	case kind == metadata.KindAny || kind == metadata.KindReference && model.Target() == "":
		return anyField
	case kind.IsDated():
		return dateField
	case kind.Traits().Words:
		return searchField
	}
	return use{"a field " + describeField(model), func(f *metadata.Field) bool {
		return f.Kind() == metadata.KindAny || f.Kind() == model.Kind() && f.Target() == model.Target()
	}}
}

// hasMisspeltBinding reports whether a widget has a binding that was probably meant for a filter.
func (d *dashboardCheck) hasMisspeltBinding(widget *CompiledWidget, filterName string) bool {
	return widget.FilterBindings.Len() > maxListed || slices.ContainsFunc(widget.FilterBindings.Keys(), func(name string) bool {
		return !d.filters[name] && problem.Nearest(name, slices.Values([]string{filterName})) != ""
	})
}

func (d *dashboardCheck) bindingNames() {
	for i, widget := range d.widgets {
		for name, bound := range widget.FilterBindings.All() {
			// Opting out of a date range that is not there is harmless.
			if !d.filters[name] && (name != metadata.DateRangeFilter || bound != "") && !d.Full() {
				d.Errorf(widgetPath(i).Key("filterBindings").Key(name), "the dashboard has no filter %s; %s", problem.Quote(name), problem.Suggest(name, maps.Keys(d.filters)))
			}
		}
	}
}
