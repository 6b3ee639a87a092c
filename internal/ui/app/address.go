package app

import (
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/ui/page"
	"github.com/draftgate/draftgate/internal/ui/richtext"
)

// address adds query parameters to a path. params alternates names and values, and empty values are left out.
func address(path string, params ...string) string {
	query := url.Values{}
	for i := 0; i < len(params); i += 2 {
		if params[i+1] != "" {
			query.Add(params[i], params[i+1])
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

// here returns the page's own address with some parameters replaced. An empty value removes its parameter.
func (v *pageRequest) here(params ...string) string {
	query := v.URL.Query()
	query.Del(editedParam)
	for i := 0; i < len(params); i += 2 {
		if query.Del(params[i]); params[i+1] != "" {
			query.Set(params[i], params[i+1])
		}
	}
	return strings.TrimSuffix(v.URL.Path+"?"+query.Encode(), "?")
}

// back is where a form was opened from, if that is a page of the app.
func back(r *page.Request, otherwise string) string {
	from := r.Form.Get("back")
	if path, _, _ := strings.Cut(from, "?"); strings.HasPrefix(path, appRoot+"/") && !strings.Contains(path, "..") {
		return from
	}
	return otherwise
}

func withParam(url, name, value string) string {
	if path, query, ok := strings.Cut(url, "?"); ok {
		return address(path, name, value) + "&" + query
	}
	return address(url, name, value)
}

// about returns the page's own address with its record ids replaced by ids.
func (v *pageRequest) about(ids []string) string {
	query := v.URL.Query()
	query["record"] = ids
	return v.URL.Path + "?" + query.Encode()
}

// appLink returns an address from metadata or a flow, or "" if it is not safe.
// ObjectStack's /{object} and /{object}/{id} become the pages of this app.
func (v *pageRequest) appLink(link string) string {
	if !richtext.IsSafeURL(link) {
		return ""
	}
	path, isPath := strings.CutPrefix(link, "/")
	if name, _, _ := strings.Cut(path, "/"); isPath && v.data.Catalog.Object(name) != nil {
		return v.root + "/objects" + link
	}
	return link
}

var urlToken = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{[^}]*\}`) })

// expand fills in the ${param.x} and ${ctx.x} of an address. A value is escaped, so it cannot change the rest.
func (v *pageRequest) expand(link, id string, params map[string]any) string {
	user := v.Principal.User
	values := compile.LinkValues(id, user.ID, user.Email)
	for name, given := range params {
		values["param."+name] = value.Text(given)
	}
	return urlToken().ReplaceAllStringFunc(link, func(token string) string {
		return strings.ReplaceAll(url.QueryEscape(values[token[2:len(token)-1]]), "+", "%20")
	})
}
