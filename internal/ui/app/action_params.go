package app

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/action"
	"github.com/draftgate/draftgate/internal/flow/question"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// An action's parameter stands for a field of its record if it has defaultFromRow, or if an update action writes it to
// that field. The form then edits the field as the record's own form does.

// rowParam is a parameter that stands for a field.
type rowParam struct {
	question.Input
	field   *metadata.Field
	fromRow bool
	// stored is the field's value, and now its fingerprint.
	stored any
	now    string
}

// actionParams are the questions of an action's form.
type actionParams struct {
	asked []question.Input
	// rows holds the parameters that stand for a field which the user can read. It is empty unless the action runs on
	// exactly one record.
	rows     map[string]rowParam
	record   *records.Record
	isUpdate bool
}

// actionParams prepares an action's questions. record is nil unless it runs on just one.
func (v actionBuilder) actionParams(action *action.Button, record *records.Record) actionParams {
	params := actionParams{asked: slices.Clone(action.Params), rows: map[string]rowParam{}, record: record, isUpdate: action.Kind() == metadata.ActionUpdate}
	for _, input := range action.Inputs {
		at := slices.IndexFunc(params.asked, func(asked question.Input) bool { return asked.Name == input.Field.Name })
		from := input.FromRow
		if from == "" && params.isUpdate && !slices.ContainsFunc(action.Writes, func(w *compile.Value) bool { return w.Field.Name == input.Field.Name }) {
			from = input.Field.Name
		}
		if at < 0 || !action.RunsOnServer() || from == "" && !params.isUpdate {
			continue
		}
		var f *metadata.Field
		if o := v.object(action.ObjectName); o != nil && record != nil {
			f = o.field(from)
		}
		if f == nil || f.IsMasked() || v.rights.Masked(action.ObjectName, from) {
			params.asked[at] = leavable(params.asked[at])
			continue
		}
		row, asField := rowParam{Input: params.asked[at], field: f, fromRow: input.FromRow != ""}, fieldOf(params.asked[at])
		row.stored, _ = record.Field(from)
		row.now = fingerprint(asField, textsOf(asField, row.stored, v.zone), v.zone)
		params.rows[row.Name] = row
	}
	return params
}

// sections returns the form's inputs, with the stored values and their fingerprints.
func (params actionParams) sections(v *pageRequest) ([]*section, error) {
	asked := slices.Clone(params.asked)
	for i, question := range asked {
		row, isRow := params.rows[question.Name]
		outdated := isRow && v.isOutdated(fieldOf(question), row.now)
		if outdated {
			v.Form.Del(wasPrefix + row.Name)
			v.Form.Del(inputPrefix + row.Name)
		}
		if outdated || isRow && question.Default == nil {
			asked[i].Default = value.AppendJSON(nil, row.stored)
		}
	}
	sections, err := v.questions(asked)
	for _, s := range sections {
		for _, in := range s.Inputs {
			if in.Was = params.rows[in.Name].now; v.Form.Has(wasPrefix + in.Name) {
				in.Was = v.Form.Get(wasPrefix + in.Name)
			}
		}
	}
	return sections, err
}

// answers returns the parameters to run the action with. A field that the person left alone keeps its current value.
func (params actionParams) answers(v *pageRequest) (map[string]any, error) {
	given, err := v.answers(params.asked)
	if err != nil {
		return nil, err
	}
	var clashes problem.List
	for name, row := range params.rows {
		was, f := v.PostForm.Get(wasPrefix+name), fieldOf(row.Input)
		if was == "" { // the form was for several records, or comes from a script
			if f.Kind() == metadata.KindBool && !row.Required && v.PostForm.Get(inputPrefix+name) == "" {
				delete(given, name)
			}
			continue
		}
		answer := given[name]
		switch page.Compare(was, fingerprint(f, textsOf(f, answer, v.zone), v.zone), row.now) {
		case page.Clashing:
			clashes = append(clashes, v.clash(name, row.now, row.field, params.record))
		case page.Edited:
			given[name] = answer // also if it was emptied
		case page.Untouched:
			if row.fromRow && row.stored != nil || params.isUpdate && !row.Required && row.Default == nil {
				delete(given, name)
			} else if given[name] = row.stored; row.stored == nil {
				given[name], _ = parse(f, nil, v.zone) // an empty checkbox is No
			}
		}
	}
	return given, clashes.Err()
}
