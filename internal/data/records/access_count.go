package records

import (
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/filter"
)

// accessCount counts the records that many users gain and lose, in one scan. Trying each user's rules on each
// record would take a billion steps for a thousand users and a million records. So the rules are split into
// their tests, such as "the owner is this user", and each record yields the few tests that it passes. Records that pass the
// same shared tests are counted together. A test that only one user has corrects only that user's counts.
type accessCount struct {
	sides   *accessSides
	was, is *testSet
	// userOf gives the only user whose rules have a test, or sharedTest.
	userOf []int
	rules  map[int][]comparedRule
	passed []bool
}

const sharedTest = -1

type comparedRule struct {
	was, is testTree
	count   *Shift[int]
}

// testTree is a rule whose tests are replaced by their numbers. The zero value always holds.
type testTree struct {
	op    filter.Op
	parts []testTree
	test  int
}

func (t *testTree) holds(passed []bool) bool {
	switch t.op {
	case filter.OpAnd, filter.OpOr:
		for i := range t.parts {
			if t.parts[i].holds(passed) == (t.op == filter.OpOr) {
				return t.op == filter.OpOr
			}
		}
		return t.op == filter.OpAnd
	case filter.OpNot:
		return !t.parts[0].holds(passed)
	}
	return passed[t.test]
}

// testSet is the distinct tests of one object's records.
type testSet struct {
	h       *handle
	numbers map[string]int
	groups  []*testGroup
}

// testGroup is the tests of one field. Their outcome depends only on its value, and is remembered by that.
type testGroup struct {
	// field is nil for tests that compare two fields.
	field   *field
	column  query.Column
	tests   map[int]func(query.Row) bool
	byValue map[string][]int
	// behind has the tests of the record that the field points to, and exists is the test that there is one.
	behind *testSet
	exists int
}

func newAccessCount(sides *accessSides) *accessCount {
	return &accessCount{sides: sides, was: newTestSet(sides.was), is: newTestSet(sides.is), rules: map[int][]comparedRule{}}
}

func newTestSet(h *handle) *testSet { return &testSet{h: h, numbers: map[string]int{}} }

// add has run count how one of a user's rules changes.
func (c *accessCount) add(count *Shift[int], user int, before, after *filter.Filter) error {
	was, wasErr := c.split(c.was, user, before)
	is, isErr := c.split(c.is, user, after)
	c.rules[user] = append(c.rules[user], comparedRule{was, is, count})
	return cmp.Or(wasErr, isErr)
}

func (c *accessCount) split(set *testSet, user int, f *filter.Filter) (tree testTree, err error) {
	if set.h == nil {
		f = filter.None()
	}
	if f == nil {
		return tree, nil
	}
	if tree.op = f.Op; f.Op <= filter.OpNot {
		tree.parts = make([]testTree, len(f.Children))
		for i := 0; i < len(f.Children) && err == nil; i++ {
			tree.parts[i], err = c.split(set, user, f.Children[i])
		}
		return tree, err
	}
	group := set.group(f)
	if f.Op == filter.OpRelated && group.field != nil && !group.field.IsList() {
		if group.behind == nil {
			target, err := set.h.openBehind(set.h.session.open, f.Object)
			if err != nil {
				return tree, err
			}
			group.behind, group.exists = newTestSet(target), len(c.userOf)
			c.userOf = append(c.userOf, sharedTest)
		}
		behind, err := c.split(group.behind, user, f.Children[0])
		return testTree{op: filter.OpAnd, parts: []testTree{{op: filter.OpRelated, test: group.exists}, behind}}, err
	}
	written, err := json.Marshal(f.Store(func(name string) string { return name }))
	if err != nil {
		return tree, err
	}
	var known bool
	if tree.test, known = set.numbers[string(written)]; known {
		if c.userOf[tree.test] != user {
			c.userOf[tree.test] = sharedTest
		}
		return tree, nil
	}
	tree.test, c.userOf = len(c.userOf), append(c.userOf, user)
	cond, err := set.h.lowerPublished(f)
	set.numbers[string(written)], group.tests[tree.test] = tree.test, cond.Matcher()
	return tree, err
}

