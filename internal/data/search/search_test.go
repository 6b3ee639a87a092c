package search_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/search"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

type fields = map[string]any

func publishLibrary(a *apptest.App) *apptest.App {
	a.Publish(
		apptest.Item(metadata.TypeObject, "article", `{"sharingModel":"public_read","fields":{"title":{"type":"text"},"body":{"type":"textarea"},"page":{"type":"html"},
			"review":{"type":"textarea"},"phone":{"type":"phone","maskingRule":"phone"},"key":{"type":"secret"},"raw":{"type":"text","searchable":false},"draft":{"type":"boolean"}}}`),
		apptest.Item(metadata.TypeObject, "log", `{"enable":{"searchable":false},"fields":{"title":{"type":"text"}}}`),
		apptest.Item(metadata.TypePermission, "reader", `{"objects":{"article":{"allowRead":true}},"fields":{"article.review":{"readable":false}},
			"rowLevelSecurity":[{"name":"final","object":"article","operation":"select","using":"!draft"}]}`),
	)
	return a
}

// scannedAndIndexed runs a check before the records are indexed, and after.
func scannedAndIndexed(t *testing.T, a *apptest.App, check func(t *testing.T)) {
	t.Run("scanned", check)
	must(t, a.Search.CatchUp(t.Context()))
	t.Run("indexed", check)
}

