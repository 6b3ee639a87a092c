package expr

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
)

func evalWith(t *testing.T, source string, vars VarMap) (any, error) {
	t.Helper()
	program, problems := Compile(source, ScopeOf(nil, map[string]Type{"a": Number, "b": Number, "c": Number}), Any)
	if problems != nil {
		t.Fatalf("%s: %v", source, problems)
	}
	return program.Eval(&Env{Vars: vars})
}

func TestArithmeticIsDecimal(t *testing.T) {
	for source, want := range map[string]string{
		`100.10 - 100`: `0.1`, `10.10 + 0.20 == 10.30`: `true`, `0.10 > 100.10 - 100.00`: `false`, `0.3 % 0.1`: `0`, `-7.5 % 2`: `-1.5`,
		`round(-1.005, 2)`: `-1.01`, `round(-0.5)`: `-1`, `round(1250, -2)`: `1300`, `round(1 / 3 * 1.5)`: `1`,
		`floor(-1 / 3)`: `-1`, `ceil(1 / 3)`: `1`, `int(-7 / 2)`: `-3`, `abs(-2 / 3)`: `0.6666666666666667`,
		`100 / 3`: `33.3333333333333333`, `100 / 3 * 3 == 100`: `true`, `sum([1 / 3, 2 / 3])`: `1`, `[1 / 3]`: `[0.3333333333333333]`,
		`string(2 / 3)`: `"0.6666666666666667"`, `1 / 1024`: `0.0009765625`, `1e-20 / 3`: `0.000000000000000000003333333333333333`,
		`9007199254740993 + 1`: `9007199254740994`, `12345678901234567.89 - 0.88`: `12345678901234567.01`,
		`size("é") + -0.12345678901234567891`: `0.87654321098765432109`, `double("12345678901234567.89") * 2`: `24691357802469135.78`,
		`"0.30" >= 0.1 + 0.2`: `true`, `0.1 + 0.2 in [0.3]`: `true`, `1e-300 * 1e-300`: `0`,
	} {
		if got, err := evalWith(t, source, nil); err != nil || string(value.AppendJSON(nil, got)) != want {
			t.Errorf("%s = %s, %v; want %s", source, value.AppendJSON(nil, got), err, want)
		}
	}
	for _, source := range []string{`1e300 * 1e300`, `double("1e" + "999999999")`, `1 / (0.1 + 0.2 - 0.3)`} {
		if got, err := evalWith(t, source, nil); problem.CodeOf(err) != problem.Invalid {
			t.Errorf("%s = %v, %v; want a refusal", source, got, err)
		}
	}
}

func TestRepeatedMultiplicationStaysShort(t *testing.T) {
	var balance any = decimal.NewFromInt(1000)
	want := big.NewRat(1000, 1)
	for range 360 {
		balance, _ = evalWith(t, `a * 1.003125`, VarMap{"a": balance})
		want.Mul(want, big.NewRat(1003125, 1000000))
	}
	if got := balance.(decimal.Decimal); got.NumDigits() > maxDigits+1 || got.StringFixed(40) != want.FloatString(40) {
		t.Errorf("the balance is %s, want %s in at most %d digits", got, want.FloatString(40), maxDigits)
	}
}

// randomSum writes an expression, and works out its value in fractions.
func randomSum(random *rand.Rand, vars VarMap, depth int) (string, *big.Rat) {
	if depth == 0 || random.IntN(5) == 0 {
		if name := string("abc"[random.IntN(3)]); random.IntN(2) == 0 {
			return name, vars[name].(decimal.Decimal).Rat()
		}
		literal := fmt.Sprintf("%d.%02d", random.IntN(2000), 1+random.IntN(99))
		exact, _ := new(big.Rat).SetString(literal)
		return literal, exact
	}
	left, x := randomSum(random, vars, depth-1)
	right, y := randomSum(random, vars, depth-1)
	switch op := random.IntN(5); {
	case op == 0:
		return "(" + left + " + " + right + ")", x.Add(x, y)
	case op == 1:
		return "(" + left + " * " + right + ")", x.Mul(x, y)
	case op == 2 && y.Sign() != 0:
		return "(" + left + " / " + right + ")", x.Quo(x, y)
	case op == 3:
		decimals := random.IntN(4)
		x.SetString(x.FloatString(decimals)) // which takes a half away from zero
		return fmt.Sprintf("round(%s, %d)", left, decimals), x
	}
	return "(" + left + " - " + right + ")", x.Sub(x, y)
}

func TestArithmeticAgreesWithFractions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		vars := VarMap{}
		for _, name := range []string{"a", "b", "c"} {
			vars[name] = decimal.New(random.Int64N(2_000_000)-1_000_000, -random.Int32N(4))
		}
		left, x := randomSum(random, vars, 3)
		right, y := randomSum(random, vars, 1)
		source := fmt.Sprintf("[round(%s, 12), %[1]s < %s, %[1]s + %[2]s - %[2]s == %[1]s]", left, right)
		want := fmt.Sprintf("[%s,%t,true]", decimal.RequireFromString(x.FloatString(12)), x.Cmp(y) < 0)
		if got, err := evalWith(t, source, vars); err != nil || value.Text(got) != want {
			t.Fatalf("with %v, %s = %v, %v; want %s", vars, source, got, err, want)
		}
	}
}
