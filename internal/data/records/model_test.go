package records_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

// The model keeps records as maps, and answers a query by testing and sorting all of them.
type (
	row       = map[string]any
	predicate = func(row) bool
	model     struct{ *rand.Rand }
)

var modelFields = []string{"n", "status", "cost", "title", "due", "at", "done"}

func toJSON(v any) string { return string(value.AppendJSON(nil, v)) }

func pick[T any](m model, choices ...T) T { return choices[m.IntN(len(choices))] }

func (m model) value(field string) any {
	switch field {
	case "n":
		return decimal.NewFromInt(m.Int64N(900))
	case "status":
		return pick(m, "new", "new", "open", "done")
	case "cost":
		return decimal.New(m.Int64N(41)-20, pick[int32](m, 0, 0, -1, -2, 10, -20))
	case "title":
		return pick(m, "", "", strings.Repeat("long ", 30)) + pick(m, "a", "ab", "Ab", "b\"", "é")
	case "due":
		return fmt.Sprintf("2027-%02d-%02d", 1+m.IntN(3), 1+m.IntN(9))
	case "at":
		return fmt.Sprintf("19%d-01-01T00:00:00.00%dZ", 68+m.IntN(4), m.IntN(3))
	}
	return m.IntN(2) == 0
}

func (m model) values() row {
	r := row{"tags": pick[any](m, nil, []any{}, []any{"x"}, []any{"y", "x"}, []any{"y"})}
	for _, field := range modelFields[1:] {
		r[field] = pick(m, nil, m.value(field), m.value(field), m.value(field), m.value(field))
	}
	if m.IntN(10) == 0 {
		r["title"] = ""
	}
	return r
}

var dictionary = collate.New(language.Und)

func compare(a, b any) int {
	switch {
	case a == nil && b == nil:
		return 0
	case a == nil:
		return -1
	case b == nil:
		return 1
	}
	if x, ok := a.(decimal.Decimal); ok {
		return x.Cmp(b.(decimal.Decimal))
	}
	x, y := value.Text(a), value.Text(b)
	if statuses := []string{"new", "open", "done"}; slices.Contains(statuses, x) {
		return cmp.Compare(slices.Index(statuses, x), slices.Index(statuses, y))
	}
	return dictionary.CompareString(x, y)
}

func (m model) filter(depth int) (row, predicate) {
	if depth > 0 && m.IntN(3) > 0 {
		a, isA := m.filter(depth - 1)
		b, isB := m.filter(depth - 1)
		switch m.IntN(5) {
		case 0:
			return row{"$or": []any{a, b}}, func(r row) bool { return isA(r) || isB(r) }
		case 1:
			return row{"$not": a}, func(r row) bool { return !isA(r) }
		}
		return row{"$and": []any{a, b}}, func(r row) bool { return isA(r) && isB(r) }
	}
	field := pick(m, modelFields...)
	x, y := m.value(field), m.value(field)
	empty := func(r row) bool { return r[field] == nil || r[field] == "" }
	is := func(r row, v any, orders ...int) bool {
		return !empty(r) && slices.Contains(orders, compare(r[field], v))
	}
	text := func(r row) string { return value.Text(r[field]) }
	tests := []struct {
		op      string
		operand any
		holds   predicate
	}{
		{"$eq", x, func(r row) bool { return is(r, x, 0) }},
		{"$ne", x, func(r row) bool { return !is(r, x, 0) }},
		{"$in", []any{x, y, nil}, func(r row) bool { return is(r, x, 0) || is(r, y, 0) || empty(r) }},
		{"$nin", []any{x, y}, func(r row) bool { return !is(r, x, 0) && !is(r, y, 0) }},
		{"$null", true, empty},
		{"$exists", true, func(r row) bool { return !empty(r) }},
		{"$gt", x, func(r row) bool { return is(r, x, 1) }},
		{"$gte", x, func(r row) bool { return is(r, x, 0, 1) }},
		{"$lt", x, func(r row) bool { return is(r, x, -1) }},
		{"$lte", x, func(r row) bool { return is(r, x, -1, 0) }},
		{"$between", []any{x, y}, func(r row) bool { return is(r, x, 0, 1) && is(r, y, -1, 0) }},
		{"$startsWith", x, func(r row) bool { return strings.HasPrefix(text(r), x.(string)) }},
		{"$endsWith", "b", func(r row) bool { return strings.HasSuffix(text(r), "b") }},
		{"$notContains", "a", func(r row) bool { return !strings.Contains(text(r), "a") }},
		{"$icontains", "aB", func(r row) bool { return strings.Contains(strings.ToLower(text(r)), "ab") }},
		{"$like", "_b", func(r row) bool { return text(r) == "ab" || text(r) == "Ab" }},
	}
	if m.IntN(12) == 0 {
		return row{"tags": row{"$contains": "x"}}, func(r row) bool { tags, _ := r["tags"].([]any); return slices.Contains(tags, "x") }
	}
	test := tests[m.IntN(cmp.Or(map[string]int{"done": 6, "title": len(tests)}[field], 11))]
	return row{field: row{test.op: test.operand}}, test.holds
}

