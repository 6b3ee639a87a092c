package published

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/check"
	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/expr"
	"github.com/draftgate/draftgate/internal/filter"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/records"
	"github.com/draftgate/draftgate/internal/value"
)

// formRequest says which record a form is for. Without an id it is for a new one.
type formRequest struct {
	object, id, form string
	// presets are values that the form starts with.
	presets map[string]any
}

// editor is a record's form with what it holds now.
type editor struct {
	*visit
	object *object
	form   *check.CompiledForm
	// stored is nil for a new record.
	stored   *records.Record
	sections []*section
	editable []string
	// texts is what each field's inputs hold, and values the record as it would be saved.
	texts  map[string][]string
	values map[string]any
	// unseen are the presets that have no input.
	unseen map[string]any
}

func (v *visit) editor(request formRequest) (e *editor, err error) {
	e = &editor{visit: v, texts: map[string][]string{}, values: map[string]any{}, unseen: map[string]any{}}
	if request.id == "" {
		e.object, err = v.need(request.object, "create")
	} else if e.object, err = v.need(request.object, "update"); err == nil {
		e.stored, err = v.data.Get(request.object, request.id)
	}
	if err != nil {
		return nil, err
	}
	if e.editable, err = v.data.Editable(request.object); err != nil {
		return nil, err
	}
	e.form = e.object.form(request.form)
	e.layOut(request.form == "")

	presets := e.presets(request.presets)
	for f := range e.object.Def.AllFields() {
		held, isPreset := presets[f.Name]
		if isPreset && !isPlaced(e.sections, f.Name) && slices.Contains(e.editable, f.Name) {
			e.unseen[f.Name] = held
		} else if !isPreset {
			held = e.initial(f)
		}
		e.texts[f.Name], e.values[f.Name] = textsOf(f, held, v.zone), held
		if e.isPosted(f) {
			e.texts[f.Name] = v.PostForm[inputPrefix+f.Name]
			e.values[f.Name], _ = parse(f, e.texts[f.Name], v.zone) // saving reports what cannot be read
		}
	}
	return e, nil
}

// layOut adds to the form's sections the fields without which a new record cannot
// be saved. The default form also gets the other fields, so that each can be edited somewhere.
func (e *editor) layOut(isDefault bool) {
	e.sections = e.object.sections(e.form)
	rest := &section{Label: "More", Columns: 2}
	fields := e.object.ownFields()
	if e.stored != nil && e.object.Def.Field(metadata.OwnerID) == metadata.SystemField(metadata.OwnerID) {
		fields = append(fields, metadata.SystemField(metadata.OwnerID))
	}
	for _, f := range fields {
		needed := e.stored == nil && f.IsRequired() && !f.HasDefault()
		if !isPlaced(e.sections, f.Name) && !hides(e.form, f.Name) && slices.Contains(e.editable, f.Name) && (needed || isDefault && e.stored != nil) {
			rest.fields = append(rest.fields, placedField{CompiledField: cmp.Or(e.object.Compiled.Fields[f.Name], &check.CompiledField{Field: f})})
		}
	}
	e.sections = append(e.sections, rest)
}

// presets are the form's defaults for a new record, overlaid by those given and those in the address.
func (e *editor) presets(given map[string]any) map[string]any {
	presets := map[string]any{}
	if e.stored == nil {
		for _, initial := range e.form.Initial {
			presets[initial.Field.Name], _ = initial.Eval(e.env(nil)) // one that fails leaves the input empty
		}
		for param, texts := range e.URL.Query() {
			if name, ok := strings.CutPrefix(param, inputPrefix); ok && e.object.field(name) != nil {
				presets[name], _ = parse(e.object.field(name), texts, e.zone)
			}
		}
	}
	maps.Copy(presets, given)
	return presets
}

// initial is a field's stored value, or for a new record its default unless that depends on other fields.
func (e *editor) initial(f *metadata.Field) (v any) {
	if e.stored != nil {
		v, _ = e.stored.Field(f.Name)
	} else if compiled := e.object.Compiled.Fields[f.Name]; compiled != nil && compiled.Default != nil && !f.IsMasked() {
		if program := compiled.Default.Program; program == nil || len(program.Fields(e.object.Name)) == 0 {
			v, _ = compiled.Default.Eval(e.env(nil))
		}
	}
	return v
}

func (e *editor) isPosted(f *metadata.Field) bool { return e.PostForm.Has(wasPrefix + f.Name) }

// was is the fingerprint of a field's stored value.
func (e *editor) was(f *metadata.Field) string {
	return fingerprint(f, textsOf(f, e.initial(f), e.zone), e.zone)
}

