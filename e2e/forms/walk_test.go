package forms

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/server"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/oauth"
)

// form is one thing that a person can send.
type form struct {
	name string
	// route is the path of the pattern to which it posts, and template the file that holds its form element.
	route, template string
	// signedOut is set for a form that people meet before they have signed in, and unused for one on a server with no user.
	signedOut, unused bool
	// open prepares what the form is about, and returns its page.
	open func(*world) string
	// typed is what goes into inputs, by name. "#" stands for "one" in the first tab and "two" in the second.
	typed map[string]string
	// words replace "one" and "two" where those would not do.
	words [2]string
	// unfold is clicked to show the inputs or the button.
	unfold, button string
	// says is part of the page that follows.
	says string
	// effect is an address and a pick for world.read, which gives once after the first tab
	// has sent the form. twice is what the second tab makes of it, or "" if that is refused.
	effect      [2]string
	once, twice string
}

func TestEveryFormThroughBackReloadADoubleClickAndASecondTab(t *testing.T) {
	for _, f := range forms {
		t.Run(f.name, f.walk)
	}
}

func (f form) walk(t *testing.T) {
	w := f.start(t)
	address, tab := f.open(w), w.tab
	one, two := cmp.Or(f.words[0], "one"), cmp.Or(f.words[1], "two")
	other := tab.Another()
	other.Visit(address)
	browser.Eval[bool](other, `fetch = () => new Promise(() => {}), true`) // it does not learn of what the first tab does
	tab.Front().Visit(address)
	checkButtons(w)

	f.fill(tab, one)
	tab.Uncache()
	tab.Visit("/healthz")
	tab.GoBack()
	if how := browser.Eval[string](tab, `performance.getEntriesByType("navigation")[0].type`); how != "back_forward" {
		t.Errorf("Back did not fetch the page anew, which came by %s", how)
	}
	f.wantTyped(t, tab, one, "after Back")
	tab.Refresh()
	f.wantTyped(t, tab, one, "after a reload")

	// A third copy races with the two clicks, as if it went to another node, and is sent again later.
	f.fill(tab, one)
	send, raced := f.copyOfPost(w), make(chan harness.Response)
	go func() { raced <- send() }()
	tab.Uncache()
	tab.PressTwice(f.button)
	answer := <-raced
	if !wasRedirected(tab) || answer.Status != http.StatusSeeOther {
		t.Fatalf("the post did not end in a redirect: %v\n%s", answer, tab.Text("body"))
	}
	if tab.Expect(f.says); f.unused {
		w.Admin = w.SignIn("one@example.com")
	}
	w.want(f.effect[0], f.effect[1], f.once)
	checkButtons(w)
	audited := w.read("audit", "events.#")
	if later := send(); !sameAnswer(answer, later) {
		t.Errorf("a repeat is answered with %v %v, and the first with %v", later, later.Header, answer.Header)
	}
	if status := tab.Refresh(); status != http.StatusOK {
		t.Errorf("a reload gives status %d:\n%s", status, tab.Text("body"))
	}
	tab.GoBack()
	if unsent := browser.Eval[[]string](tab, `[...document.querySelectorAll("form[method=post] :is(input, textarea)")]
		.filter(e => !["checkbox", "radio"].includes(e.type) && e.value !== e.defaultValue).map(e => e.name)`); len(unsent) > 0 {
		t.Errorf("after Back, %v hold what was sent, ready to be sent again", unsent)
	}
	w.want(f.effect[0], f.effect[1], f.once)
	w.want("audit", "events.#", audited)

	w.tab = other.Front()
	f.fill(other, two)
	status := other.Follow(f.button)
	if !wasRedirected(other) || (status == http.StatusOK) != (f.twice != "") || status >= http.StatusInternalServerError {
		t.Fatalf("the second tab got status %d:\n%s", status, other.Text("body"))
	}
	if f.twice != "" {
		w.want(f.effect[0], f.effect[1], f.twice)
		return
	}
	f.wantTyped(t, other, two, "after a refusal")
	checkButtons(w)
	if again := other.Refresh(); again != status {
		t.Errorf("reloading a refusal turns status %d into %d", status, again)
	}
	f.wantTyped(t, other, two, "after reloading a refusal")
	w.want(f.effect[0], f.effect[1], f.once)
}

func (f form) start(t *testing.T) *world {
	if f.unused {
		t.Parallel()
		w := &world{t: t, Server: harness.Launch(t, &harness.Server{})}
		w.tab = browser.Open(t, w.URL)
		return w
	}
	w := newWorld(t)
	if !f.signedOut {
		w.signIn()
	}
	return w
}

func (f form) fill(tab *browser.Tab, word string) {
	if f.unfold != "" && !browser.Eval[bool](tab, fmt.Sprintf(`document.querySelector(%q).parentElement.open`, f.unfold)) {
		tab.Click(f.unfold)
	}
	for name, text := range f.typed {
		tab.Fill(f.input(name), strings.Replace(text, "#", word, 1))
	}
}

