package expr

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"sync"

	"cel.dev/cel-go/common/containers"
	celfunctions "cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
)

const (
	// maxCost bounds one evaluation. A unit is about one pass of a small loop,
	// one list element or bytesPerCost bytes of text.
	maxCost      = 500_000
	bytesPerCost = 32
	costOfRow    = 10
	runVar       = "@run"
)

// failure is a mistake that shows only when an expression runs. Its text
// describes values by kind, since the reader may not be allowed to see them.
type failure string

func (f failure) Error() string { return string(f) }

func failf(format string, args ...any) error { return failure(fmt.Sprintf(format, args...)) }

var errCost = failf("it passes the cost limit of %d steps; work on shorter lists or text", maxCost)

func explain(source string, err error) error {
	if _, ok := errors.AsType[failure](err); !ok {
		return err
	}
	code := problem.Invalid
	if errors.Is(err, errCost) {
		code = problem.TooLarge
	}
	return problem.Refuse(code, "", "%s cannot be evaluated: %v", problem.Either(quoteCode(source), "a value"), err)
}

// run is the state of one evaluation, and cel-go's source of variables.
type run struct {
	held // lets the run be an argument
	env  *Env
	cost int
	// fatal ends the evaluation even where || or && would absorb an error.
	fatal error
}

func (r *run) Parent() interpreter.Activation { return nil }

func (r *run) ResolveName(name string) (any, bool) {
	if name == runVar {
		return r, true
	}
	v, _ := r.env.variable(name)
	return wrap(v), true
}

func (e *Env) variable(name string) (any, bool) {
	if e.Vars == nil {
		return nil, false
	}
	return e.Vars.Var(name)
}

// follow replaces a record id by its record. A record passes unchanged.
func (e *Env) follow(v any, object string) (any, error) {
	id, ok := v.(string)
	switch {
	case !ok:
		return v, nil
	case id == "":
		return nil, nil
	case e.Follow == nil:
		return nil, failure("lookups cannot be followed here")
	}
	row, err := e.Follow(object, id)
	if row == nil {
		return nil, err
	}
	return row, err
}

func (r *run) spend(cost int) error {
	if r.cost += cost; r.cost > maxCost && r.fatal == nil {
		r.fatal = errCost
	}
	return r.fatal
}

// charge adds the size of v to the cost of the evaluation. It stops counting at the limit.
func (r *run) charge(v any) {
	switch v := v.(type) {
	case string:
		r.cost += len(v) / bytesPerCost
	case decimal.Decimal, *big.Rat:
		r.cost += costOfNumber(v)
	case []any:
		r.cost += len(v)
		for i := 0; i < len(v) && r.cost <= maxCost; i++ {
			r.charge(v[i])
		}
	case value.Row:
		r.cost += max(costOfRow, v.Size()/value.RowDiscount/bytesPerCost)
	case map[string]any:
		for _, member := range v {
			if r.cost++; r.cost > maxCost {
				return
			}
			r.charge(member)
		}
	}
}

func (r *run) execute(plan interpreter.InterpretableV2) (any, error) {
	frame, err := interpreter.NewExecutionFrame(r)
	if err != nil {
		return nil, err
	}
	defer frame.Close()
	result := plan.Exec(frame)
	if r.fatal != nil {
		return nil, r.fatal
	}
	if failed, ok := result.(*types.Err); ok {
		return nil, failure(failed.Error())
	}
	return unwrap(result), nil
}

// held wraps one of our values so that it can pass through cel-go, which needs to look only at booleans.
type held struct{ v any }

func (h held) ConvertToNative(reflect.Type) (any, error) { return h.v, nil }
func (h held) ConvertToType(ref.Type) ref.Val            { return h }
func (h held) Equal(other ref.Val) ref.Val               { return types.Bool(equal(h.v, unwrap(other))) }
func (h held) Type() ref.Type                            { return types.DynType }
func (h held) Value() any                                { return h.v }

// adapter implements cel-go's types.Adapter.
type adapter struct{}

func (adapter) NativeToValue(v any) ref.Val { return wrap(v) }

func wrap(v any) ref.Val {
	switch v := v.(type) {
	case nil:
		return types.NullValue
	case bool:
		return types.Bool(v)
	case ref.Val:
		return v
	}
	return held{v}
}

