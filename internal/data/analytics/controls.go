package analytics

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// maxOptions is how many choices a filter takes from records.
const maxOptions = 200

// Chosen is what the viewer has set a dashboard's filters to, by Control.Key. A
// missing key means the filter's default, and "" means no limit. A date is a
// preset such as this_month, a day, or "first..last" with either end optional.
type Chosen map[string]string

// Control is one of a dashboard's filters, as its viewer sets it.
type Control struct {
	Key, Label string
	// Type is date, select, number or text. Date and select have Options.
	Type string
	// Value is the current choice, in the form that Chosen takes.
	Value   string
	Options []Option
	// AllowsRange is true if a date may be any range, and not only a preset.
	AllowsRange bool

	global *metadata.GlobalFilter
}

// Option is one choice of a Control.
type Option struct{ Value, Label string }

func controlsOf(dashboard *metadata.Dashboard, chosen Chosen) []Control {
	var controls []Control
	if r := dashboard.DateRange; r != nil {
		controls = append(controls, Control{
			Key: metadata.DateRangeFilter, Label: "Period", Type: "date", AllowsRange: r.AllowCustomRange.On(),
			Value: strings.TrimPrefix(cmp.Or(string(r.DefaultRange), "this_month"), "custom"),
		})
	}
	for i := range dashboard.GlobalFilters {
		g := &dashboard.GlobalFilters[i]
		controls = append(controls, Control{
			Key: g.Key(), Label: cmp.Or(string(g.Label), g.Key()), Type: g.Type, AllowsRange: true, Value: gjson.ParseBytes(g.DefaultValue).String(), global: g,
		})
	}
	for i := range controls {
		if choice, ok := chosen[controls[i].Key]; ok {
			controls[i].Value = strings.TrimSpace(choice)
		}
	}
	return controls
}

// boundField returns the field to which a dashboard's filter applies in a widget, or nil.
func boundField(s *records.Session, widget *compile.CompiledWidget, key string) *metadata.Field {
	dataset, _ := catalog.Lookup[metadata.Dataset, compile.CompiledDataset](s.Catalog, metadata.TypeDataset, widget.Dataset)
	if dataset == nil {
		return nil
	}
	if object := s.Catalog.Objects().Object(dataset.Object); object != nil {
		return object.Field(widget.Bindings[key])
	}
	return nil
}

// where is the control's choice as a test of a field.
func (c Control) where(field *metadata.Field, now time.Time) (*filter.Filter, error) {
	operands := map[string]any{}
	first, last, isRange := strings.Cut(c.Value, "..")
	switch start, end, isPreset := filter.Preset(c.Value, now); {
	case c.Value == "":
		return nil, nil
	case isDated(field) && isPreset:
		operands["$between"] = []any{start.Format(metadata.DateLayout), end.Format(metadata.DateLayout)}
	case isDated(field) && !isRange:
		operands["$between"] = []any{first, first}
	case isDated(field):
		for operator, day := range map[string]string{"$gte": first, "$lte": last} {
			if day != "" {
				operands[operator] = day
			}
		}
	case c.Type == "text" && field.Kind().Traits().FreeText:
		operands["$icontains"] = c.Value
	case !field.Kind().IsQuoted() && shape.Limits([]byte(c.Value)) == nil:
		v, err := value.Decode(jsontext.Value(c.Value))
		if err != nil {
			return nil, err
		}
		operands["$eq"] = v
	default:
		operands["$eq"] = c.Value
	}
	// As a where clause the choice gets the same checks, and may be a macro such as {current_user_id}.
	object := &metadata.Object{}
	object.Fields.Set(field.Name, field)
	where, problems := filter.ParseWhere(value.AppendJSON(nil, map[string]any{field.Name: operands}), object, "", filter.Options{})
	if problems != nil {
		return nil, problem.Refuse(problem.Invalid, "", "%s: %s", c.Label, problem.Either(problems[0].Message, "this choice does not fit; choose another"))
	}
	return where, nil
}

// Controls describes a dashboard's filters, with the choices that the viewer may see.
func Controls(s *records.Session, dashboard *metadata.Dashboard, widgets []*compile.CompiledWidget, chosen Chosen) ([]Control, error) {
	var controls []Control
	for _, control := range controlsOf(dashboard, chosen) {
		at := slices.IndexFunc(widgets, func(w *compile.CompiledWidget) bool { return boundField(s, w, control.Key) != nil })
		if at < 0 {
			continue
		}
		field := boundField(s, widgets[at], control.Key)
		var err error
		if control.Options, err = control.options(s, field); err != nil {
			return nil, err
		}
		switch {
		case isDated(field):
			control.Type = "date"
		case control.Options != nil:
			control.Type = "select"
		case field.Kind().Base() == metadata.KindNumber:
			control.Type = "number"
		default:
			control.Type = "text"
		}
		controls = append(controls, control)
	}
	return controls, nil
}

func (c Control) options(s *records.Session, field *metadata.Field) (options []Option, err error) {
	switch {
	case isDated(field):
		for _, preset := range metadata.DatePresets {
			if _, _, ok := filter.Preset(preset, s.Now); ok {
				options = append(options, Option{preset, strings.ToUpper(preset[:1]) + strings.ReplaceAll(preset[1:], "_", " ")})
			}
		}
	case c.global == nil:
	case len(c.global.Options) > 0:
		for _, choice := range c.global.Options {
			options = append(options, Option{gjson.ParseBytes(choice.Value).String(), string(choice.Label)})
		}
	case c.global.OptionsFrom != nil:
		return recordOptions(s, *c.global.OptionsFrom)
	case field.Target() != "":
		if target := s.Catalog.Objects().Object(field.Target()); target != nil {
			return recordOptions(s, metadata.OptionsFrom{Object: target.Name, ValueField: metadata.ID, LabelField: target.TitleField().Name})
		}
	case field.Kind().Base() == metadata.KindBool:
		for _, holds := range []bool{true, false} {
			options = append(options, Option{strconv.FormatBool(holds), keyLabel(field, holds, nil)})
		}
	default:
		for _, option := range field.Options {
			options = append(options, Option{option.Value, string(option.Label)})
		}
	}
	return options, nil
}

// recordOptions takes choices from records. A viewer who may not read them gets none.
func recordOptions(s *records.Session, from metadata.OptionsFrom) ([]Option, error) {
	object := s.Catalog.Objects().Object(from.Object)
	if object == nil {
		return nil, nil
	}
	where, _ := filter.ParseWhere(jsontext.Value(from.Filter), object, "", filter.Options{}) // a bad one matches nothing
	var options []Option
	seen := map[string]bool{"": true}
	err := s.Scan(from.Object, where, func(record *records.Record) bool {
		key, _ := record.Field(from.ValueField)
		label, _ := record.Field(from.LabelField)
		if text := value.Text(key); !seen[text] {
			seen[text] = true
			options = append(options, Option{text, cmp.Or(value.Text(label), text)})
		}
		return len(options) < maxOptions
	})
	if code := problem.CodeOf(err); code == problem.Forbidden || code == problem.Invalid {
		return nil, nil
	}
	slices.SortFunc(options, func(a, b Option) int {
		return cmp.Or(collation.Compare(a.Label, b.Label), cmp.Compare(a.Value, b.Value))
	})
	return options, err
}
