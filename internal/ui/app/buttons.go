package app

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/action"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// actionBuilder makes the buttons of a page, and reads the call of an action from a request.
type actionBuilder struct{ *pageRequest }

func (v *pageRequest) actions() actionBuilder { return actionBuilder{v} }

// button is a link to a page or, if Posts is set, runs an action that needs no input.
type button struct {
	Label, URL, Class, Icon string
	Posts, Disabled, NewTab bool
	// Name and Value are set on a button for ticked rows.
	Name, Value string
}

var variantClasses = map[string]string{"primary": "primary", "danger": "danger", "ghost": "quiet", "link": "quiet"}

// actionButton returns an action's button for a record, or for a list if id is empty.
func (v actionBuilder) actionButton(action *action.Button, id string) button {
	b := button{Label: string(action.Label), Class: variantClasses[action.Variant], Disabled: action.Disabled}
	if action.ObjectName == "" {
		id = ""
	}
	b.URL = address(appRoot+"/actions/"+action.Name, "object", action.ObjectName, "record", id, "back", v.here())
	if len(action.Params) > 0 || asksFirst(action) {
		return b
	}
	if b.Posts = action.RunsOnServer(); !b.Posts {
		b.URL = v.linkOf(action, id, nil, v.here())
		b.NewTab = action.Kind() == metadata.ActionURL && (action.OpenIn == "new-tab" || action.OpensInNewTab)
		b.Disabled = b.Disabled || b.URL == ""
	}
	return b
}

func asksFirst(action *action.Button) bool {
	return action.ConfirmText != "" || action.RequiresConfirmation()
}

func (v listBuilder) listButtons(o *object, l list) (buttons []button) {
	if v.inert {
		return []button{{Label: "Form", URL: address(v.root+"/create/"+o.Name, "form", l.AddRecord.FormView)}}
	}
	for _, action := range action.ButtonsOn(v.data, o.Name, nil) {
		if slices.Contains(action.Locations, "list_toolbar") {
			buttons = append(buttons, v.actions().actionButton(action, ""))
		}
	}
	if l.AddRecord.Enabled.On() {
		buttons = append(buttons, v.importButton(o)...)
		buttons = append(buttons, v.actions().createButton(o, button{Label: "New " + o.Label, Class: "primary"}, "form", l.AddRecord.FormView)...)
	}
	return buttons
}

// createButton returns b as a link to the form for a new record, with params in its address. It returns nil if the user
// may not create one.
func (v actionBuilder) createButton(o *object, b button, params ...string) []button {
	if v.inert || !o.offers("create") || !o.Def.UserActions.Create.Enabled.On() {
		return nil
	}
	b.Icon, b.URL = "plus", address(appRoot+"/create/"+o.Name, params...)
	return v.underConditions(b, o.Compiled.Buttons["create"], nil)
}

// standardButtons returns, by id, the edit or delete button of each record on which the user may use it now.
func (v actionBuilder) standardButtons(name string, o *object, from string, shown ...*records.Record) (map[string][]button, error) {
	offered, op := o.offers("update") && o.Def.UserActions.Edit.Enabled.On(), records.Update
	if name == "delete" {
		offered, op = o.offers("delete") && o.Def.UserActions.Delete.Enabled.On(), records.Delete
	}
	if !offered {
		return nil, nil
	}
	changeable, err := v.data.Changeable(o.Name, op, shown...)
	buttons := make(map[string][]button, len(changeable))
	for _, record := range shown {
		if id := record.ID(); changeable[id] {
			buttons[id] = v.underConditions(standardButton(op, o, id, from), o.Compiled.Buttons[name], record)
		}
	}
	return buttons, err
}

// mayChange marks the records whose button of a name, edit or delete, the user could press.
func (v actionBuilder) mayChange(name string, o *object, shown []*records.Record) (map[string]bool, error) {
	buttons, err := v.standardButtons(name, o, "", shown...)
	allowed := make(map[string]bool, len(buttons))
	for id, own := range buttons {
		allowed[id] = len(own) > 0 && !own[0].Disabled
	}
	return allowed, err
}

