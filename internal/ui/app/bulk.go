package app

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/action"
	"github.com/draftgate/draftgate/internal/flow/question"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// bulkChange is a deletion, or one of a list's bulkActionDefs, on some records.
type bulkChange struct {
	*compile.CompiledBulkAction
	object *object
	ids    []string
	asked  []question.Input
}

func (v *pageRequest) bulkChange() (c bulkChange, err error) {
	if c.ids, err = ticked(v.Request); err != nil || len(c.ids) == 0 {
		return c, cmp.Or(err, errNoneTicked)
	}
	if c.object = v.object(v.PathValue("object")); c.object == nil {
		return c, notFound("kind of record")
	}
	l, err := c.object.list(v.Form.Get("view"))
	if err != nil {
		return c, err
	}
	name := v.Form.Get("do")
	defs := append(slices.Clone(l.Bulk), &compile.CompiledBulkAction{BulkAction: &metadata.BulkAction{Name: "delete", Operation: "delete"}})
	at := slices.IndexFunc(defs, func(def *compile.CompiledBulkAction) bool { return def.Name == name && def.Operation != "custom" })
	if at < 0 || !v.rights.Has(defs[at].RequiredPermissions...) {
		return c, notFound("change")
	}
	c.CompiledBulkAction = defs[at]
	if err := checkCount(c.BulkAction, c.ids); err != nil {
		return c, err
	}
	for _, param := range c.Params {
		if f := c.object.field(param.Name); f != nil && c.Operation == "update" {
			c.asked = append(c.asked, leavable(bulkInput(param, f)))
		}
	}
	_, err = v.need(c.object.Name, metadata.APIMethod(c.Operation))
	return c, err
}

var errNotOffered = problem.Refuse(problem.Invalid, "", "this is not offered for every chosen record; go back and tick others")

var errNothingFilledIn = errors.New("a bulk edit has no value to write")

func checkCount(def *metadata.BulkAction, ids []string) error {
	if def.MaxRecords > 0 && len(ids) > def.MaxRecords {
		return problem.Refuse(problem.Invalid, "", "this takes at most %s; go back and tick fewer", wording.Count(def.MaxRecords, "record"))
	}
	return nil
}

// customBulk returns the requested list's bulk settings for an action, or nil if it has none. It refuses the ticked
// records if there are too many, or if the list does not offer the action for one of them.
func (v *pageRequest) customBulk(action *action.Button, ids []string) (*compile.CompiledBulkAction, error) {
	o := v.object(v.Form.Get("object"))
	if o == nil || !v.Form.Has("view") {
		return nil, nil
	}
	l, err := o.list(v.Form.Get("view"))
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(l.Bulk, func(def *compile.CompiledBulkAction) bool {
		return def.Name == action.Name && def.Operation == "custom"
	})
	if at < 0 {
		return nil, nil
	}
	def := l.Bulk[at]
	if err := checkCount(def.BulkAction, ids); err != nil || def.VisibleWhen == nil {
		return def, err
	}
	found, err := v.data.GetMany(o.Name, ids)
	if err == nil && slices.ContainsFunc(found, func(record *records.Record) bool { return record != nil && !v.shows(record, def.VisibleWhen) }) {
		err = errNotOffered
	}
	return def, err
}

func bulkInput(param metadata.BulkParam, f *metadata.Field) question.Input {
	asked := question.Input{
		Name: f.Name, Label: param.Label.Or(labelOf(f)), Type: string(f.Type), Required: param.Required, Description: string(param.Help),
		Placeholder: string(param.Placeholder), Multiple: f.IsList(), Reference: f.Target(), Default: param.Default,
		Accept: f.Accept, MaxSize: f.MaxSize,
	}
	choices := writtenChoices(param.Options)
	if choices == nil {
		choices = optionChoices(f)
	}
	for _, c := range choices {
		asked.Options = append(asked.Options, question.Option(c))
	}
	return asked
}