// page returns a query's other arguments, and the numbers of the records on its page.
func (m model) page(matches []row) (arguments, want string) {
	orderBy := []any{}
	for range m.IntN(3) {
		orderBy = append(orderBy, row{"field": pick(m, modelFields...), "order": pick(m, "asc", "desc")})
	}
	if len(orderBy) > 0 && orderBy[0].(row)["order"] == "desc" {
		slices.Reverse(matches) // ties then come newest first
	}
	slices.SortStableFunc(matches, func(a, b row) (order int) {
		for _, key := range orderBy {
			field := key.(row)["field"].(string)
			order = cmp.Or(order, compare(a[field], b[field])*map[any]int{"asc": 1, "desc": -1}[key.(row)["order"]])
		}
		return order
	})
	offset, limit, numbers := m.IntN(2)*m.IntN(60), 1+m.IntN(20), []any{}
	for _, r := range matches[min(offset, len(matches)):min(offset+limit, len(matches))] {
		numbers = append(numbers, r["n"])
	}
	return fmt.Sprintf(`"orderBy":%s,"offset":%d,"limit":%d`, toJSON(orderBy), offset, limit),
		fmt.Sprintf("[%s,%d,%t]", toJSON(numbers), len(matches), offset+limit < len(matches))
}

// groups returns an aggregate's other arguments, and its rows.
func (m model) groups(matches []row) (arguments, want string) {
	by, rows := pick(m, "status", "due", "done"), []any{}
	slices.SortFunc(matches, func(a, b row) int { return cmp.Or(compare(a[by], b[by]), compare(a["cost"], b["cost"])) })
	for len(matches) > 0 {
		group, sum, distinct := matches[0][by], decimal.Zero, map[string]bool{}
		var size int64
		var least, most any
		for ; len(matches) > 0 && matches[0][by] == group; matches, size = matches[1:], size+1 {
			if cost, ok := matches[0]["cost"].(decimal.Decimal); ok {
				sum, most, distinct[cost.String()] = sum.Add(cost), cost, true
				least = cmp.Or(least, most)
			}
		}
		rows = append(rows, []any{group, decimal.NewFromInt(size), sum, least, most, decimal.NewFromInt(int64(len(distinct)))})
	}
	arguments = `"groupBy":["` + by + `"],"aggregations":[{"function":"count","alias":"count"}`
	for _, function := range []string{"sum", "min", "max", "count_distinct"} {
		arguments += fmt.Sprintf(`,{"function":%q,"field":"cost","alias":%[1]q}`, function)
	}
	return arguments + "]", toJSON(rows)
}

func TestIndexesScansAndANaiveModelAgree(t *testing.T) {
	fields := `"fields":{"n":{"type":"number"},"status":{"type":"select","options":` + options("new", "open", "done") + `},"cost":{"type":"number"},
		"title":{"type":"text"},"due":{"type":"date"},"at":{"type":"datetime"},"done":{"type":"boolean"},"tags":{"type":"tags"}}`
	const indexes = `"indexes":[{"fields":["status","cost","due"]},{"fields":["n"],"unique":true},{"fields":["title"]},{"fields":["at","done"]}]`
	admin := start(t, object("plain", "{"+fields+"}"), object("indexed", "{"+fields+","+indexes+"}"), object("late", "{"+fields+"}"),
		permission("rules", `{"objects":{"*":{"allowRead":true}}}`))
	member := admin.member("member", "rules")
	objects := []string{"plain", "indexed", "late"}
	var policies []string
	for _, name := range objects {
		policies = append(policies, `{"name":"live_`+name+`","object":"`+name+`","operation":"select","using":"status != 'done' || cost > 5"}`)
		admin.Draft(apptest.Item(metadata.TypeSharingRule, "share_"+name, `{"type":"criteria","object":"`+name+`","condition":"record.done == true","sharedWith":{"type":"user","value":"member@example.com"}}`))
	}
	admin.Patch(metadata.TypePermission, "rules", `{"rowLevelSecurity":[`+strings.Join(policies, ",")+`]}`)
	admin.Publish()
	memberReads := func(r row) bool {
		return (r["owner_id"] == member.p.User.ID || r["done"] == true) && (r["status"] != "done" || compare(r["cost"], decimal.NewFromInt(5)) > 0)
	}

	m := model{rand.New(rand.NewPCG(7, 7))}
	var all []any
	for n := range int64(900) {
		r := m.values()
		r["n"], r["owner_id"] = decimal.NewFromInt(n), pick(m, admin.p.User.ID, admin.p.User.ID, member.p.User.ID)
		all = append(all, r)
	}
	ids := map[string][]string{}
	for _, name := range objects {
		for _, id := range admin.createMany(name, toJSON(all)).ok().Get("records.#.id").Array() {
			ids[name] = append(ids[name], id.Str)
		}
	}
	for step := range 400 {
		if step == 100 {
			admin.change("late", "{"+indexes+"}")
		}
		if at, changes := m.IntN(len(all)), m.values(); step%4 == 0 {
			for _, name := range objects {
				if step%12 == 0 {
					admin.delete(name, ids[name][at]).ok()
					ids[name] = slices.Delete(ids[name], at, at+1)
				} else {
					admin.update(name, ids[name][at], "%s", toJSON(changes)).ok()
				}
			}
			if maps.Copy(all[at].(row), changes); step%12 == 0 {
				all = slices.Delete(all, at, at+1)
			}
		}
		caller := pick(m, admin, member)
		where, holds := m.filter(2)
		var matches []row
		for _, r := range all {
			if holds(r.(row)) && (caller.p == admin.p || memberReads(r.(row))) {
				matches = append(matches, r.(row))
			}
		}
		paging, wantPage := m.page(matches)
		grouping, wantGroups := m.groups(matches)
		for _, name := range objects {
			caller.query(name, `"where":`+toJSON(where), paging).is("[records.#.n,total,hasMore]", wantPage)
			caller.aggregate(name, `"where":`+toJSON(where), grouping).is("rows.#.@values", wantGroups)
			if t.Failed() {
				t.Fatalf("step %d, %s as %s: %s %s", step, name, caller.p.User.Role, toJSON(where), paging)
			}
		}
	}
}
