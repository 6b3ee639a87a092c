package page

import (
	"html/template"
	"regexp"
	"sync"
	"time"
)

// Time shows an instant. Render converts it to the viewer's time zone.
func Time(t time.Time) template.HTML {
	return template.HTML(`<time datetime="` + t.UTC().Format(time.RFC3339) + `">` + t.Format("2 Jan 2006, 15:04 MST") + `</time>`)
}

// shownTime finds what Time has written. Templates escape any other "<".
var shownTime = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<time datetime="([^"]+Z)">[^<]*</time>`) })

// InZone shows a fragment's instants in the viewer's time zone, as Render does for a page.
func (r *Request) InZone(fragment template.HTML) template.HTML {
	return template.HTML(r.inViewersZone([]byte(fragment)))
}

// inViewersZone rewrites the instants of a page, since a template's functions do not know the request.
func (r *Request) inViewersZone(page []byte) []byte {
	zone := sync.OnceValue(r.Zone)
	return shownTime().ReplaceAllFunc(page, func(shown []byte) []byte {
		instant, err := time.Parse(time.RFC3339, string(shownTime().FindSubmatch(shown)[1]))
		if err != nil {
			return shown
		}
		return []byte(Time(instant.In(zone())))
	})
}
