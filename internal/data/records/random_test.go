package records_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// grammar lists the ways to write a number (n), text (t), a condition (b), a date (d),
// a list (l), anything (x) and a record (r). The first of each ends the recursion.
// Only a division by zero can make one of them fail.
var grammar = map[string][]string{
	"n": {"$r.size", "$r.hidden", "$r.children", "$r.place.lat", "$n + $n", "$n / $n", "round($n)", "size($l)", "daysBetween($d, $d)",
		"getHours($r.at)", "coalesce($n, 0)", "$b ? $n : null", "sum($r.peers.map(p, p.up.size))"},
	"t": {"$r.name", "$r.up", "$r.owner_id.name", "$t + $t", "string($x)", "$l[$r.children]", "join($l, $t)", "$t.substring($n)", "$r.?name.orValue('a')"},
	"b": {"$r.done", "has($r.size)", "$r != null", "$x == null", "$n < $n", "$t in $l", "!$b || $b", "isBlank($x)", "$r.peers.exists(p, p.done)"},
	"d": {"$r.due", "today()", "addDays($d, 3)", "max($d, $d)", "$r.created_at"},
	"l": {"$r.tags", "[$t, $t]", "$l + $l", "$l.filter(e, $b)", "$t.split('a')"},
	"x": {"$r.extra", "$n", "$t", "$b", "$d", "$l", "{'k': $x}", "$d - $d"},
	"r": {"record", "record", "$r.up", "$r.?up"},
}

var placeholder = regexp.MustCompile(`\$\w`)

// author writes random expressions, which also read the formulas that it has written.
type author struct {
	*rand.Rand
	formulas map[string][]string
}

func (a author) pick(choices ...string) string { return choices[a.IntN(len(choices))] }

func (a author) write(kind string, depth int) string {
	form := grammar[kind][0]
	if known := a.formulas[kind]; known != nil && a.IntN(4) == 0 {
		form = "$r." + a.pick(known...)
	} else if depth > 0 || kind == "r" {
		form = a.pick(grammar[kind]...)
	}
	form = placeholder.ReplaceAllStringFunc(form, func(part string) string { return a.write(part[1:], depth-1) })
	if kind == "r" {
		return form
	}
	return "(" + form + ")"
}

func TestAcceptedExpressionsRunOnRealRecords(t *testing.T) {
	c := start(t, object("part", `{"sharingModel":"public_read_write","fields":{"name":{"type":"text"},"size":{"type":"number"},
		"hidden":{"type":"number"},"done":{"type":"boolean"},"due":{"type":"date"},"at":{"type":"time"},"tags":{"type":"tags"},
		"extra":{"type":"json"},"place":{"type":"location"},"up":{"type":"lookup","reference":"part"},
		"peers":{"type":"lookup","reference":"part","multiple":true},
		"children":{"type":"summary","summaryOperations":{"object":"part","function":"count","relationshipField":"up"}}}}`),
		permission("staff", `{"objects":{"part":{"allowRead":true,"allowEdit":true}},"fields":{"part.hidden":{"readable":false}},
			"rowLevelSecurity":[{"name":"not_done","object":"part","operation":"all","using":"up == null || up.done != true"}]}`))
	const full = `{"name":"banana","size":2,"hidden":0,"done":true,"due":"2027-01-31","at":"09:30","tags":["a"],"extra":{"k":[1]},"place":{"lat":1,"lng":2}}`
	ids := []string{c.add("part", full), c.add("part", full), c.add("part", `{}`), c.add("part", `{}`)}
	for i, up := range []int{0, 2, 1} { // one points at itself, two at each other, and the last at nothing
		c.update("part", ids[i], `{"up":%q,"peers":[%q,%q]}`, ids[up], ids[i], ids[3]).ok()
	}

	a := author{rand.New(rand.NewPCG(1, 1)), map[string][]string{}}
	accepts := func(format string, args ...any) bool {
		_, err := c.Drafts.Update(t.Context(), c.p, draft.UpdateInput{
			ItemRef: authoring.ItemRef{Type: metadata.TypeObject, Name: "part"}, Patch: shape.Object(fmt.Sprintf(format, args...))})
		if err != nil && problem.CodeOf(err) != problem.Invalid {
			t.Fatal(err)
		}
		return err == nil
	}
	var formulas, rules []string
	for i := range 60 {
		name, kind := fmt.Sprint("f", i), a.pick("n", "t", "b", "d", "l", "x")
		if accepts(`{"fields":{%q:{"type":"formula","expression":%q}}}`, name, a.write(kind, 3)) {
			formulas, a.formulas[kind] = append(formulas, name), append(a.formulas[kind], name)
		}
		rule := fmt.Sprintf(`{"name":"rule%d","type":"script","severity":"warning","message":"noted","condition":%q}`, i, a.write("b", 3))
		if accepts(`{"validations":[%s]}`, rule) {
			rules = append(rules, rule)
		}
	}
	if len(formulas) < 40 || len(rules) < 40 || !accepts(`{"validations":[%s]}`, strings.Join(rules, ",")) {
		t.Fatalf("only %d formulas and %d rules were accepted", len(formulas), len(rules))
	}
	c.Publish()

	for _, name := range formulas {
		c.query("part", `"orderBy":[{"field":"`+name+`"}]`, `"fields":["`+name+`"]`).is("total", "4")
	}
	for _, actor := range []client{c, c.member("member", "staff")} {
		actor.query("part").ok()
		for _, id := range ids {
			if actor.get("part", id).err != nil && actor.p != c.p {
				continue // the policy hides it
			}
			err := c.Records.Write(t.Context(), actor.p, func(s *records.Session) error {
				record, err := s.Update("part", id, map[string]any{"name": a.pick("", "a", "aba")})
				for i := 0; err == nil && i < len(record.Warnings()); i++ {
					if warning := record.Warnings()[i]; strings.Contains(warning.Agent, "cannot be evaluated") && !strings.Contains(warning.Agent, "divides by zero") {
						t.Error(warning)
					}
				}
				return err
			})
			if err != nil {
				t.Error(err)
			}
		}
	}
	for _, id := range ids {
		c.delete("part", id).ok()
	}
}
