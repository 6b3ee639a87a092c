package expr

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
)

var (
	leaves = strings.Fields(`n unset text rows record previous record.due record.seen record.at record.big record.fee record.done record.states
		record.extra record.extra.a record.account record.account.name call.response dyn(n) dyn(text) dyn(rows) dyn(record.due) dyn(duration("1h"))
		null true 0 -1 2.5 1e308 9223372036854775807 "" "a" "2027-01-31" "9999-12-31" [] {} today() duration("2562047h")`)
	forms = []string{"(%s + %s)", "(%s - %s)", "(%s * %s)", "(%s / %s)", "(%s %% %s)", "(%s == %s)", "(%s < %s)", "(%s in %s)", "(%s && !%s)",
		"(%s ? %s : -%[1]s)", "(%s)[%s]", "[%s, %s]", "{%s: %s}", "(%s).map(n, %s)", "(%s).filter(text, %s)", "(%s).exists_one(n, %s)", "(has((%s).a) || %s)"}
)

func randomExpression(random *rand.Rand, depth int) string {
	if depth == 0 || random.IntN(4) == 0 {
		return leaves[random.IntN(len(leaves))]
	}
	if random.IntN(2) == 0 {
		return fmt.Sprintf(forms[random.IntN(len(forms))], randomExpression(random, depth-1), randomExpression(random, depth-1))
	}
	names := FunctionNames()
	name := names[random.IntN(len(names))]
	args := make([]string, functions()[name].required()+random.IntN(functions()[name].optional+1))
	for i := range args {
		args[i] = randomExpression(random, depth-1)
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}

// What the check accepts gives a value of the promised kind, or fails with a refusal.
func TestCheckedExpressionsKeepTheirType(t *testing.T) {
	random, scope, env := rand.New(rand.NewPCG(1, 2)), flowScope(), testEnv()
	results := 0
	for range 20_000 {
		source := randomExpression(random, 3)
		program, _ := Compile(source, scope, Any)
		if program == nil {
			continue
		}
		v, err := program.Eval(env)
		if err != nil {
			if problem.CodeOf(err) == problem.Internal || strings.Contains(err.Error(), "overload") {
				t.Errorf("%s: %v", source, err)
			}
			continue
		}
		results++
		text, isText := v.(string)
		_, isNumber := value.Decimal(v)
		_, isBool := v.(bool)
		_, isList := v.([]any)
		holds, known := map[Kind]bool{KindBool: isBool, KindNumber: isNumber, KindText: isText, KindList: isList, KindDate: isMoment(text), KindDateTime: isMoment(text)}[program.Type().Kind]
		if shown := value.AppendJSON(nil, v); v != nil && known && !holds {
			t.Errorf("%s is said to be %s, and gives %s", source, program.Type(), shown)
		}
	}
	if results < 5000 {
		t.Errorf("only %d expressions gave a result", results)
	}
}

// Scans keep the values of a formula that claims to read its record alone.
func TestAnExpressionOfTheRecordAloneNeedsNothingElse(t *testing.T) {
	random, scope, env := rand.New(rand.NewPCG(3, 4)), flowScope(), testEnv()
	record, _ := env.Vars.Var("record")
	bare := &Env{Vars: VarMap{"record": record}}
	sources := []string{"daysAgo(1)", "daysFromNow(1)", "now()", "vars.n", "record.account.name", "record.?account.name"}
	for range 20_000 {
		sources = append(sources, randomExpression(random, 2))
	}
	alone := 0
	for _, source := range sources {
		if program, _ := Compile(source, scope, Any); program != nil && program.ReadsRecordAlone() {
			alone++
			if got, want := fmt.Sprint(program.Eval(bare)), fmt.Sprint(program.Eval(env)); got != want {
				t.Errorf("%s gives %s with the record alone, and else %s", source, got, want)
			}
		}
	}
	if alone < 1000 {
		t.Errorf("only %d expressions read the record alone", alone)
	}
}