func (s *testSet) group(test *filter.Filter) *testGroup {
	var f *field
	if test.Other == "" {
		f = s.h.byName[test.Field]
	}
	if at := slices.IndexFunc(s.groups, func(g *testGroup) bool { return g.field == f }); at >= 0 {
		return s.groups[at]
	}
	group := &testGroup{field: f, tests: map[int]func(query.Row) bool{}, byValue: map[string][]int{}}
	if f != nil {
		group.column = s.h.column(f)
	}
	s.groups = append(s.groups, group)
	return group
}

// appendPassed adds the numbers of the tests that a record passes.
func (s *testSet) appendPassed(passed []int, row query.Row) []int {
	for _, g := range s.groups {
		if g.field == nil {
			passed = append(passed, g.run(row, nil)...)
			continue
		}
		v := g.column.Read(row)
		outcome, known := g.byValue[string(v)]
		if !known {
			if outcome = g.run(row, v); len(g.byValue) == maxRemembered {
				clear(g.byValue)
			}
			g.byValue[string(v)] = outcome
		}
		passed = append(passed, outcome...)
	}
	return passed
}

func (g *testGroup) run(row query.Row, v codec.Value) (passed []int) {
	for number, matches := range g.tests {
		if matches(row) {
			passed = append(passed, number)
		}
	}
	slices.Sort(passed) // so that equal outcomes are equal lists
	if g.behind != nil && v.Kind() == codec.KindText {
		target, err := g.behind.h.stored(v.Str())
		if g.behind.h.fail(err); target.Data != nil {
			passed = g.behind.appendPassed(append(passed, g.exists), target)
		}
	}
	return passed
}

// recordClass is the records that pass the same shared tests.
type recordClass struct {
	tests   []int
	records int
}

func (c *accessCount) run(ctx context.Context) error {
	c.passed = make([]bool, len(c.userOf))
	classes := map[string]*recordClass{}
	var all, shared, own, users []int
	var key []byte
	err := c.sides.storedSide.scan(query.Cond{}, func(row query.Row) bool {
		all = c.is.appendPassed(c.was.appendPassed(all[:0], row), row)
		shared, own, users, key = shared[:0], own[:0], users[:0], key[:0]
		for _, test := range all {
			if user := c.userOf[test]; user == sharedTest {
				shared, key = append(shared, test), binary.AppendUvarint(key, uint64(test))
			} else if own = append(own, test); !slices.Contains(users, user) {
				users = append(users, user)
			}
		}
		class := classes[string(key)]
		if class == nil {
			class = &recordClass{tests: slices.Clone(shared)}
			classes[string(key)] = class
		}
		class.records++
		// These users' share of the class is taken back, and the record is counted with their own tests.
		c.mark(shared, true)
		c.tally(users, -1)
		c.mark(own, true)
		c.tally(users, 1)
		c.mark(all, false)
		return ctx.Err() == nil
	})
	users = slices.Collect(maps.Keys(c.rules))
	for _, class := range classes {
		if ctx.Err() == nil {
			c.mark(class.tests, true)
			c.tally(users, class.records)
			c.mark(class.tests, false)
		}
	}
	return cmp.Or(err, c.sides.failure(), ctx.Err())
}

func (c *accessCount) mark(tests []int, passed bool) {
	for _, test := range tests {
		c.passed[test] = passed
	}
}

// tally adds some records, which pass the marked tests, to the users' counts.
func (c *accessCount) tally(users []int, records int) {
	for _, user := range users {
		rules := c.rules[user]
		for i := range rules {
			switch had, has := rules[i].was.holds(c.passed), rules[i].is.holds(c.passed); {
			case has && !had:
				rules[i].count.Gained += records
			case had && !has:
				rules[i].count.Lost += records
			}
		}
	}
}
