package app

import (
	"cmp"
	"errors"
	"slices"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/expr"
)

func (v *pageRequest) env(record any) *expr.Env {
	return &expr.Env{Vars: &expr.RecordVars{Record: record, User: v.rights.User()}, Now: v.data.Now, Follow: v.data.Follow}
}

var errHiddenRecord = errors.New("the record behind a lookup is hidden")

// followOrFail makes a condition fail where the user cannot see what decides it.
func (v *pageRequest) followOrFail(object, id string) (value.Row, error) {
	row, err := v.data.Follow(object, id)
	if row == nil {
		return nil, cmp.Or(err, errHiddenRecord)
	}
	return row, nil
}

// shows reports whether something is visible under its conditions. Only a false condition hides it. One that is nil or
// fails does not, since hiding is not access control.
func (v *pageRequest) shows(record any, conditions ...*expr.Program) bool {
	return !slices.ContainsFunc(conditions, func(condition *expr.Program) bool {
		holds, known := v.test(record, condition)
		return known && !holds
	})
}

// test evaluates a condition as the user. known is false if the condition is nil or fails.
func (v *pageRequest) test(record any, condition *expr.Program) (holds, known bool) {
	if condition == nil {
		return false, false
	}
	env := v.env(record)
	env.Follow = v.followOrFail
	holds, err := condition.Test(env)
	return holds && err == nil, err == nil
}
