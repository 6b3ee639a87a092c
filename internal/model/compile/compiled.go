package compile

import (
	"cmp"
	"regexp"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// In the compiled forms, a program or filter is nil where none is written. The
// compiled form of an item with errors is incomplete and must not be run.

// CompiledObject is what the runtime needs of an object.
type CompiledObject struct {
	// Fields has an entry for each declared field.
	Fields map[string]*CompiledField
	// Rules are the validations by priority, inactive ones too: see Validation.AppliesTo.
	Rules []*Rule
	// LockedWhen sees record.
	LockedWhen *expr.Program
	// Actions and Lists are those embedded in the object.
	Actions []*CompiledAction
	Lists   map[string]*CompiledList
	// GroupVisibleWhen holds, by key, the conditions of the field groups that have one.
	GroupVisibleWhen map[string]*expr.Program
	// Buttons holds the conditions of the standard buttons, by their keys in userActions.
	Buttons map[string]CompiledButton
}

// CompiledButton is the conditions of a standard button, which see record and current_user.
type CompiledButton struct{ VisibleWhen, DisabledWhen *expr.Program }

// CompiledField is a field with its expressions.
type CompiledField struct {
	*metadata.Field
	// Formula and VisibleWhen see record and current_user.
	Formula, VisibleWhen *expr.Program
	// TooDeep is set for a formula that ends a chain of more than MaxFormulaDepth. It has no value.
	TooDeep bool
	// RequiredWhen and ReadonlyWhen see record, previous and parent.
	RequiredWhen, ReadonlyWhen *expr.Program
	// OptionVisibleWhen holds, by value, the conditions of the options that have one.
	OptionVisibleWhen map[string]*expr.Program
	// Default is nil if the field has none. It covers an option marked as the default.
	Default *Value
	Summary *CompiledSummary
	Number  NumberFormat
	// Offered selects the records that a picker offers for a lookup.
	Offered *filter.Filter
}

// Value is a field's value as a definition gives it: a default, a seed's value,
// a member of a patch. "NOW()" and "current_user" are compiled to programs.
type Value struct {
	Field *metadata.Field
	// Literal is the value in its stored form, if Program is nil. The exception is a day given for a
	// datetime field, which becomes an instant only in Eval, when the zone is known.
	Literal any
	Program *expr.Program
}

// Constant returns Literal in its stored form.
func (v *Value) Constant(zone *time.Location) any {
	if _, isDay := metadata.ParseDay(v.Literal); !isDay {
		return v.Literal
	}
	stored, _ := v.Field.NormalizeIn(v.Literal, zone) // it was checked with the definition
	return stored
}

// Eval returns the value in its stored form.
func (v *Value) Eval(env *expr.Env) (any, error) {
	if v.Program == nil {
		return v.Constant(env.Now.Location()), nil
	}
	computed, err := v.Program.Eval(env)
	if err != nil {
		return nil, err
	}
	return v.Field.NormalizeComputed(computed, env.Now.Location())
}

// Uncomputed is the message for a person when Eval fails. It leaves out Eval's error, which quotes code.
func (v *Value) Uncomputed() string {
	return "the new value of " + v.Field.Label.Or("a field") + " could not be worked out; a value that it needs may be empty"
}

// CompiledSummary is a summary with its link to the parent resolved.
type CompiledSummary struct {
	Object, Function string
	// Field is the child's field to aggregate. It is empty for count.
	Field string
	// Link is the child's field that points to the parent.
	Link   string
	Filter *filter.Filter
}

// Rule is a validation with what its type needs.
type Rule struct {
	*metadata.Validation
	// Test is the condition of a script or cross_field rule, or the when of a
	// conditional one. It sees record and previous.
	Test *expr.Program
	// Says is the message with its tokens. It is nil if the message is shown as it is written.
	Says       *expr.Template
	Pattern    *regexp.Regexp
	JSONSchema *jsonschema.Schema
	// IfTrue and IfFalse are a conditional rule's then and otherwise.
	IfTrue, IfFalse *Rule
}

// CompiledPermission is what the runtime needs of a permission set.
type CompiledPermission struct {
	// Policies are the enabled row policies.
	Policies []*Policy
}

// Policy is a row policy with its filters. A policy on the object "*" can name only
// system fields, so its filters fit every object.
type Policy struct {
	*metadata.RowPolicy
	// UsingFilter is nil if the policy has no "using". If it has no "check", CheckFilter is the same as UsingFilter.
	UsingFilter, CheckFilter *filter.Filter
}

// CompiledSharingRule is what the runtime needs of a sharing rule.
type CompiledSharingRule struct {
	Condition *filter.Filter
}

// CompiledAction is what the runtime needs of an action.
type CompiledAction struct {
	*metadata.Action
	// VisibleWhen and DisabledWhen see record and current_user.
	VisibleWhen, DisabledWhen *expr.Program
	Inputs                    []*Input
	// Writes is the patch of an update.
	Writes []*Value
}

// Input is a parameter of an action.
type Input struct {
	// Field describes the parameter as a field, so that its Normalize checks a value.
	// It is declared by the parameter, or copied from the field that the parameter names.
	Field *metadata.Field
	// Default is nil if there is none. It sees record and current_user.
	Default *Value
	// VisibleWhen sees record and current_user.
	VisibleWhen *expr.Program
	// FromRow is the record's field whose value is the default, if any.
	FromRow string
	// Help explains the parameter to a person or an agent.
	Help string
}

// CompiledSeed is what the runtime needs of a seed.
type CompiledSeed struct {
	Object string
	// Records is empty if the seed is not meant for production.
	Records []*SeedRecord
}

// SeedRecord is one record of a seed.
type SeedRecord struct {
	// Key is the values of the seed's key fields as they are written, in JSON. It is unique in the seed.
	Key string
	// Values are those of the fields that do not point to records. Their programs see os.user.
	Values []*Value
	Links  []*SeedLink
}

// SeedLink is the value of a field that points to records, given by natural keys.
type SeedLink struct {
	Field *metadata.Field
	// Keys has one element, unless the field is a list.
	Keys []any
	// By names the target's fields in which to look for a key, in order.
	By []string
}

// CompiledView is what the runtime needs of a view.
type CompiledView struct {
	// Lists and Forms are by key, such as metadata.DefaultListKey.
	Lists map[string]*CompiledList
	Forms map[string]*CompiledForm
}

// DefaultForm returns the view's form, else the one under formViews.default, else nil.
func (v *CompiledView) DefaultForm() *CompiledForm {
	return cmp.Or(v.Forms[metadata.DefaultFormKey], v.Forms["default"])
}

// CompiledList is a list with its filter.
type CompiledList struct {
	*metadata.ListView
	Where *filter.Filter
	// Bulk has an element for each of BulkActionDefs.
	Bulk []*CompiledBulkAction
}

// CompiledBulkAction is a list's bulk action with its condition and patch, which see record and current_user.
type CompiledBulkAction struct {
	*metadata.BulkAction
	VisibleWhen *expr.Program
	Writes      []*Value
}

// CompiledForm is a form with its conditions, which see record and current_user.
type CompiledForm struct {
	*metadata.FormView
	// SectionVisibleWhen has an element for each of AllSections.
	SectionVisibleWhen []*expr.Program
	FieldVisibleWhen   map[string]*expr.Program
	Initial            []*Value
	// SubformLinks names, for each of Subforms, the child's field that points to the form's record.
	SubformLinks []string
}

// CompiledDataset is what the runtime needs of a dataset.
type CompiledDataset struct {
	Where *filter.Filter
	// MeasureWhere holds, by name, the filters of the measures that have one.
	MeasureWhere map[string]*filter.Filter
}

// CompiledDashboard is what the runtime needs of a dashboard.
type CompiledDashboard struct {
	// Widgets are in the order of the definition.
	Widgets []*CompiledWidget
}

// CompiledWidget is a widget with its own filter, and the dashboard's filters that apply to it.
type CompiledWidget struct {
	*metadata.Widget
	Where *filter.Filter
	// Bindings maps each dashboard filter that applies to the widget, by its key
	// or metadata.DateRangeFilter, to the field that it filters.
	Bindings map[string]string
}

// CompiledReport is what the runtime needs of a report.
type CompiledReport struct {
	// Tables are the blocks of a joined report, or else its one table.
	Tables []*CompiledTable
}

// CompiledTable is a report's table with its filter, which includes a joined report's own.
type CompiledTable struct {
	*metadata.ReportTable
	Label string
	Where *filter.Filter
}

// CompiledApp is what the runtime needs of an app.
type CompiledApp struct {
	// VisibleWhen and Where hold, by id, the conditions and filters of the entries that have them.
	VisibleWhen map[string]*expr.Program
	Where       map[string]*filter.Filter
}

// putIfSet puts what was compiled, if anything, in a map. Most such maps stay empty, and so nil.
func putIfSet[T comparable](kept *map[string]T, key string, compiled T) {
	if compiled == *new(T) {
		return
	}
	if *kept == nil {
		*kept = map[string]T{}
	}
	(*kept)[key] = compiled
}