func library(t testing.TB, articles ...fields) *apptest.App {
	a := publishLibrary(apptest.New(t))
	err := a.Records.Write(t.Context(), a.Admin.Principal(), func(s *records.Session) error {
		for _, article := range articles {
			if _, err := s.Create("article", article); err != nil {
				return err
			}
		}
		_, err := s.Create("log", fields{"title": "refund"})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func find(t testing.TB, a *apptest.App, person auth.Human, in search.Input) []search.Result {
	t.Helper()
	answer, err := a.Search.Search(t.Context(), a.Agent(person, auth.DataRead), in)
	if err != nil {
		t.Fatal(err)
	}
	return answer.Results
}

func titles(results []search.Result) string {
	var list []string
	for _, result := range results {
		if result.Field == "title" {
			result.Title = result.Passage
		}
		list = append(list, result.Title)
	}
	return strings.Join(list, ", ")
}

func TestRanking(t *testing.T) {
	a := library(t,
		fields{"title": "Refund policy", "body": "We refund within 30 days."},
		fields{"title": "Shipping", "body": "Our policy is to ship daily. Lost parcels are refunded."},
		fields{"title": "Privacy", "body": "This policy covers cookies. The policy is a strict policy. Order 10425."},
		fields{"title": "Größen", "body": "Carbon frames. 请在三天内提交退款申请。", "page": `<p class="refund">Fits &amp; <b>sizes</b></p>`, "raw": "refund"},
	)
	scannedAndIndexed(t, a, func(t *testing.T) { checkRanking(t, a) })
}

func checkRanking(t *testing.T, a *apptest.App) {
	for query, want := range map[string]string{
		"What is the refund policy?":   "Refund policy, Shipping, Privacy",
		"REFUNDS":                      "Refund policy, Shipping",
		"cookie policies":              "Privacy, Refund policy, Shipping",
		"GRÖßEN":                       "Größen",
		"如何退款":                         "Größen",
		"size":                         "Größen",
		"car":                          "",
		"1042":                         "",
		"fund":                         "",
		"car*":                         "Größen",
		"1042*":                        "Privacy",
		`"policy is"`:                  "Privacy, Shipping",
		`“strict policy order” refund`: "Privacy",
		`"policy refund"`:              "",
		`"refund`:                      "Refund policy, Shipping",
		`"退款申请" frames`:                "Größen",
		`"申请退款"`:                       "",
		"请":                            "Größen",
	} {
		if got := titles(find(t, a, a.Admin, search.Input{Query: query})); got != want {
			t.Errorf("%s: %s, want %s", query, got, want)
		}
	}
	if got := titles(find(t, a, a.Admin, search.Input{Query: "refund policy", Limit: 1})); got != "Refund policy" {
		t.Errorf("the best one is %s", got)
	}
}

func TestThePassageIsWhereTheWordsMeet(t *testing.T) {
	filler := strings.Repeat("Nichts über Größen. ", 200)
	a := library(t, fields{"title": "Manual", "body": "A router. " + filler + "To reset the router, hold the button. " + filler})
	found := find(t, a, a.Admin, search.Input{Query: "reset router"})[0]
	if found.Field != "body" || !strings.HasPrefix(found.Passage, "To reset the router") || len(found.Passage) > 610 || !utf8.ValidString(found.Passage) {
		t.Errorf("got %+v", found)
	}
}

func TestOnlyWhatTheCallerReadsIsSearched(t *testing.T) {
	a := library(t,
		fields{"title": "Public", "body": "merger"},
		fields{"title": "Draft", "body": "merger merger", "draft": true},
		fields{"title": "Reviewed", "review": "merger", "phone": "13812345678", "key": "hunter"},
	)
	reader, nobody := a.NewUser("member", auth.Member, "reader"), a.NewUser("guest", auth.Member)
	scannedAndIndexed(t, a, func(t *testing.T) {
		for _, c := range []struct {
			person auth.Human
			query  string
			want   int
		}{{a.Admin, "merger", 3}, {reader, "merger", 1}, {nobody, "merger", 0}, {a.Admin, "13812345678", 1}, {reader, "13812345678", 0}, {a.Admin, "hunter", 0}} {
			if got := find(t, a, c.person, search.Input{Query: c.query}); len(got) != c.want {
				t.Errorf("%s for %s: %+v, want %d", c.query, c.person.Principal().User.Email, got, c.want)
			}
		}
	})
	for _, c := range []struct {
		caller *auth.Principal
		in     search.Input
		want   problem.Code
	}{
		{a.Agent(a.Admin, auth.MetadataRead), search.Input{Query: "merger"}, problem.Forbidden},
		{a.Agent(nobody, auth.DataRead), search.Input{Query: "merger", ObjectName: "article"}, problem.Forbidden},
		{a.Agent(a.Admin), search.Input{Query: "merger", ObjectName: "artcle"}, problem.NotFound},
		{a.Agent(a.Admin), search.Input{Query: "refund", ObjectName: "log"}, problem.Invalid},
		{a.Agent(a.Admin), search.Input{Query: "?!"}, problem.Invalid},
	} {
		if _, err := a.Search.Search(t.Context(), c.caller, c.in); problem.CodeOf(err) != c.want {
			t.Errorf("%+v: %v, want %s", c.in, err, c.want)
		}
	}
}

func BenchmarkSearch(b *testing.B) {
	for _, size := range []int{2000, 20000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			articles := make([]fields, size)
			for i := range articles {
				articles[i] = fields{"title": fmt.Sprint("Article ", i), "body": strings.Repeat("Parcels leave the depot each morning. ", 25) + fmt.Sprint("Refund code ", i%97)}
			}
			a := library(b, articles...)
			must(b, a.Search.CatchUp(b.Context()))
			for b.Loop() {
				find(b, a, a.Admin, search.Input{Query: "refund 42"})
			}
		})
	}
}

func TestALongVowelIsPartOfItsJapaneseWord(t *testing.T) {
	a := library(t, fields{"title": "コーヒー豆"}, fields{"title": "サーバー"}, fields{"title": "ヒント"})
	scannedAndIndexed(t, a, func(t *testing.T) {
		for _, query := range []string{"コーヒー", `"コーヒー"`} {
			if got := titles(find(t, a, a.Admin, search.Input{Query: query})); got != "コーヒー豆" {
				t.Errorf("%s finds %s", query, got)
			}
		}
	})
}