func unwrap(v ref.Val) any {
	switch v := v.(type) {
	case held:
		return v.v
	case types.Null:
		return nil
	}
	return v.Value()
}

func outcome[T any](v T, err error) ref.Val {
	if err != nil {
		return types.WrapErr(err)
	}
	return wrap(v)
}

var celInterpreter = sync.OnceValue(func() interpreter.Interpreter {
	overloads := []*celfunctions.Overload{
		{Operator: "@member", Binary: func(from, key ref.Val) ref.Val { return outcome(member(unwrap(from), unwrap(key))) }},
		{Operator: "@truth", Unary: func(v ref.Val) ref.Val { return outcome(truth(unwrap(v))) }},
		{Operator: "@range", Unary: func(v ref.Val) ref.Val { return outcome(iterable(unwrap(v))) }},
		{Operator: operators.NotStrictlyFalse, NonStrict: true, Unary: func(v ref.Val) ref.Val { return types.Bool(v != types.False) }},
	}
	for op, test := range comparisons {
		overloads = append(overloads, &celfunctions.Overload{Operator: unmetered[op], Binary: func(a, b ref.Val) ref.Val {
			return outcome(test(unwrap(a), unwrap(b)))
		}})
	}
	for _, table := range []map[string]*function{functions(), primitives()} {
		for name, fn := range table {
			overloads = append(overloads, &celfunctions.Overload{Operator: name, Function: fn.apply})
		}
	}
	dispatcher := interpreter.NewDispatcher()
	if err := dispatcher.Add(overloads...); err != nil {
		panic(err) // it happens only if a name is declared twice
	}
	provider := types.NewEmptyRegistry()
	attributes := interpreter.NewAttributeFactory(containers.DefaultContainer, adapter{}, provider)
	return interpreter.NewInterpreter(dispatcher, containers.DefaultContainer, provider, adapter{}, attributes)
})

// iterable gives a loop its items: a list's elements, or a map's keys.
func iterable(v any) (ref.Val, error) {
	var items []any
	switch v := v.(type) {
	case nil:
	case []any:
		items = v
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			items = append(items, key)
		}
	default:
		return nil, failf("%s is not a list", describe(v))
	}
	return types.NewDynamicList(adapter{}, items), nil
}

// primitives are the operators, and the steps that the checker inserts.
func primitives() map[string]*function {
	table := map[string]*function{
		"in":    {run: func(r *run, a []any) (any, error) { return r.isIn(a[0], a[1]) }},
		"@list": {run: func(_ *run, a []any) (any, error) { return a, nil }},
		"@map": {run: func(_ *run, a []any) (any, error) {
			members := make(map[string]any, len(a)/2)
			for pair := range slices.Chunk(a, 2) {
				members[toText(pair[0])] = pair[1]
			}
			return members, nil
		}},
		// The list belongs to the loop alone, so it can grow in place.
		"@append": {cheap: true, run: func(_ *run, a []any) (any, error) { return append(a[0].([]any), a[1].([]any)...), nil }},
		"@has":    {cheap: true, run: func(_ *run, a []any) (any, error) { _, ok := value.Member(a[0], a[1].(string)); return ok, nil }},
		"@index": {cheap: true, run: func(r *run, a []any) (any, error) {
			r.charge(a[1])
			if err := r.spend(0); err != nil {
				return nil, err
			}
			return member(a[0], a[1])
		}},
		"@isSet": {run: func(r *run, a []any) (any, error) { _, ok := r.env.variable(a[0].(string)); return ok, nil }},
		"@step": {run: func(r *run, a []any) (any, error) {
			return r.spend(a[0].(int)) == nil && a[1] == true, nil
		}},
		"@follow": {cheap: true, run: func(r *run, a []any) (any, error) {
			row, err := r.env.follow(a[0], a[1].(string))
			if err != nil {
				r.fatal = err
			}
			return row, r.spend(costOfRow)
		}},
	}
	for op, test := range comparisons {
		table[op] = &function{run: func(r *run, a []any) (any, error) { return test(r.alike(a[0], a[1])) }}
	}
	for _, op := range "+-*/%" {
		table[string(op)] = &function{run: func(r *run, a []any) (any, error) { return calculate(op, a[0], a[1], r.zone()) }}
	}
	return table
}
