package app

import (
	"cmp"
	"html/template"
	"net/url"
	"slices"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/page"
)

const (
	// maxDrawn is how many drafts one page draws on real records. The others only link to their previews.
	maxDrawn = 6
	// excerptRows is how many records the review page shows of a grid or of a lane.
	excerptRows = 5
)

// excerpt is a draft as the review page shows it, with links to its whole pages.
type excerpt struct {
	List      *listView
	Dashboard dashboard
	Links     []entry
}

// newReadRequest returns the request for a page of the app or, with drafts, of a preview.
func newReadRequest(r *page.Request, data *records.Session, drafts bool) (v *pageRequest, err error) {
	if !drafts {
		return newPageRequest(r, data), nil
	}
	root := previewRoot
	if user := r.PathValue("as"); user != "" {
		if data, err = data.PreviewAs(user); err != nil {
			return nil, err
		}
		root = previewAsRoot + user
	}
	v = newPageRequest(r, data)
	v.root, v.inert = root, true
	return v, nil
}

// Previews renders the views, dashboards and reports among drafts on real records, leaving out what the person cannot
// see. The page that embeds the fragments must link to this package's stylesheet.
func (p *Pages) Previews(r *page.Request, drafts []metadata.Key) (map[metadata.Key]template.HTML, error) {
	drafts = slices.DeleteFunc(slices.Clone(drafts), func(key metadata.Key) bool {
		return key.Type != metadata.TypeView && key.Type != metadata.TypeDashboard && key.Type != metadata.TypeReport
	})
	if len(drafts) == 0 {
		return nil, nil
	}
	var excerpts map[metadata.Key]excerpt
	err := p.read(r, true, func(v *pageRequest) error {
		excerpts = map[metadata.Key]excerpt{}
		for _, key := range drafts {
			if e, err := v.excerpt(key, len(excerpts) < maxDrawn); err == nil {
				excerpts[key] = e
			} else if !isRefusal(err) {
				return err
			}
		}
		return nil
	})
	if isRefusal(err) { // the person may read no records
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	previews := make(map[metadata.Key]template.HTML, len(excerpts))
	for key, e := range excerpts {
		if previews[key], err = templates.Fragment("preview", "excerpt", e); err != nil {
			return nil, err
		}
	}
	return previews, nil
}

// excerpt returns a draft's preview. It holds only links unless drawn is true.
func (v *pageRequest) excerpt(key metadata.Key, drawn bool) (e excerpt, err error) {
	if key.Type == metadata.TypeView {
		return v.viewExcerpt(key.Name, drawn)
	}
	whole := v.figuresURL(key.Type, key.Name)
	if whole == "" {
		return e, notFound("item")
	}
	if e.Links = []entry{{Label: "Open the preview", URL: whole}}; drawn && key.Type == metadata.TypeDashboard {
		e.Dashboard, err = figureBuilder{v}.dashboard(key.Name)
	} else if drawn {
		e.Dashboard, err = figureBuilder{v}.report(key.Name)
	}
	return e, err
}

func (v *pageRequest) viewExcerpt(name string, drawn bool) (e excerpt, err error) {
	o, err := v.need(name, "list")
	if err != nil || o.view == nil {
		return e, cmp.Or(err, notFound("view"))
	}
	for _, l := range o.lists() {
		e.Links = append(e.Links, entry{Label: "List: " + l.label(), URL: address(o.URL, "view", l.Key)})
	}
	for key := range o.view.Forms() {
		e.Links = append(e.Links, entry{Label: "Form: " + key, URL: address(previewRoot+"/create/"+name, "form", key)})
	}
	if !drawn {
		return e, nil
	}
	if e.List, err = (listBuilder{v.at(o.URL)}).listView(o, o.lists()[0]); err != nil {
		return e, err
	}
	if g := e.List.Grid; g != nil {
		g.Rows = g.Rows[:min(len(g.Rows), excerptRows)]
	} else if b := e.List.Board; b != nil {
		for _, l := range b.Lanes {
			l.Cards = l.Cards[:min(len(l.Cards), excerptRows)]
		}
	}
	return e, nil
}

// at returns a copy of the request with another path, so that a list's links lead to its own page and not to the
// review.
func (v *pageRequest) at(path string) *pageRequest {
	elsewhere, request := *v, *v.Request
	request.Request = v.Clone(v.Context())
	request.URL, request.Form = &url.URL{Path: path}, nil
	elsewhere.Request = &request
	return &elsewhere
}
