package analytics_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/analytics"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/internal/testing/corpus"
)

// sales publishes five deals. The clock stands at 10 March 2027.
func sales(t *testing.T) *apptest.App {
	a := apptest.New(t)
	a.Publish(
		apptest.Item(metadata.TypeObject, "account", `{"sharingModel":"public_read","fields":{"name":{"type":"text"},"region":{"type":"text"},"staff":{"type":"number"}}}`),
		apptest.Item(metadata.TypeObject, "deal", `{"sharingModel":"public_read","fields":{"name":{"type":"text"},"amount":{"type":"currency"},"closed_on":{"type":"date"},
			"account":{"type":"lookup","reference":"account"},"stage":{"type":"select","options":[{"label":"Won","value":"won"},{"label":"Lost","value":"lost"}]}}}`),
		apptest.Item(metadata.TypeSeed, "account", `{"object":"account","records":[{"name":"Zenith","region":"north","staff":10},{"name":"Apex","region":"south","staff":20}]}`),
		apptest.Item(metadata.TypeSeed, "deal", `{"object":"deal","records":[
			{"name":"a","amount":1000.1,"closed_on":"2027-03-01","account":"Zenith","stage":"won"},
			{"name":"b","amount":200.2,"closed_on":"2027-03-31","account":"Apex","stage":"lost"},
			{"name":"c","amount":30,"closed_on":"2027-01-01","account":"Zenith","stage":"won"},
			{"name":"d","amount":4,"closed_on":"2026-11-30","stage":"lost"},
			{"name":"e","amount":5,"closed_on":"2026-03-31","account":"Apex"}]}`),
		apptest.Item(metadata.TypeDataset, "sales", `{"label":"Sales","object":"deal","include":["account"],
			"dimensions":[{"name":"stage","field":"stage"},{"name":"account","field":"account"},{"name":"region","field":"account.region"},
				{"name":"month","field":"closed_on","dateGranularity":"month"},{"name":"since","field":"account.created_at","dateGranularity":"year"}],
			"measures":[{"name":"deals","aggregate":"count"},{"name":"total","aggregate":"sum","field":"amount"},{"name":"staff","aggregate":"max","field":"account.staff"},
				{"name":"won","aggregate":"count","filter":{"stage":"won"}},{"name":"rate","derived":{"op":"ratio","of":["won","deals"]},"format":"0%"}]}`),
		apptest.Item(metadata.TypePermission, "north", `{"objects":{"*":{"allowRead":true}},"fields":{"deal.amount":{"readable":false}},"rowLevelSecurity":[
			{"name":"north","object":"account","operation":"select","using":"region == 'north'"},{"name":"decided","object":"deal","operation":"select","using":"stage != null"}]}`),
	)
	return a
}

func text(t *analytics.Table) string {
	row := func(r analytics.Row) string {
		cells := r.Labels
		for i, m := range t.Measures {
			if cells = append(cells, m.Text(r.Values[i])); r.Previous != nil {
				cells = append(cells, "("+m.Text(r.Previous[i])+")")
			}
		}
		return strings.Join(cells, " ")
	}
	var rows []string
	for _, r := range t.Rows {
		rows = append(rows, row(r))
	}
	if len(t.Dimensions) > 0 {
		rows = append(rows, "= "+row(t.Total))
	}
	if t.Omitted > 0 {
		rows = append(rows, fmt.Sprint(t.Omitted, " more"))
	}
	return strings.Join(rows, "; ")
}

// preview drafts a dashboard with one widget and computes it on the draft view.
func preview(t *testing.T, a *apptest.App, viewer auth.Human, dashboardKeys, widgetKeys string, chosen analytics.Chosen) (table *analytics.Table, controls []analytics.Control, err error) {
	t.Helper()
	a.Draft(apptest.Item(metadata.TypeDashboard, "board", `{"label":"Board",`+dashboardKeys+`"widgets":[{"id":"one","dataset":"sales",`+widgetKeys+`}]}`))
	err = a.Records.Read(t.Context(), viewer.Principal(), true, func(s *records.Session) (err error) {
		def, compiled := catalog.Lookup[metadata.Dashboard, compile.CompiledDashboard](s.Catalog, metadata.TypeDashboard, "board")
		if controls, err = analytics.Controls(s, def, compiled.Widgets, chosen); err == nil {
			table, err = analytics.Widget(s, def, compiled.Widgets[0], chosen)
		}
		return err
	})
	return table, controls, err
}