func standardButton(op records.Op, o *object, id, from string) button {
	if op == records.Delete {
		return button{Label: "Delete", Class: "danger", URL: address(appRoot+"/change/"+o.Name, "do", "delete", "record", id, "back", from)}
	}
	return button{Label: "Edit", URL: address(o.recordURL(id)+"/edit", "back", from)}
}

// underConditions hides or disables a standard button as the object's userActions say.
func (v actionBuilder) underConditions(b button, conditions compile.CompiledButton, record any) []button {
	if !v.shows(record, conditions.VisibleWhen) {
		return nil
	}
	b.Disabled, _ = v.test(record, conditions.DisabledWhen)
	return []button{b}
}

func isStandard(name string) bool { return name == "edit" || name == "delete" }

// rowButtons returns, by id, each record's buttons: the actions that a list names, and those placed on every list's rows.
func (v actionBuilder) rowButtons(o *object, l list, shown []*records.Record) (map[string][]button, error) {
	if v.inert {
		return nil, nil
	}
	names := slices.Clone(l.RowActions)
	for _, c := range l.Columns {
		if c.Action != "" && !slices.Contains(names, c.Action) {
			names = append(names, c.Action)
		}
	}
	buttons := map[string][]button{}
	add := func(record *records.Record, action *action.Button) {
		id := record.ID()
		buttons[id] = append(buttons[id], v.actionButton(action, id))
	}
	for _, name := range names {
		if isStandard(name) {
			standard, err := v.standardButtons(name, o, v.here(), shown...)
			if err != nil {
				return nil, err
			}
			for id, own := range standard {
				buttons[id] = append(buttons[id], own...)
			}
			continue
		}
		for _, record := range shown {
			if action := action.ButtonFor(v.data, o.Name, name, record); action != nil {
				add(record, action)
			}
		}
	}
	for _, record := range shown {
		for _, action := range action.ButtonsOn(v.data, o.Name, record) {
			if slices.Contains(action.Locations, "list_item") && !slices.Contains(names, action.Name) {
				add(record, action)
			}
		}
	}
	return buttons, nil
}

// maxHeaderActions is how many actions stand beside a record's title. The others go in its menu.
const maxHeaderActions = 3

func (v actionBuilder) recordButtons(o *object, record *records.Record) (header, more []button, err error) {
	if v.inert {
		return nil, nil, nil
	}
	for _, action := range action.ButtonsOn(v.data, o.Name, record) {
		inHeader := action.Locations == nil || slices.Contains(action.Locations, "record_header")
		if inHeader && len(header) < maxHeaderActions {
			header = append(header, v.actionButton(action, record.ID()))
		} else if inHeader || slices.ContainsFunc(action.Locations, func(l metadata.Location) bool { return l != "list_toolbar" && l != "list_item" }) {
			more = append(more, v.actionButton(action, record.ID()))
		}
	}
	for _, name := range []string{"edit", "delete"} {
		standard, err := v.standardButtons(name, o, "", record)
		if err != nil {
			return nil, nil, err
		}
		header = append(header, standard[record.ID()]...)
	}
	return header, more, nil
}

// bulkButtons are what a list can do with its ticked rows.
func (v listBuilder) bulkButtons(o *object, l list) (buttons []button) {
	if v.inert {
		return nil
	}
	addAction := func(name, label string) {
		if action := action.BulkButtonFor(v.data, o.Name, name); action != nil {
			buttons = append(buttons, button{Label: cmp.Or(label, string(action.Label)), Class: variantClasses[action.Variant], URL: appRoot + "/actions/" + name})
		}
	}
	change := appRoot + "/change/" + o.Name
	for _, name := range l.BulkActions {
		if name == "delete" && o.offers("delete") {
			buttons = append(buttons, button{Label: "Delete", Class: "danger", URL: change, Name: "do", Value: name})
		} else if !isStandard(name) {
			addAction(name, "")
		}
	}
	for _, def := range l.Bulk {
		switch {
		case !v.rights.Has(def.RequiredPermissions...):
		case def.Operation == "custom":
			addAction(def.Name, string(def.Label))
		case o.offers(metadata.APIMethod(def.Operation)):
			buttons = append(buttons, button{Label: def.Label.Or(words(def.Name)), Class: variantClasses[def.Variant], URL: change, Name: "do", Value: def.Name})
		}
	}
	return buttons
}