// input selects an input of the form that the button belongs to.
func (f form) input(name string) string {
	return fmt.Sprintf(`form:has(:is(%s)) [name=%q]`, f.button, name)
}

// wantTyped checks that the page holds each text, in an input or to be copied, and no password.
func (f form) wantTyped(t *testing.T, tab *browser.Tab, word, when string) {
	t.Helper()
	held := browser.Eval[[]string](tab, `[...document.querySelectorAll("input, textarea, #typed pre")].map(e => e.value ?? e.textContent)`)
	for name, text := range f.typed {
		text = strings.Replace(text, "#", word, 1)
		if isSecret := name == "secret" || strings.HasSuffix(name, "assword"); slices.Contains(held, text) == isSecret {
			t.Errorf("%s, the page holds %q, which is wrong for %s", when, held, name)
		}
	}
}

// copyOfPost returns a function that sends what the button would send now.
func (f form) copyOfPost(w *world) func() harness.Response {
	post := browser.Eval[[]string](w.tab, fmt.Sprintf(`{ const button = document.querySelector(%q);
		const values = [...new FormData(button.form, button)].map(([name, value]) => [name, value.replace(/\n/g, "\r\n")]);
		[%s, String(new URLSearchParams(values))] }`, f.button, actionOfButton))
	if route := routeOf(w.t, post[0]); route != f.route {
		w.t.Fatalf("the form posts to %s", route)
	}
	client := w.Anonymous().With("Cookie", w.tab.Cookies(w.URL+post[0])).With("Content-Type", "application/x-www-form-urlencoded")
	return func() harness.Response {
		answer, _ := client.Try("POST", post[0], post[1]) // an error gives status 0
		return answer
	}
}

const actionOfButton = `(url => url.pathname + url.search)(new URL(button.getAttribute("formaction") ?? button.form.getAttribute("action") ?? "", location.href))`

func sameAnswer(a, b harness.Response) bool {
	return a.Status == b.Status && a.Header.Get("Location") == b.Header.Get("Location") && slices.Equal(a.Header["Set-Cookie"], b.Header["Set-Cookie"])
}

// checkButtons fails for a button on the page that posts, and that no row of the table presses.
func checkButtons(w *world) {
	w.t.Helper()
	known := slices.Collect(maps.Keys(otherButtons))
	for _, f := range forms {
		known = append(known, f.button)
	}
	missing := browser.Eval[[]string](w.tab, fmt.Sprintf(`[...document.querySelectorAll("button")]
		.filter(b => b.type === "submit" && !b.disabled && b.form?.getAttribute("method") === "post" && !b.matches(%q)).map(b => b.outerHTML)`, strings.Join(known, ", ")))
	for _, button := range missing {
		w.t.Errorf("the table of forms lacks %s", button)
	}
}

// postRoutes are the paths of the real routes to which pages can post.
func postRoutes(t *testing.T) (paths []string) {
	a := apptest.New(t).App
	for _, pattern := range server.Routes(a, oauth.New(a, oauth.Config{}), server.Config{}).Patterns {
		if route, isPost := strings.CutPrefix(pattern, "POST "); isPost && !strings.HasPrefix(route, "/api/") {
			paths = append(paths, route)
		}
	}
	return paths
}

// routeOf returns the route of the table that serves an address.
func routeOf(t *testing.T, address string) (route string) {
	var mux web.Mux
	for _, f := range forms {
		if !slices.Contains(mux.Patterns, f.route) {
			mux.HandleFunc(f.route, func(http.ResponseWriter, *http.Request) { route = f.route })
		}
	}
	parsed, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	mux.ServeHTTP(httptest.NewRecorder(), &http.Request{Method: http.MethodPost, URL: parsed})
	return route
}

func TestTheTableHasEveryRouteAndForm(t *testing.T) {
	routes := postRoutes(t)
	for _, route := range routes {
		if otherRoutes[route] == "" && !slices.ContainsFunc(forms, func(f form) bool { return f.route == route }) {
			t.Errorf("the table of forms lacks the route POST %s", route)
		}
	}
	for route := range otherRoutes {
		if !slices.Contains(routes, route) {
			t.Errorf("there is no route POST %s", route)
		}
	}
	postForm, project := regexp.MustCompile(`<form [^>]*method="post"`), os.DirFS("../..")
	for _, folder := range []string{"internal/ui", "oauth"} {
		err := fs.WalkDir(project, folder, func(file string, _ fs.DirEntry, err error) error {
			if err != nil || path.Ext(file) != ".html" || slices.Contains(otherTemplates, path.Base(file)) {
				return err
			}
			html, err := fs.ReadFile(project, file)
			rows := slices.DeleteFunc(slices.Clone(forms), func(f form) bool { return f.template != path.Base(file) })
			if count := len(postForm.FindAll(html, -1)) - strings.Count(string(html), `id="choose-file"`); count > len(rows) {
				t.Errorf("%s has %d forms that post, and the table %d of them", file, count, len(rows))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}