func TestWidgetFigures(t *testing.T) {
	a := sales(t)
	const quarter = `"filter":{"closed_on":{"$gte":"{quarter_start}","$lte":"{quarter_end}"}},`
	for widget, want := range map[string]string{
		`"values":["total","rate"]`:                                                                               "1,239.30 40%",
		`"values":["total","rate"],"filter":{"name":"none"}`:                                                      "0.00 –",
		`"values":["deals"],"filter":{"account.region":"south"}`:                                                  "2",
		`"values":["deals","rate"],"dimensions":["stage"]`:                                                        "Won 2 100%; Lost 2 0%; (none) 1 0%; = 5 40%",
		`"values":["deals"],"dimensions":["account"]`:                                                             "Apex 2; Zenith 2; (none) 1; = 5",
		`"values":["total","staff"],"dimensions":["region"]`:                                                      "north 1,030.10 10; south 205.20 20; (none) 4.00 –; = 1,239.30 20",
		quarter + `"values":["deals"],"dimensions":["month"]`:                                                     "2027-01 1; 2027-02 0; 2027-03 2; = 3",
		`"values":["deals"],"dimensions":["month"],"options":{"dateGranularity":"quarter"}`:                       "2026-Q1 1; 2026-Q2 0; 2026-Q3 0; 2026-Q4 1; 2027-Q1 3; = 5",
		`"values":["deals"],"dimensions":["stage"],"options":{"stageOrder":["lost"]}`:                             "Lost 2; Won 2; (none) 1; = 5",
		`"values":["total"],"dimensions":["month"],"options":{"sortBy":"total","sortOrder":"desc","limit":2}`:     "2027-03 1,200.30; 2027-01 30.00; = 1,239.30; 2 more",
		quarter + `"values":["total"],"compareTo":{"kind":"previousPeriod"}`:                                      "1,230.30 (4.00)",
		quarter + `"values":["total"],"dimensions":["month"],"compareTo":{"kind":"previousPeriod"}`:               "2027-01 30.00 (0.00); 2027-02 0.00 (4.00); 2027-03 1,200.30 (0.00); = 1,230.30 (4.00)",
		quarter + `"values":["deals"],"dimensions":["stage"],"compareTo":{"kind":"previousYear"}`:                 "Won 2 (0); Lost 1 (0); (none) 0 (1); = 3 (1)",
		`"filter":{"closed_on":{"$gt":"{40_days_ago}"}},"values":["total"],"compareTo":{"kind":"previousPeriod"}`: "1,200.30 (30.00)",
		`"values":["deals"],"compareTo":{"kind":"previousYear"}`:                                                  "5",
	} {
		if table, _, err := preview(t, a, a.Admin, "", widget, nil); err != nil {
			t.Errorf("%s: %v", widget, err)
		} else if got := text(table); got != want {
			t.Errorf("%s\n got %s\nwant %s", widget, got, want)
		}
	}
	pivot, _, err := preview(t, a, a.Admin, "", `"type":"pivot","values":["rate"],"dimensions":["region","stage"]`, nil)
	if err != nil || text(pivot.RowTotals) != "north 100%; south 0%; (none) 0%; = 40%" || len(pivot.ColumnTotals.Rows) != 3 {
		t.Errorf("margins: %+v, %v", pivot, err)
	}
}

func TestDashboardFilters(t *testing.T) {
	a := sales(t)
	const filters = `"dateRange":{"field":"closed_on"},"globalFilters":[{"field":"stage","defaultValue":"won"},{"field":"amount"},{"field":"account"}],`
	for _, c := range []struct {
		chosen        analytics.Chosen
		binding, want string
	}{
		{nil, "", "1,000.10"},
		{analytics.Chosen{"stage": ""}, "", "1,200.30"},
		{analytics.Chosen{"dateRange": "this_year"}, "", "1,030.10"},
		{analytics.Chosen{"dateRange": "..2026-11-30", "stage": ""}, "", "9.00"},
		{analytics.Chosen{"dateRange": "", "amount": "30"}, "", "30.00"},
		{nil, `,"filterBindings":{"dateRange":false,"stage":false}`, "1,239.30"},
	} {
		if table, _, err := preview(t, a, a.Admin, filters, `"values":["total"]`+c.binding, c.chosen); err != nil || text(table) != c.want {
			t.Errorf("%v%s: got %+v, %v; want %s", c.chosen, c.binding, table, err, c.want)
		}
	}
	for _, chosen := range []analytics.Chosen{{"stage": "wno"}, {"dateRange": "soon"}, {"amount": "x"}, {"amount": `{"$ne":1}`}} {
		if _, _, err := preview(t, a, a.Admin, filters, `"values":["total"]`, chosen); problem.CodeOf(err) != problem.Invalid {
			t.Errorf("%v: got %v", chosen, err)
		}
	}
}

