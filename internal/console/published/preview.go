package published

import (
	"cmp"
	"html/template"
	"net/url"

	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/metadata"
)

// excerptRows is how many records the review page shows of a grid or of a lane.
const excerptRows = 5

// excerpt is a draft as the review page shows it, with links to its whole pages.
type excerpt struct {
	List      *listView
	Dashboard dashboard
	Links     []entry
}

// Preview shows a drafted view, dashboard or report on real records, as part of
// another page, which must link to this package's stylesheet. Unless drawn is set it gives
// only links. It is empty for any other item, and for one that the person cannot see.
func (p *Pages) Preview(r *page.Request, key metadata.Key, drawn bool) (template.HTML, error) {
	if key.Type != metadata.TypeView && key.Type != metadata.TypeDashboard && key.Type != metadata.TypeReport {
		return "", nil
	}
	var e excerpt
	err := p.read(r, true, func(v *visit) (err error) {
		if key.Type == metadata.TypeView {
			e, err = v.viewExcerpt(key.Name, drawn)
			return err
		}
		whole := v.figuresURL(key.Type, key.Name)
		if whole == "" {
			return notFound(string(key.Type), key.Name)
		}
		if e.Links = []entry{{Label: "Open the preview", URL: whole}}; drawn && key.Type == metadata.TypeDashboard {
			e.Dashboard, err = v.dashboard(key.Name)
		} else if drawn {
			e.Dashboard, err = v.report(key.Name)
		}
		return err
	})
	if isRefusal(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return templates.Fragment("preview", "excerpt", e)
}

func (v *visit) viewExcerpt(name string, drawn bool) (e excerpt, err error) {
	o, err := v.need(name, "list")
	if err != nil || o.view == nil {
		return e, cmp.Or(err, notFound("view", name))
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
	// The list's own links lead to its page, and not to the review.
	request := *v.Request
	request.Request = v.Clone(v.Context())
	request.URL, request.Form = &url.URL{Path: o.URL}, nil
	v.Request = &request
	if e.List, err = v.listView(o, o.lists()[0]); err != nil {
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