// apply changes all the records, or none.
func (c bulkChange) apply(v *pageRequest) error {
	given, err := v.answers(c.asked)
	if err != nil {
		return err
	}
	maps.DeleteFunc(given, func(_ string, v any) bool { return v == nil }) // an empty input changes nothing
	for _, asked := range c.asked {
		if asked.Required && given[asked.Name] == nil {
			return problem.Refuse(problem.Invalid, problem.Path(asked.Name), "a value is required")
		}
	}
	if len(c.asked) > 0 && len(given)+len(c.Writes) == 0 {
		return errNothingFilledIn
	}
	found, err := v.data.GetMany(c.object.Name, c.ids)
	if err != nil {
		return err
	}
	for _, record := range found {
		if record == nil {
			return notFound(c.object.Label)
		}
		err := c.applyTo(v, record, given)
		if isRefusal(err) && len(found) > 1 {
			problems := slices.Clone(problem.Public(v.Context(), err).Problems)
			problems.Add(problems[0].Code, "", "%s stopped this, so no record was changed", problem.Quote(titleOf(c.object.Def, record)))
			return problems.Err()
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (c bulkChange) applyTo(v *pageRequest, record *records.Record, given map[string]any) error {
	if !v.shows(record, c.VisibleWhen) {
		return errNotOffered
	}
	if c.Operation == "delete" {
		if err := v.data.Delete(c.object.Name, record.ID()); problem.CodeOf(err) != problem.NotFound { // it may have been deleted along with an earlier record
			return err
		}
		return nil
	}
	values := map[string]any{}
	for _, write := range c.Writes {
		var err error
		if values[write.Field.Name], err = write.Eval(v.env(record)); err != nil {
			return problem.Refuse(problem.Invalid, problem.Path(write.Field.Name), "%s", write.Uncomputed())
		}
	}
	maps.Copy(values, given)
	_, err := v.data.Update(c.object.Name, record.ID(), values)
	return err
}

// notice says what the change did. Call it before apply, while the records still exist.
func (c bulkChange) notice(v *pageRequest) (string, error) {
	if c.Operation != "delete" {
		return "Updated " + wording.Count(len(c.ids), "record") + ".", nil
	}
	fallout, err := v.data.Fallout(c.object.Name, c.ids)
	if err != nil {
		return "", err
	}
	return "Deleted " + v.deletedBy(c.object.Name, len(c.ids), fallout) + ".", nil
}

// bulkPage asks before it deletes or updates records.
func (p *Pages) bulkPage(r *page.Request) error {
	var refusal error
	if isSaving(r) {
		var c bulkChange
		var notice string
		var warnings []problem.Term
		refusal = p.app.Records.Write(r.Context(), r.Principal, func(data *records.Session) (err error) {
			v := newPageRequest(r, data)
			if c, err = v.bulkChange(); err != nil {
				return err
			}
			if notice, err = c.notice(v); err == nil {
				err = c.apply(v)
			}
			warnings = data.Warnings.All()
			return err
		})
		if errors.Is(refusal, errNothingFilledIn) {
			return r.Warn(back(r, c.object.URL), "Nothing was filled in, so no record was changed.")
		}
		if refusal == nil {
			return report(r, back(r, c.object.URL), notice, warnings)
		}
	}
	return p.show(r, func(v *pageRequest) (content, error) {
		c, err := v.bulkChange()
		if err != nil {
			return content{}, err
		}
		label := c.Label.Or(words(c.Name))
		f := &form{
			Title: label, Warning: string(c.ConfirmText), Submit: c.ConfirmLabel.Or(label), Danger: c.Operation == "delete",
			Crumbs: []entry{{Label: c.object.Plural, URL: c.object.URL}}, Subjects: v.actions().subjects(c.object.Name, c.ids), Cancel: back(r, c.object.recordURL(c.ids[0])),
		}
		if f.Danger {
			if f.Description, err = v.deletionWarning(c.object.Name, c.ids); err != nil {
				return content{}, err
			}
		}
		f.Sections, err = v.questions(c.asked)
		v.finish(f, refusal)
		return content{template: "form", title: f.Title, body: f, section: c.object.URL}, err
	})
}
