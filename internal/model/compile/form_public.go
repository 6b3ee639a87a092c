package compile

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

var publicLinkPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^/forms/[A-Za-z0-9][A-Za-z0-9_-]{0,79}$`) })

// sharing checks how a form is made public.
func (c formCheck) sharing(at problem.Path, form *metadata.FormView) {
	sharing := form.Sharing
	if !form.IsPublic() {
		if sharing.Enabled {
			c.Warnf(at, "without allowAnonymous nothing is served at the link, and people who sign in use the form in the app; set it to open the form to strangers")
		}
		return
	}
	for _, k := range []key{{"password", sharing.Password != ""}, {"allowedDomains", len(sharing.AllowedDomains) > 0}, {"expiresAt", sharing.ExpiresAt != ""}} {
		if k.written {
			c.Unsupportedf(at.Key(k.name), "a public form is open to everyone until it is taken away; remove this key")
		}
	}
	switch link := sharing.PublicLink; {
	case link == "":
		c.Missingf(at.Key("publicLink"), `a public form needs an address; give one such as "/forms/contact-us"`)
	case !publicLinkPattern().MatchString(link):
		c.Errorf(at.Key("publicLink"), `%s is not a public form's address; give /forms/ and up to 80 letters, digits, - and _, such as "/forms/contact-us"`, problem.Quote(link))
	default:
		c.onlyFormAt(at.Key("publicLink"), form)
	}
}

func (c formCheck) onlyFormAt(at problem.Path, form *metadata.FormView) {
	for name := range c.Names(metadata.TypeView) {
		definition, _ := c.resolver.Definition(metadata.Key{Type: metadata.TypeView, Name: name}) // only a view that clashes is a dependency
		view, _ := definition.(*metadata.View)
		sharers := 0
		for _, other := range view.Forms() {
			if other.IsPublic() && other.Sharing.PublicLink == form.Sharing.PublicLink {
				sharers++
			}
		}
		if name == c.self.Name && sharers > 1 || name != c.self.Name && sharers > 0 {
			Find[metadata.View](c.Context, metadata.TypeView, name)
			c.Errorf(at, "another form of the view %s has this address; choose another", name)
			return
		}
	}
}

// HasPublicForm reports whether strangers can create records of an object.
func (c *Context) HasPublicForm(object string) bool {
	definition, _ := c.resolver.Definition(metadata.Key{Type: metadata.TypeView, Name: object}) // only a view that has one is a dependency
	view, _ := definition.(*metadata.View)
	for _, form := range view.Forms() {
		if form.IsPublic() {
			return Find[metadata.View](c, metadata.TypeView, object) != nil
		}
	}
	return false
}

// public checks that a guest, who may read nothing, can send a form. sections is the path of its sections.
func (c formCheck) public(at, sections problem.Path, form *CompiledForm, object *metadata.Object) {
	switch {
	case object.Sharing() == metadata.ControlledByParent:
		c.Errorf(at.Key("sharing"), "a stranger cannot add to a parent record, and %s is controlled_by_parent; take submissions in an object of their own", object.Name)
	case len(object.RequiredPermissions.Create) > 0 || !object.Enable.Allows("create"):
		c.Errorf(at.Key("sharing"), "a stranger cannot create records of %s, because of its requiredPermissions or enable; take submissions in an object of their own", object.Name)
	}
	if len(form.Subforms) > 0 {
		c.Errorf(at.Key("subforms"), "a public form creates one record; remove this key")
	}
	if after := form.SubmitBehavior; after != nil && linkToken.MatchString(after.URL) {
		c.Errorf(at.Key("submitBehavior.url"), "a stranger is told nothing of the record; give an address without tokens")
	}
	asked := form.Asked()
	if len(asked) == 0 {
		c.Missingf(at.Key("sections"), `a public form offers only the fields that it lists; give sections such as [{"fields": ["name"]}]`)
	}
	for i, section := range form.AllSections() {
		if section.Group != "" {
			c.Errorf(sections.Index(i).Key("group"), "a public form names each of its fields; list them in fields")
		}
		for j, listed := range section.Fields {
			if f := object.Field(listed.Field); f != nil && slices.Contains(asked, f.Name) {
				c.publicField(fieldPath(sections.Index(i).Key("fields").Index(j), listed.IsBare), object, f)
			}
		}
	}
	c.publicFlows(at, form, object)
}

func (c formCheck) publicField(at problem.Path, object *metadata.Object, f *metadata.Field) {
	const instead = "leave it out, and if it needs a value give one in the form's defaults"
	inUniqueIndex := slices.ContainsFunc(object.Indexes, func(index metadata.Index) bool { return index.Unique.On() && slices.Contains(index.Fields, f.Name) })
	switch {
	case f.Target() != "":
		c.Errorf(at, "a stranger may read no records, so cannot choose one for %s; ask with a select or text field, or give a value in the form's defaults", f.Name)
	case f.IsServerSet() || f.Readonly:
		c.Errorf(at, "%s is read-only; %s", f.Name, instead)
	case f.IsMasked() || f.Internal || len(f.RequiredPermissions) > 0 || f.MaskingRule != nil:
		c.Errorf(at, "%s is secret, masked or guarded, so a stranger cannot fill it in; %s", f.Name, instead)
	case f.IsUnique() || inUniqueIndex:
		c.Warnf(at, "%s is unique, and a stranger must not learn which values are taken; a repeated one gets the usual thanks, creates no record, and is sent to the admins' inboxes", f.Name)
	}
}

// publicFlows checks that something gives each required field its value, and warns of the flows that will fail for
// a guest.
func (c formCheck) publicFlows(at problem.Path, form *CompiledForm, object *metadata.Object) {
	flowFills := false
	for _, flow := range c.FlowsOn(object.Name) {
		trigger := gjson.GetBytes(flow.StartConfig(), "triggerType").Str
		if !flow.Enabled() || !strings.HasSuffix(trigger, "-create") && !strings.HasSuffix(trigger, "-write") {
			continue
		}
		Find[metadata.Flow](c.Context, metadata.TypeFlow, flow.Name)
		before := strings.Contains(trigger, "-before-")
		flowFills = flowFills || before
		if !flow.RunsAsSystem() && slices.ContainsFunc(flow.Nodes, func(node metadata.FlowNode) bool {
			return strings.HasSuffix(node.Type, "_record") && (!before || node.Type != "update_record")
		}) {
			c.Warnf(at.Key("sharing"), `the flow %s would run with a stranger's rights, and fail to read or write records; give it "runAs": "system"`, flow.Name)
		}
	}
	asked := form.Asked()
	for _, section := range form.AllSections() {
		if slices.ContainsFunc(section.Fields, func(f metadata.FormField) bool { return object.Field(f.Field) == nil }) {
			return // the unknown field, which has been reported, may be a required one
		}
	}
	for name, f := range object.Fields.All() {
		preset := slices.ContainsFunc(form.Initial, func(v *Value) bool { return v.Field == f })
		if f.IsRequired() && !f.IsServerSet() && !f.HasDefault() && !preset && !flowFills && !slices.Contains(asked, name) {
			c.Errorf(at.Key("sharing"), "%s is required, and a stranger could not give it; list it, or give it a value in the form's defaults", name)
		}
	}
}
