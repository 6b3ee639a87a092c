package app

import (
	"net/url"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/datachange"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// changeAllButtons lead from a list to a data change of all the records that it selects.
func (v listBuilder) changeAllButtons(o *object) (buttons []button) {
	for _, offer := range [][2]string{{"update", "Change all that match"}, {"delete", "Delete all that match"}} {
		if query := v.URL.Query(); !v.inert && o.offers(metadata.APIMethod(offer[0])) {
			query.Del("page")
			query.Set("do", offer[0])
			buttons = append(buttons, button{Label: offer[1], Class: "small quiet", URL: appRoot + "/change-all/" + o.Name + "?" + query.Encode()})
		}
	}
	return buttons
}

// changeAll is an update or a delete of the records of the list that the address describes.
type changeAll struct {
	listBuilder
	object *object
	op     datachange.Op
	where  *filter.Filter
	// offered are the fields that can be changed, and chosen those that the person has picked.
	offered, chosen []*metadata.Field
}

func newChangeAll(v *pageRequest) (c changeAll, err error) {
	c = changeAll{listBuilder: listBuilder{v}, op: datachange.Update}
	if v.Form.Get("do") == string(datachange.Delete) {
		c.op = datachange.Delete
	}
	for _, method := range []metadata.APIMethod{"list", metadata.APIMethod(c.op)} {
		if c.object, err = v.need(v.PathValue("object"), method); err != nil {
			return c, err
		}
	}
	l, err := v.shownList(c.object)
	if err != nil {
		return c, err
	}
	if c.where, err = c.wholeFilter(c.object, l); err != nil {
		return c, err
	}
	editable, err := v.data.Editable(c.object.Name)
	for _, name := range editable {
		if f := c.object.field(name); f != nil && !f.Hidden && f.Kind() != metadata.KindFile && c.op == datachange.Update {
			if c.offered = append(c.offered, f); slices.Contains(v.Form["field"], name) {
				c.chosen = append(c.chosen, f)
			}
		}
	}
	return c, err
}

// wholeFilter selects the records of the list that the address describes, on all its pages.
func (v listBuilder) wholeFilter(o *object, l list) (*filter.Filter, error) {
	bar, chosen := v.filterBar(o, l)
	if slices.ContainsFunc(bar.Fields, func(f *fieldFilter) bool { return f.Problem != "" }) {
		return nil, problem.Refuse(problem.Invalid, "", "one of the list's filters has a mistake; go back and correct it")
	}
	return filter.And(l.Where, v.entryFilter(), v.choosePreset(new(listView), o, l), chosen), nil
}

// listQuery is the address's parameters that describe the list.
func (c changeAll) listQuery() url.Values {
	query := c.URL.Query()
	query.Del("do")
	query.Del("field")
	return query
}

// input returns what the form posted as a draft.
func (c changeAll) input() (datachange.DraftInput, error) {
	in := datachange.DraftInput{Op: c.op, ObjectName: c.object.Name, Filter: c.where, Viewer: c.zone, FromPage: true}
	if c.op == datachange.Delete {
		return in, nil
	}
	in.Values = map[string]any{}
	var problems problem.List
	for _, f := range c.chosen {
		texts := c.PostForm[inputPrefix+f.Name]
		if c.lookups().isSearched(f) {
			found, err := c.lookups().search(f, texts, nil)
			if err != nil {
				return in, err
			}
			if texts = found.held; !found.decided {
				problems = append(problems, undecided(f.Name))
			}
		}
		var err error
		if in.Values[f.Name], err = parse(f, texts, c.zone); err != nil {
			problems.Add(problem.Invalid, problem.Path(f.Name), "%s", problem.WordsOf(err))
		} else if in.Values[f.Name] == nil && f.IsRequired() {
			problems.Add(problem.Invalid, problem.Path(f.Name), "a value is required")
		}
	}
	return in, problems.Err()
}

func (p *Pages) changeAllPage(r *page.Request) error {
	var refusal error
	if isSaving(r) {
		var in datachange.DraftInput
		refusal = p.read(r, false, func(v *pageRequest) error {
			c, err := newChangeAll(v)
			if err == nil {
				in, err = c.input()
			}
			return err
		})
		if refusal == nil {
			var drafted *datachange.Change
			if drafted, refusal = p.app.DataChanges.Draft(r.Context(), r.Principal, in); refusal == nil {
				return r.Redirect(datachange.Path+"/"+drafted.ID, "")
			}
		}
	}
	return p.show(r, func(v *pageRequest) (content, error) {
		c, err := newChangeAll(v)
		if err != nil {
			return content{}, err
		}
		return c.page(refusal)
	})
}

// page asks which fields to change, and then for their values.
func (c changeAll) page(refusal error) (content, error) {
	o := c.object
	found, err := c.data.Query(records.Query{Object: o.Name, Where: c.where, CountTo: countTo})
	if err != nil {
		return content{}, err
	}
	f := &form{
		Title: "Change all that match", Submit: "Preview", Crumbs: []entry{{Label: o.Plural, URL: o.URL}}, Cancel: o.URL + "?" + c.listQuery().Encode(),
		Description: "Records that match: " + totalOf(found) + ". Nothing happens until you have seen a preview and applied it.",
	}
	if c.op == datachange.Delete {
		f.Title = "Delete all that match"
	} else if len(c.chosen) == 0 {
		body := struct {
			*form
			Kept   url.Values
			Fields []choice
		}{form: f, Kept: c.listQuery()}
		for _, field := range c.offered {
			body.Fields = append(body.Fields, choice{Value: field.Name, Label: labelOf(field)})
		}
		return content{template: "change_all", title: f.Title, body: body, section: o.URL}, nil
	} else {
		f.Sections = []*section{{Columns: 1, Description: "Each record gets these values. An input that you leave empty clears its field."}}
	}
	for _, field := range c.chosen {
		in, err := c.newInput(field, c.PostForm[inputPrefix+field.Name], nil)
		if err != nil {
			return content{}, err
		}
		f.Sections[0].Inputs = append(f.Sections[0].Inputs, in)
	}
	c.finish(f, refusal)
	return content{template: "form", title: f.Title, body: f, section: o.URL}, nil
}