func (e *editor) isFixed(f placedField) bool {
	if !slices.Contains(e.editable, f.Name) || f.settings.Readonly || e.stored != nil && f.settings.Immutable {
		return true
	}
	if f.ReadonlyWhen == nil || e.stored == nil {
		return false
	}
	vars := &expr.RecordVars{Record: e.stored, Previous: e.stored, User: e.rights.User()}
	if master := e.object.Def.Master(); master != nil {
		if parent, err := e.data.Get(master.Target(), value.Text(e.initial(master))); err == nil {
			vars.Parent = parent
		}
	}
	locked, _ := f.ReadonlyWhen.Test(&expr.Env{Vars: vars, Now: e.data.Now, Follow: e.followOrFail}) // if it cannot be told here, saving tells
	return locked
}

// inputs fills the sections with their controls.
func (e *editor) inputs() ([]*section, error) {
	for _, s := range e.sections {
		s.Conditional, s.Hidden = s.when != nil, !e.shows(e.values, s.when)
		for _, f := range s.fields {
			in := &input{Name: f.Name, Control: "fixed"}
			var err error
			if fixed := e.isFixed(f); fixed && e.stored == nil {
				continue
			} else if fixed {
				in.Fixed = e.cellOf(f.Field, e.stored, false)
			} else if in, err = e.input(f); err != nil {
				return nil, err
			}
			in.Label, in.Wide = f.label(), in.Wide || f.isWide()
			in.Conditional, in.Hidden = f.when != nil || f.VisibleWhen != nil, !e.shows(e.values, f.when, f.VisibleWhen)
			s.Inputs = append(s.Inputs, in)
		}
	}
	return slices.DeleteFunc(e.sections, func(s *section) bool { return len(s.Inputs) == 0 }), nil
}

func (e *editor) input(f placedField) (*input, error) {
	offered := f.Offered
	for _, ref := range f.DependsOn {
		target := e.data.Catalog.Objects().Object(f.Target())
		if held := e.values[ref.Field]; target != nil && held != nil && target.Field(cmp.Or(ref.Param, ref.Field)) != nil {
			if narrowed, err := filter.Condition(target.Field(cmp.Or(ref.Param, ref.Field)), "$eq", held); err == nil {
				offered = filter.And(offered, narrowed)
			}
		}
	}
	shown := f.Field
	if e.rights.Masked(e.object.Name, f.Name) { // a date's or number's input would drop the mask, and so the value
		shown = &metadata.Field{Name: f.Name, Type: metadata.FieldText, Required: f.Required, Description: "Shown in part. To change it, type all of it."}
	}
	in, err := e.newInput(shown, e.texts[f.Name], offered)
	if err != nil {
		return nil, err
	}
	in.Required = in.Required || f.settings.Required
	in.Help, in.Placeholder = f.settings.HelpText.Or(in.Help), f.settings.Placeholder.Or(in.Placeholder)
	if in.Was = e.was(f.Field); e.isPosted(f.Field) {
		in.Was = e.PostForm.Get(wasPrefix + f.Name)
	}
	if len(f.settings.Options) > 0 {
		in.offer(f.Field, writtenChoices(f.settings.Options))
	}
	if len(f.OptionVisibleWhen) > 0 {
		in.Narrowed = true
		in.offer(f.Field, slices.DeleteFunc(in.Choices, func(c choice) bool { return !e.shows(e.values, f.OptionVisibleWhen[c.Value]) }))
	}
	return in, nil
}

// changes are the values to write: for a stored record, only those that the person changed.
func (e *editor) changes() (map[string]any, problem.List) {
	changes := maps.Clone(e.unseen)
	var problems problem.List
	for _, s := range e.sections {
		for _, f := range s.fields {
			at, shown := problem.Path(f.Name), e.shows(e.values, s.when, f.when, f.VisibleWhen)
			if !e.isPosted(f.Field) {
				if held := e.values[f.Name]; e.stored == nil && held != nil && f.settings.Readonly && slices.Contains(e.editable, f.Name) {
					changes[f.Name] = held
				}
				continue
			}
			was, typed := e.PostForm.Get(wasPrefix+f.Name), fingerprint(f.Field, e.texts[f.Name], e.zone)
			switch v, err := parse(f.Field, e.texts[f.Name], e.zone); {
			case v == nil && err == nil && shown && f.settings.Required:
				problems.Add(problem.Invalid, at, "a value is required")
			case typed == was && (e.stored != nil || !shown || v == nil):
			case err != nil:
				problems.Add(problem.Invalid, at, "%v", err)
			case e.stored != nil && was != e.was(f.Field) && typed != e.was(f.Field):
				now := strings.Join(textsOf(f.Field, e.initial(f.Field), e.zone), ", ")
				problems.Add(problem.Conflict, at, "someone changed this to %s while you were editing; save again to replace it", problem.Quote(now))
				e.PostForm.Set(wasPrefix+f.Name, e.was(f.Field))
			default:
				changes[f.Name] = v
			}
		}
	}
	return changes, problems
}

