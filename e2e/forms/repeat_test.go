package forms

import (
	"bytes"
	"html"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/store/storetest"
)

var (
	formToken = regexp.MustCompile(`name="_form" value="([^"]+)"`)
	mintedKey = regexp.MustCompile(`osk_\w{30,}`)
)

// newKeyForm is the form for a key, as a script with a session reads it from the page.
func newKeyForm(person *harness.Client) url.Values {
	token := formToken.FindStringSubmatch(person.Do("GET", "/console/connect", nil).Body)[1]
	return url.Values{"_form": {html.UnescapeString(token)}, "name": {"laptop"}, "scopes": {"data:read"}}
}

func TestAFormSentToTwoNodesActsOnce(t *testing.T) {
	t.Parallel()
	first := harness.StartWith(t, &harness.Server{DatabaseURL: storetest.PostgresURL(t)})
	second := harness.Launch(t, &harness.Server{DatabaseURL: first.DatabaseURL})
	nodes := []*harness.Client{first.Admin, first.Admin.At(second.URL)}
	form, shown := newKeyForm(first.Admin), make([]string, 8)
	var posts sync.WaitGroup
	for i := range shown {
		posts.Go(func() {
			answer, _ := nodes[i%2].With("Content-Type", "application/x-www-form-urlencoded").Try("POST", "/console/connect", form.Encode())
			page, _ := nodes[(i+1)%2].Try("GET", answer.Header.Get("Location"), nil)
			shown[i] = mintedKey.FindString(page.Body)
		})
	}
	posts.Wait()
	for _, key := range shown {
		if key == "" || key != shown[0] {
			t.Fatalf("the pages show the keys %q", shown)
		}
	}
	if keys := first.Admin.Must("GET", "/api/v1/keys", nil).Get("keys.#").Int(); keys != 1 {
		t.Errorf("there are %d keys", keys)
	}
}

func TestANewKeyIsShownOnlyToItsPersonAndIsNotStored(t *testing.T) {
	t.Parallel()
	s := harness.StartWith(t, &harness.Server{Data: t.TempDir()})
	form := newKeyForm(s.Admin)
	address := s.Admin.PostForm("/console/connect", form).Header.Get("Location")
	s.Restart()
	key := mintedKey.FindString(s.Admin.Do("GET", address, nil).Body)
	if key == "" || s.Admin.PostForm("/console/connect", form).Header.Get("Location") != address {
		t.Fatal("the answer did not outlive a restart")
	}
	for _, other := range []*harness.Client{s.Anonymous(), s.NewUser("other", "admin")} {
		if strings.Contains(other.Do("GET", address, nil).Body, key) {
			t.Error("someone else is shown the key")
		}
	}
	s.Stop()
	files, _ := filepath.Glob(filepath.Join(s.Data, "*.db"))
	if len(files) != 1 {
		t.Fatalf("the store's files are %v", files)
	}
	stored, err := os.ReadFile(files[0])
	if err != nil {
		t.Fatal(err)
	}
	_, pageName, _ := strings.Cut(address, "=")
	for _, secret := range []string{key, pageName, form.Get("_form")} {
		if bytes.Contains(stored, []byte(secret)) || strings.Contains(s.Output(), secret) {
			t.Errorf("the store or the log holds %s", secret)
		}
	}
}

func TestAStoppedSaveLeavesSaveUsable(t *testing.T) {
	w := newWorld(t)
	w.openShop()
	target, err := url.Parse(w.URL)
	if err != nil {
		t.Fatal(err)
	}
	var held atomic.Bool
	slow := httputil.NewSingleHostReverseProxy(target)
	slow.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {}
	slow.ModifyResponse = func(answer *http.Response) error {
		if r := answer.Request; r.Method == http.MethodPost && strings.Contains(r.URL.Path, "/create/") && !held.Swap(true) {
			<-r.Context().Done() // until the person gives up
		}
		return nil
	}
	proxy := httptest.NewServer(slow)
	t.Cleanup(proxy.Close)
	w.tab = browser.Open(t, proxy.URL)
	w.signIn().tab.Visit("/console/app/create/log")
	w.tab.Fill(named("f.text"), "once")
	browser.Eval[int](w.tab, `setTimeout(() => document.querySelector("#submit").click())`)
	harness.Eventually(t, "the save is on its way", held.Load)
	w.tab.StopLoading()
	w.press("#submit", http.StatusOK, "Saved.")
	w.want("data/log", "records.#.text", `["once"]`)
}