func TestFiguresFollowTheViewersRights(t *testing.T) {
	a := sales(t)
	viewer := a.NewUser("author", auth.Author, "north")
	for widget, want := range map[string]string{
		`"values":["deals"],"dimensions":["since"]`:              "2027 2; (none) 2; = 4",
		`"values":["deals","staff"],"dimensions":["region"]`:     "north 2 10; (none) 2 –; = 4 10",
		`"values":["deals"],"filter":{"account.region":"south"}`: "0",
	} {
		if table, _, err := preview(t, a, viewer, "", widget, nil); err != nil || text(table) != want {
			t.Errorf("%s: got %+v, %v; want %s", widget, table, err, want)
		}
	}
	table, controls, err := preview(t, a, viewer, `"globalFilters":[{"field":"account"}],`, `"values":["deals"],"dimensions":["account"]`, nil)
	if shown := fmt.Sprint(table, controls); err != nil || strings.Count(shown, "Zenith") != 2 || strings.Contains(shown, "Apex") {
		t.Errorf("got %s, %v", shown, err)
	}
	for _, widget := range []string{`"values":["total"]`, `"values":["deals"],"filter":{"amount":{"$gt":100}}`} {
		if table, _, err := preview(t, a, viewer, "", widget, nil); problem.CodeOf(err) != problem.Invalid {
			t.Errorf("%s reads a hidden field: %+v, %v", widget, table, err)
		}
	}
}

func TestEveryCorpusWidgetReportAndChartRuns(t *testing.T) {
	for _, name := range corpus.Apps {
		t.Run(name, func(t *testing.T) {
			a := apptest.New(t)
			a.DraftCorpus(name)
			a.Publish()
			withFigures := 0
			ran := func(table *analytics.Table, err error) {
				if err != nil {
					t.Error(err)
				} else if len(table.Rows) > 1 {
					withFigures++
				}
			}
			err := a.Records.Read(t.Context(), a.Admin.Principal(), false, func(s *records.Session) error {
				for item := range s.Catalog.Items(metadata.Key{}) {
					switch compiled := s.Catalog.Get(item.Key).Compiled.(type) {
					case *compile.CompiledDashboard:
						for _, widget := range compiled.Widgets {
							ran(analytics.Widget(s, item.Definition().(*metadata.Dashboard), widget, nil))
						}
					case *compile.CompiledReport:
						for _, table := range compiled.Tables {
							ran(analytics.Report(s, table))
						}
					case *compile.CompiledView:
						for _, list := range compiled.Lists {
							if list.Chart != nil {
								ran(analytics.Chart(s, list))
							}
						}
					}
				}
				return nil
			})
			if err != nil || withFigures == 0 {
				t.Errorf("%d tables have several rows; %v", withFigures, err)
			}
		})
	}
}

func TestNumberFormats(t *testing.T) {
	for _, c := range []struct {
		column       analytics.Column
		number, want string
	}{
		{analytics.Column{}, "9007199254740993", "9,007,199,254,740,993"},
		{analytics.Column{Format: "0,0"}, "-1234.5", "-1,235"},
		{analytics.Column{Format: "0.0"}, "1234", "1234.0"},
		{analytics.Column{Format: "0.0%", Suffix: "%"}, "0.1234", "12.3%"},
		{analytics.Column{Format: "percent"}, "0.5", "50%"},
		{analytics.Column{Format: "currency", Currency: "USD"}, "-1000", "-$1,000.00"},
		{analytics.Column{Format: "$0,0.00", Currency: "CHF"}, "0.5", "CHF 0.50"},
		{analytics.Column{Format: "$0.0a"}, "1250000", "$1.3m"},
		{analytics.Column{Format: "]0"}, "1", "]1"},
	} {
		if got := c.column.Text(decimal.RequireFromString(c.number)); got != c.want {
			t.Errorf("%s as %q: %s, want %s", c.number, c.column.Format, got, c.want)
		}
	}
}
