package expr

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/shopspring/decimal"
)

func condition(t *testing.T, source string) *Program {
	t.Helper()
	program, problems := Compile(source, flowScope(), Bool)
	if problems != nil {
		t.Fatalf("%s: %v", source, problems)
	}
	return program
}

func TestConditionsThatNeverHold(t *testing.T) {
	for source, want := range map[string]bool{
		`false`: true, `1 > 2`: true, `record.done && !record.done`: true, `record.done == true && record.done == false`: true,
		`n > 10 && 5 > n`: true, `n != n`: true, `record.status == null && record.status == "open"`: true,
		`(record.status == "open") && (n > 1 || record.done) && record.status in ["closed"]`: true,
		`record.fee == previous.fee && record.fee != previous.fee`:                           true,
		`isBlank(text) && !isBlank(text)`:                                                    true,

		`true`: false, `n > 1 && n < 2`: false, `!(n < 5) && !(n >= 5)`: false, `record.status == "open" && previous.status == "closed"`: false,
		`record.due == "2027-05-01" && record.due == "2027-05-01T00:00:00Z"`: false, `text == "a && b" && text != "a"`: false,
		`n == 1 || n == 2`: false, `text > "a" && text < "b"`: false,
	} {
		if got := condition(t, source).Terms(nil).Contradict(); got != want {
			t.Errorf("%s: got %t, want %t", source, got, want)
		}
	}
}

// What the terms claim of two random conditions is true for every value that is tried.
func TestTermsAgreeWithEvaluation(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	tests := []string{`n > 1`, `n >= 2`, `2 > n`, `n == 2`, `n != 1`, `n == null`, `n in [1, 3]`, `text == "a"`, `text != "b"`, `text > "a"`, `unset`, `unset == false`, `unset != true`, `n != many`, `n == many`, `n < many`, `true`}
	var generate func(depth int) string
	generate = func(depth int) string {
		if depth == 0 {
			return tests[random.IntN(len(tests))]
		}
		return fmt.Sprintf([]string{"%s && %s", "%s && !(%s)", "(%s || %s)", "!(%s || %s)"}[random.IntN(4)], generate(random.IntN(depth)), generate(random.IntN(depth)))
	}
	claims := 0
	for range 3000 {
		a, b := condition(t, generate(random.IntN(3))), condition(t, generate(random.IntN(2)))
		implies, excludes := a.Terms(nil).Imply(b.Terms(nil)), a.Terms(nil).Exclude(b.Terms(nil))
		if !implies && !excludes {
			continue
		}
		claims++
		for i := range 6 * 4 * 3 {
			env := &Env{Vars: VarMap{"n": []any{nil, integer(0), integer(1), decimal.New(15, -1), integer(2), integer(3)}[i%6], "text": []any{nil, "a", "b", "c"}[i/6%4], "unset": []any{nil, true, false}[i/24], "many": integer(2)}}
			first, _ := a.Test(env)
			if second, _ := b.Test(env); first && (implies && !second || excludes && second) {
				t.Fatalf("%s is said to imply (%t) or exclude (%t) %s, but not for %v", a.Source(), implies, excludes, b.Source(), env.Vars)
			}
		}
	}
	if claims < 300 {
		t.Errorf("only %d claims were made", claims)
	}
}

func TestAlternativesThatNeverHold(t *testing.T) {
	for source, want := range map[string]bool{
		`record.done || n > 10 && n < 5`: true, `n > 0 && (text == "a" && text == "b" || record.done)`: true,
		`record.done || n > 5 && n < 10`: false, `n > 10 || n < 5`: false, `record.done || false && n > 1`: false,
		`rows.exists(r, r.amount > 1)`: false,
	} {
		if got := condition(t, source).HasDeadAlternative(nil); got != want {
			t.Errorf("%s: got %t, want %t", source, got, want)
		}
	}
}
