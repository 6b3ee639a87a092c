package compile

import (
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// objectCheck checks an object's own settings.
type objectCheck struct{ *Context }

// Object checks an object.
func Object(ctx *Context, object *metadata.Object) *CompiledObject {
	c, fields := objectCheck{ctx}, fieldCheck{ctx}
	compiled := &CompiledObject{Fields: make(map[string]*CompiledField, object.Fields.Len())}
	if object.Fields.Len() > metadata.MaxFields {
		c.Report("fields", problem.List{problem.New(problem.TooLarge, "", "there are %d fields; the limit is 1,000, so split the object", object.Fields.Len())})
		return compiled
	}
	c.objectSupport(object)
	if object.IsPartial() && object.Fields.Len() == 0 {
		return compiled
	}
	renames := nameSet{}
	for name, field := range object.Fields.All() {
		at := problem.Path("fields").Key(name)
		compiled.Fields[name] = fields.compile(at, object, field)
		c.rename(at.Key("renamedFrom"), field, renames)
	}
	fields.formulaChains(object, compiled.Fields)
	compiled.Rules = ruleCheck{ctx}.rules(object)
	compiled.LockedWhen = c.lockedWhen(object)
	c.objectAccess(object)
	c.indexes(object)
	c.objectDisplay(object)
	compiled.GroupVisibleWhen, compiled.Buttons = c.fieldGroups(object), c.buttons(object)

	if c.tooMany("actions", len(object.Actions)) || c.tooMany("listViews", object.ListViews.Len()) {
		return compiled
	}
	actions := nameSet{}
	for i, action := range object.Actions {
		at := problem.Path("actions").Index(i)
		c.declare(at.Key("name"), actions, action.Name, &metadata.Identifier)
		if action.ObjectName != object.Name {
			c.Errorf(at.Key("objectName"), "the action is embedded in %s; leave this key out", object.Name)
		}
		compiled.Actions = append(compiled.Actions, actionCheck{ctx}.compile(at, action, object))
	}
	compiled.Lists = map[string]*CompiledList{}
	for key, list := range object.ListViews.All() {
		compiled.Lists[key] = listCheck{ctx}.compile(problem.Path("listViews").Key(key), list, object)
	}
	return compiled
}

func (c objectCheck) objectSupport(object *metadata.Object) {
	if strings.HasPrefix(object.Name, "sys_") {
		c.Errorf("name", "names that begin with sys_ are the platform's; use %s", problem.Quote(strings.TrimPrefix(object.Name, "sys_")))
	}
	const external = "external data sources are not supported; remove datasource and external, and load the rows through /api/v1/data/{object}"
	if object.Datasource != "" && object.Datasource != "default" {
		c.Unsupportedf("datasource", external)
	} else if object.External != nil {
		c.Unsupportedf("external", external)
	}
	if object.Tenancy.Enabled {
		c.Unsupportedf("tenancy", "tenancy is not supported; a deployment serves one organization, so run one for each tenant")
	}
	if own := object.Field(metadata.AttachmentsField); object.Enable.Files && own.Kind() != metadata.KindFile {
		c.Warnf("enable.files", "this key has no effect, since the field attachments holds no files; rename that field")
	}
	if object.IsSystem {
		c.Unsupportedf("isSystem", "system objects are not supported; remove this key, and limit access with permission sets")
	}
	if object.Ownership == "business_unit" {
		c.Unsupportedf("ownership", "business units are not supported; let users own the records, and share them with positions through a sharing_rule")
	}
}

// lockedWhen compiles the lock's condition. It cannot name the user, since a lock binds everybody alike.
func (c objectCheck) lockedWhen(object *metadata.Object) *expr.Program {
	if object.LockedWhen.IsZero() {
		return nil
	}
	return c.expression("lockedWhen", object.LockedWhen, expr.ScopeOf(c, map[string]expr.Type{"record": expr.RecordOf(object)}), expr.Bool)
}

func (c objectCheck) rename(at problem.Path, field *metadata.Field, seen nameSet) {
	switch old := field.RenamedFrom; {
	case old == "":
	case old == field.Name:
		c.Errorf(at, "this is the field's present name; give its former name, or leave this key out")
	case metadata.SystemField(old) != nil || field.IsSystem():
		c.Errorf(at, "a system field cannot take part in a rename; leave this key out")
	default:
		c.declare(at, seen, old, &metadata.MachineName)
	}
}

func (c objectCheck) objectAccess(object *metadata.Object) {
	if object.Sharing() == metadata.ControlledByParent && object.Master() == nil && !c.hasBrokenLink(object) {
		c.Errorf("sharingModel", "controlled_by_parent needs a master_detail field; add one, or choose private, public_read or public_read_write")
	}
	if (object.Ownership == "org" || object.Ownership == "none") && (object.Sharing() == metadata.Private || object.Sharing() == metadata.PublicRead) {
		c.Warnf("ownership", "every record has an owner here, and with the sharing model %s only the owner may write it; use public_read_write for records that belong to everyone", object.Sharing())
	}
	at, needs := problem.Path("requiredPermissions"), object.RequiredPermissions
	if needs.Shared {
		c.Capabilities(at, needs.Read)
		return
	}
	c.Capabilities(at.Key("read"), needs.Read)
	c.Capabilities(at.Key("create"), needs.Create)
	c.Capabilities(at.Key("update"), needs.Update)
	c.Capabilities(at.Key("delete"), needs.Delete)
}

func (c objectCheck) indexes(object *metadata.Object) {
	for i, index := range object.Indexes {
		at, seen := problem.Path("indexes").Index(i).Key("fields"), nameSet{}
		for j, name := range index.Fields {
			if c.field(at.Index(j), object, name, storedField) != nil {
				c.declare(at.Index(j), seen, name, nil)
			}
		}
	}
}

func (c objectCheck) objectDisplay(object *metadata.Object) {
	c.optionalField("", "nameField", object, object.NameField, plainField)
	c.optionalField("", "displayNameField", object, object.DisplayNameField, plainField)
	c.titleFormat(object)
	c.optionalField("", "stageField", object, string(object.StageField), plainField)
	c.optionalField("", "imageField", object, object.ImageField, pictureField)
	c.fieldList("searchableFields", object, object.SearchableFields, searchField)
	c.fieldList("highlightFields", object, object.HighlightFields, anyField)
	c.fieldList("publicSharing.redactFields", object, object.PublicSharing.RedactFields, anyField)
	c.predicate("publicSharing.eligibility", object.PublicSharing.Eligibility, object)
	for i, milestone := range object.ActivityMilestones {
		at := problem.Path("activityMilestones").Index(i)
		if field := c.NeedField(at.Key("field"), object, milestone.Field); field != nil && field.Kind() == metadata.KindOption && milestone.Value != "" {
			c.operand(at.Key("value"), field, milestone.Value)
		}
		c.fieldTokens(at.Key("summary"), object, milestone.Summary)
	}
}

func (c objectCheck) fieldGroups(object *metadata.Object) (visibleWhen map[string]*expr.Program) {
	c.tooMany("fieldGroups", len(object.FieldGroups))
	keys := nameSet{}
	for i, group := range object.FieldGroups {
		at := problem.Path("fieldGroups").Index(i)
		c.declare(at.Key("key"), keys, group.Key, nil)
		putIfSet(&visibleWhen, group.Key, c.predicate(at.Key("visibleWhen"), group.VisibleWhen, object))
	}
	return visibleWhen
}

func (c objectCheck) buttons(object *metadata.Object) (buttons map[string]CompiledButton) {
	compile := func(key string, button metadata.Button) {
		at := problem.Path("userActions").Key(key)
		putIfSet(&buttons, key, CompiledButton{
			VisibleWhen:  c.predicate(at.Key("visibleWhen"), button.VisibleWhen, object),
			DisabledWhen: c.predicate(at.Key("disabledWhen"), button.DisabledWhen, object),
		})
	}
	compile("create", object.UserActions.Create)
	compile("import", object.UserActions.Import)
	compile("edit", object.UserActions.Edit)
	compile("delete", object.UserActions.Delete)
	compile("exportCsv", object.UserActions.ExportCSV)
	return buttons
}

func (c objectCheck) titleFormat(object *metadata.Object) {
	format := object.TitleFormat.Source
	c.fieldTokens("titleFormat", object, format)
	if format != "" && object.NameField == "" && object.Field(strings.Trim(format, "{} ")) == nil {
		c.Warnf("titleFormat", "a record's title is one field, here %s; to combine fields, add a formula and make it the nameField", object.TitleField().Name)
	}
}

// fieldGroup checks the key of one of an object's field groups.
func (c *Context) fieldGroup(at problem.Path, object *metadata.Object, name string) {
	if name == "" || len(object.FieldGroups) > maxListed {
		return
	}
	keys := make([]string, len(object.FieldGroups))
	for i, group := range object.FieldGroups {
		keys[i] = group.Key
	}
	// Without declared groups, a group's key serves as its own heading.
	if len(keys) > 0 && !slices.Contains(keys, name) && !slices.Contains(keys, "") {
		c.unknown(at, "field group", name, slices.Values(keys))
	}
}
