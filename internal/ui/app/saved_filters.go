package app

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/savedfilter"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// savedFilters is the data of the template "saved-filters".
type savedFilters struct {
	// Entries have no URL if their filter tests a field that the list no longer has.
	Entries []entry
	// Action is where the forms post. CanSave is set if the list is narrowed or sorted in a way that has no name yet.
	Action  string
	CanSave bool
	Refusal page.Form
}

// keyMark, before a field's stable key, stands for that field in a saved query, which thus outlives a rename.
const keyMark = "#"

// renameFields returns a list's query with each field's name replaced. ok is false if rename gave "" for a filter's.
func renameFields(query url.Values, rename func(string) string) (renamed url.Values, ok bool) {
	renamed = url.Values{}
	for param := range query {
		text := query.Get(param)
		if test, name, _ := strings.Cut(param, "."); slices.Contains(filterTests, test) && text != "" {
			if param = test + "." + rename(name); param == test+"." {
				return nil, false
			}
		} else if param == "sort" {
			text = rename(text)
		}
		if text != "" && param != "page" && param != editedParam {
			renamed.Set(param, text)
		}
	}
	return renamed, true
}

// storedQuery is the request's query as it is saved.
func (v *pageRequest) storedQuery(o *object) string {
	query, _ := renameFields(v.URL.Query(), func(name string) string {
		if key, declared := o.Keys[name]; declared {
			return keyMark + strconv.Itoa(int(o.FirstKey(key)))
		}
		return name
	})
	return query.Encode()
}

// savedURL returns the address of a saved filter, or "" if leaving out a field would make it select more than it did.
func (o *object) savedURL(f savedfilter.Filter) string {
	stored, _ := url.ParseQuery(f.Query) // storedQuery wrote it
	query, ok := renameFields(stored, func(name string) string {
		if key, err := strconv.ParseUint(strings.TrimPrefix(name, keyMark), 10, 32); err == nil {
			name = o.NameOf(uint32(key))
		}
		if o.testable(name) == nil {
			return ""
		}
		return name
	})
	if _, err := o.list(query.Get("view")); !ok || err != nil {
		return ""
	}
	return o.URL + "?" + query.Encode()
}

func (v *pageRequest) ownFilters(o *object) savedfilter.Collection {
	return savedfilter.Collection{UserID: v.Principal.User.ID, ObjectID: o.ID}
}

// savedFilters returns nil if the person has none for the object, and there is nothing to save.
func (v listBuilder) savedFilters(o *object, bar *filterBar) (*savedFilters, error) {
	if v.inert {
		return nil, nil
	}
	all, err := v.ownFilters(o).All(v.data.Tx)
	shown, current := &savedFilters{Action: v.here(), CanSave: bar != nil && bar.IsSet || v.Form.Get("sort") != ""}, v.storedQuery(o)
	for _, f := range all {
		shown.Entries = append(shown.Entries, entry{Label: f.Name, URL: o.savedURL(f), Current: f.Query == current})
		shown.CanSave = shown.CanSave && f.Query != current
	}
	if len(all) == 0 && !shown.CanSave {
		return nil, err
	}
	return shown, err
}

// changeSavedFilters saves the list's filter under a name, or removes a saved one.
func (p *Pages) changeSavedFilters(r *page.Request) error {
	notice, next := "The filter is saved. Only you see it.", ""
	refusal := p.app.Records.Write(r.Context(), r.Principal, func(data *records.Session) error {
		v := newPageRequest(r, data)
		o, err := v.need(r.PathValue("object"), "list")
		if err != nil {
			return err
		}
		if next = v.here(); r.PostForm.Has("remove") {
			notice = "The filter is removed."
			return v.ownFilters(o).Remove(data.Tx, r.PostForm.Get("remove"))
		}
		return v.ownFilters(o).Save(data.Tx, savedfilter.Filter{Name: r.PostForm.Get("name"), Query: v.storedQuery(o)})
	})
	if refusal == nil {
		return r.Redirect(next, notice)
	}
	return p.show(r, func(v *pageRequest) (content, error) {
		c, err := v.listPage()
		if err != nil {
			return c, err
		}
		saved := c.body.(*listView).Saved
		if saved == nil {
			return c, refusal
		}
		saved.Refusal, saved.CanSave = r.Refused(refusal), true
		return c, nil
	})
}
