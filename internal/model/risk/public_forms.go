package risk

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// opening is what a public form lets strangers write.
type opening struct {
	at   problem.Path
	form *metadata.FormView
	// asked and presets have the fields that the sender fills in and that the form does, each with what bounds its value.
	asked, presets map[catalog.FieldID]string
	fields         map[catalog.FieldID]*metadata.Field
}

// openings returns the public forms of an object by their links.
func openings(c *catalog.Catalog, object string) map[string]*opening {
	view, compiled := catalog.Lookup[metadata.View, compile.CompiledView](c, metadata.TypeView, object)
	def := c.Objects().Object(object)
	if compiled == nil || def == nil {
		return nil
	}
	all := map[string]*opening{}
	for key, form := range view.Forms() {
		if !form.IsPublic() {
			continue
		}
		o := &opening{at: problem.Path("formViews").Key(key), form: form, asked: map[catalog.FieldID]string{}, presets: map[catalog.FieldID]string{}, fields: map[catalog.FieldID]*metadata.Field{}}
		if form == view.Form {
			o.at = "form"
		}
		note := func(into map[catalog.FieldID]string, f *metadata.Field, bounds ...any) {
			id, _ := c.FieldID(object, f.Name)
			encoded, _ := json.Marshal(bounds, json.Deterministic(true)) // they came from JSON
			into[id], o.fields[id] = string(encoded), f
		}
		for _, name := range form.Asked() {
			if f := def.Field(name); f != nil {
				note(o.asked, f, f.Type, f.Multiple, f.Accept, f.MaxSize)
			}
		}
		for _, preset := range orZero(compiled.Forms[key]).Initial {
			source := ""
			if preset.Program != nil {
				source = preset.Program.Source()
			}
			note(o.presets, preset.Field, preset.Literal, source)
		}
		all[form.Sharing.PublicLink] = o
	}
	return all
}

// publicForms notes what strangers can newly write to an object. A change to its view can do that, and so can one
// to the object, as when two fields swap their names.
func (j *judgement) publicForms(object string) {
	live, next := openings(j.live, object), openings(j.next, object)
	for _, link := range slices.Sorted(maps.Keys(next)) {
		was, is := orZero(live[link]), next[link]
		at := is.at.Key("sharing")
		if j.key.Type == metadata.TypeObject {
			if at = "fields"; was.form == nil {
				continue // the view's own risks say so
			}
		}
		switch asked := is.changed(is.asked, was.asked); {
		case was.form == nil:
			j.risk(AccessWidened, at, "Anyone can create records of %s at %s, without signing in. They fill in %s, and start the flows that a new record starts.", j.object(object), quote(link), list(asked, fieldTerm))
		case len(asked) > 0:
			j.risk(AccessWidened, at, "At %s anyone can now fill in %s, or give other kinds of values there, without signing in.", quote(link), list(asked, fieldTerm))
		}
		if presets := is.changed(is.presets, was.presets); len(presets) > 0 {
			j.risk(RunsAsSystem, at, "The public form at %s sets %s, past everyone's permissions.", quote(link), list(presets, fieldTerm))
		}
		j.probesAt(link, object, was.form == nil)
		if to := orZero(is.form.SubmitBehavior).URL; to != orZero(orZero(was.form).SubmitBehavior).URL {
			j.link(is.at.Key("submitBehavior"), to)
		}
	}
}

// probesAt notes the rules of an object that read other records. Whether a form is accepted then tells a stranger
// something about those.
func (j *judgement) probesAt(link, object string, isNew bool) {
	if !isNew && j.key.Type != metadata.TypeObject {
		return
	}
	// A rule also changes with a formula that it reads, so the two versions are compared by all that they depend on.
	known := map[problem.Path]bool{}
	for _, o := range j.outlets(objectKey(object), false) {
		known[o.at] = !isNew
	}
	redefined := j.changedFields(orZero(j.live.Objects().Object(object)), j.next.Objects().Object(object)).redefined
	for _, o := range outletsOf(j.next, objectKey(object)) {
		reads := j.withSources(o.reads)
		readsOthers := slices.ContainsFunc(reads, func(f expr.Read) bool { return f.Object != object || orZero(fieldOf(j.next, f)).Target() == object })
		changes := !known[o.at] || slices.ContainsFunc(reads, func(f expr.Read) bool { return f.Object == object && redefined[f.Field] })
		if at := o.at; o.tests != nil && readsOthers && changes {
			if j.key.Type != metadata.TypeObject {
				at = ""
			}
			j.risk(AccessWidened, at, "At %s anyone can find out what %s accepts, and that depends on other records.", quote(link), o.term())
		}
	}
}

// changed returns the fields that now has and before lacks or bounds differently, by name.
func (o *opening) changed(now, before map[catalog.FieldID]string) (fields []*metadata.Field) {
	for id, bounds := range now {
		if before[id] != bounds {
			fields = append(fields, o.fields[id])
		}
	}
	slices.SortFunc(fields, func(a, b *metadata.Field) int { return strings.Compare(a.Name, b.Name) })
	return fields
}
