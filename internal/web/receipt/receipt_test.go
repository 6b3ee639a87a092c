package receipt

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/store"
)

type fixture struct {
	*Keeper
	t     *testing.T
	clock time.Time
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, clock: time.Now()}
	f.Keeper = New(apptest.New(t).DB, func() time.Time { return f.clock })
	return f
}

func post(userID, form string) Post {
	r := httptest.NewRequest(http.MethodPost, "/form?a=b", strings.NewReader(form))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	_ = r.ParseForm()
	return Post{r, userID}
}

// send answers a post with a page, and returns what the sender gets.
func (f *fixture) send(p Post, status int, page string) *httptest.ResponseRecorder {
	f.t.Helper()
	w := httptest.NewRecorder()
	err := f.Once(w, p, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = w.Write([]byte(page))
	})
	if err != nil {
		f.t.Fatal(err)
	}
	return w
}

// follow returns the kept page to which an answer leads, or "".
func (f *fixture) follow(answer *httptest.ResponseRecorder) string {
	f.t.Helper()
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, answer.Header().Get("Location"), nil)
	if _, err := f.ShowPage(w, r, TakePageName(r), "ann"); err != nil || r.URL.RequestURI() != "/form?a=b" {
		f.t.Fatal(r.URL, err)
	}
	return w.Body.String()
}

func TestOnlyTheSameValuesWithTheSameTokenAreARepeat(t *testing.T) {
	f := newFixture(t)
	f.send(post("ann", "_form=1&x=1"), http.StatusOK, "first")
	for form, want := range map[string]string{"x=1&_form=1": "first", "_form=1&x=2": "new", "_form=2&x=1": "new"} {
		if got := f.follow(f.send(post("ann", form), http.StatusOK, "new")); got != want {
			t.Errorf("%s is answered with %q, want %q", form, got, want)
		}
	}
	if got := f.send(post("ann", "x=1"), http.StatusOK, "direct").Body.String(); got != "direct" {
		t.Errorf("a post without a token is answered with %q", got)
	}
}

func TestAPostThatWasCutOffIsNotActedOnAgain(t *testing.T) {
	f, p := newFixture(t), post("ann", "_form=1")
	if _, err := f.claim(t.Context(), p.digest(), p.UserID); err != nil {
		t.Fatal(err)
	}
	f.clock = f.clock.Add(2 * maxWait)
	if err := f.Once(httptest.NewRecorder(), p, func(http.ResponseWriter, *http.Request) { t.Error("it acted") }); !errors.Is(err, ErrUnanswered) {
		t.Errorf("got %v", err)
	}
}

func TestAnswersRunOut(t *testing.T) {
	f := newFixture(t)
	result, refusal := f.send(post("ann", "_form=1"), http.StatusOK, "key"), f.send(post("ann", "_form=2"), http.StatusConflict, "typed")
	f.clock = f.clock.Add(resultLifetime)
	if got := f.follow(result) + f.follow(refusal); got != "typed" {
		t.Errorf("the pages that are left hold %q", got)
	}
	f.clock = f.clock.Add(receiptLifetime)
	err := errors.Join(f.Expire(t.Context()), f.db.View(t.Context(), func(tx store.Reader) error {
		return tx.Scan(store.Prefix([]byte("w")), func(key, _ []byte) bool { t.Errorf("%q is left", key); return true })
	}))
	if err != nil {
		t.Fatal(err)
	}
}

func TestNobodyFillsTheStoreWithPages(t *testing.T) {
	f := newFixture(t)
	f.affords("", budgetBytes)
	if got := f.send(post("", "_form=1"), http.StatusUnauthorized, "refused"); got.Body.String() != "refused" {
		t.Errorf("a stranger beyond the budget gets status %d", got.Code)
	}
	if got := f.follow(f.send(post("ann", "_form=2"), http.StatusConflict, "kept")); got != "kept" {
		t.Errorf("strangers used up a user's budget: %q", got)
	}
}