// save writes what a record's form posted, and returns the record.
func (p *Pages) save(r *page.Request, request formRequest) (saved *records.Record, err error) {
	posted := maps.Clone(r.PostForm)
	err = p.app.Records.Write(r.Context(), r.Principal, func(data *records.Session) error {
		r.PostForm = maps.Clone(posted) // a conflict changes it, and the transaction may run again
		e, err := newVisit(r, data).editor(request)
		if err != nil {
			return err
		}
		changes, problems := e.changes()
		if saved = e.stored; saved == nil {
			saved, err = data.Create(request.object, changes)
		} else if len(changes) > 0 {
			saved, err = data.Update(request.object, request.id, changes)
		}
		if len(problems) > 0 && (err == nil || isRefusal(err)) {
			return withProblemsOf(r, err, problems)
		}
		return err
	})
	return saved, err
}

// withProblemsOf adds what a write was refused for to a form's own problems, so
// that one answer lists all. As an error, it also undoes the write.
func withProblemsOf(r *page.Request, refusal error, problems problem.List) error {
	if refusal != nil {
		for _, p := range problem.Public(r.Context(), refusal).Problems {
			if !slices.ContainsFunc(problems, func(own problem.Problem) bool { return own.Path == p.Path }) {
				problems = append(problems, p)
			}
		}
	}
	return problems.Err()
}

// recordForm is the form for a record, with what it was refused for.
func (v *visit) recordForm(request formRequest, refusal error) (*form, *object, error) {
	e, err := v.editor(request)
	if err != nil {
		return nil, nil, err
	}
	o := e.object
	f := &form{Title: "New " + o.Label, Description: string(e.form.Description), Submit: "Create", Inert: v.inert, Cancel: back(v.Request, o.URL)}
	f.Crumbs = []entry{{Label: o.Plural, URL: o.URL}}
	if e.stored != nil {
		f.Title, f.Submit, f.Cancel = "Edit "+o.Label, "Save", back(v.Request, o.recordURL(request.id))
		f.Crumbs = append(f.Crumbs, entry{Label: titleOf(o.Def, e.stored), URL: o.recordURL(request.id)})
	}
	f.Sections, err = e.inputs()
	v.blame(f, refusal)
	return f, o, err
}

func (p *Pages) recordFormPage(r *page.Request) error {
	request := formRequest{object: r.PathValue("object"), id: r.PathValue("id"), form: r.Form.Get("form")}
	var refusal error
	if isSaving(r) {
		var saved *records.Record
		if saved, refusal = p.save(r, request); refusal == nil {
			return p.afterSaving(r, request, saved)
		}
	}
	return p.show(r, func(v *visit) (content, error) {
		f, o, err := v.recordForm(request, refusal)
		if err != nil {
			return content{}, err
		}
		return content{template: "form", title: f.Title, body: f, section: o.URL}, nil
	})
}

// afterSaving goes where the form says, else back, else to the record if its writer may see it.
func (p *Pages) afterSaving(r *page.Request, request formRequest, saved *records.Record) error {
	id, next, notice := saved.ID(), appRoot+"/", "Saved."
	if warnings := saved.Warnings(); len(warnings) > 0 {
		notice = "Saved, with a warning: " + quoted(strings.Join(warnings, "; "))
	}
	err := p.read(r, false, func(v *visit) error {
		o := v.object(request.object)
		if _, err := v.data.Get(request.object, id); err == nil && o.offers("get") {
			next = o.recordURL(id)
		} else if o.offers("list") {
			next = o.URL
		} else if o != nil {
			next = appRoot + "/create/" + o.Name
		}
		if next = back(r, next); o == nil || o.form(request.form).SubmitBehavior == nil {
			return nil
		}
		switch after := o.form(request.form).SubmitBehavior; after.Kind {
		case "thank-you":
			if thanks := strings.TrimSpace(string(after.Title + " " + after.Message)); thanks != "" {
				notice += " " + quoted(thanks)
			}
		case "continue":
			next = r.URL.RequestURI()
		case "next-record":
			next = o.URL
		case "redirect":
			next = cmp.Or(v.appLink(v.expand(after.URL, id, nil)), next)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return p.goOn(r, next, notice)
}

// goOn redirects within the console. The policy of a page with a form lets no
// post lead to another site, so such an address is offered as a link.
func (p *Pages) goOn(r *page.Request, next, notice string) error {
	if strings.HasPrefix(next, "/console/") {
		return r.Redirect(next, notice)
	}
	return p.show(r, func(*visit) (content, error) {
		return content{template: "form", title: "Continue", body: &form{Title: "Continue", Description: notice, ContinueURL: next, Cancel: back(r, appRoot+"/")}}, nil
	})
}
