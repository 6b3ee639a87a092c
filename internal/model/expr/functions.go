package expr

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/draftgate/draftgate/internal/base/value"
)

// function is a function's signature, for checking, and its body. The body gets
// a string for KindText, a moment for KindDateTime and a []any for KindList.
// Empty text and lists stand in for nil; an empty number or date makes the
// result empty.
type function struct {
	usage      string
	params     []Kind
	optional   int  // how many of the last params may be left out
	variadic   bool // the last param may repeat
	cheap      bool // the work does not grow with the arguments
	readsClock bool
	exact      bool // it gets numbers with all their digits; other functions use them as counts, and get a float64
	usesField  bool // its last argument is the *metadata.Field that the first comes from, or an empty one
	result     Kind
	run        func(r *run, args []any) (any, error)
}

func (f *function) required() int { return len(f.params) - f.optional }

func (f *function) param(i int) Kind {
	if len(f.params) == 0 {
		return KindAny
	}
	return f.params[min(i, len(f.params)-1)]
}

// apply is the function as cel-go calls it, with the run as the first argument.
func (f *function) apply(values ...ref.Val) ref.Val {
	r := values[0].(*run)
	args := make([]any, len(values)-1)
	for i := range args {
		arg := unwrap(values[i+1])
		if f.usesField && i == len(args)-1 {
			args[i] = arg
			break
		}
		if !f.cheap {
			r.charge(arg)
		}
		kind := f.param(i)
		if arg == nil && (kind == KindNumber || kind == KindDateTime) {
			return types.NullValue
		}
		var ok bool
		if args[i], ok = convert(arg, kind); !ok {
			return types.WrapErr(failf("%s needs %s and got %s", f.usage, kindNames[kind].phrase, describe(arg)))
		}
		if kind == KindNumber && !f.exact {
			args[i] = approximate(args[i])
		}
	}
	if err := r.spend(0); err != nil {
		return types.WrapErr(err)
	}
	return outcome(f.run(r, args))
}

func convert(v any, kind Kind) (converted any, ok bool) {
	switch kind {
	case KindText:
		if v == nil {
			return "", true
		}
		_, ok = v.(string)
		_, isPattern := v.(*regexp.Regexp)
		return v, ok || isPattern
	case KindNumber:
		return asNumber(v)
	case KindDateTime:
		text, _ := v.(string)
		return parseMoment(text)
	case KindList:
		list, ok := v.([]any)
		return list, ok || v == nil
	}
	return v, true
}

var functions = sync.OnceValue(func() map[string]*function {
	table := map[string]*function{}
	for _, f := range slices.Concat(timeFunctions(), numberFunctions(), textFunctions(), formatFunctions(), generalFunctions()) {
		name, _, _ := strings.Cut(f.usage, "(")
		table[name[strings.LastIndex(name, ".")+1:]] = f
	}
	return table
})

func define(usage string, result Kind, params []Kind, run func(r *run, a []any) (any, error)) *function {
	return &function{usage: usage, params: params, result: result, run: run}
}

func kinds(params ...Kind) []Kind { return params }

func (f *function) withOptional() *function { f.optional = 1; return f }
func (f *function) withMore() *function     { f.variadic = true; return f }
func (f *function) asCheap() *function      { f.cheap = true; return f }
func (f *function) onClock() *function      { f.readsClock = true; return f }

func timeFunctions() []*function {
	asDay := func(r *run, a []any) (any, error) { return a[0].(moment).asDay(r.zone()).text() }
	instant := func(r *run, a []any) (any, error) { return a[0].(moment).asInstant(r.zone()).text() }
	return []*function{
		define("now()", KindDateTime, nil, func(r *run, _ []any) (any, error) { return moment{Time: r.env.Now.UTC()}.text() }).onClock(),
		define("today()", KindDate, nil, func(r *run, _ []any) (any, error) { return r.today().text() }).onClock(),
		define("daysFromNow(days)", KindDate, kinds(KindNumber), func(r *run, a []any) (any, error) { return r.addDays(r.today(), a[0].(float64)) }).onClock(),
		define("daysAgo(days)", KindDate, kinds(KindNumber), func(r *run, a []any) (any, error) { return r.addDays(r.today(), -a[0].(float64)) }).onClock(),
		define("addDays(date, days)", KindAny, kinds(KindDateTime, KindNumber), func(r *run, a []any) (any, error) {
			return r.addDays(a[0].(moment), a[1].(float64))
		}),
		define("addMonths(date, months)", KindAny, kinds(KindDateTime, KindNumber), func(r *run, a []any) (any, error) {
			return r.addMonths(a[0].(moment), a[1].(float64))
		}),
		define("daysBetween(from, to)", KindNumber, kinds(KindDateTime, KindDateTime), func(r *run, a []any) (any, error) {
			from, to := a[0].(moment).clock(r.zone()), a[1].(moment).clock(r.zone())
			return integer(to.UnixMilli()-from.UnixMilli()).DivRound(integer(day.Milliseconds()), 0), nil
		}),
		define("date(text)", KindDate, kinds(KindDateTime), asDay),
		define("isoDate(date)", KindDate, kinds(KindDateTime), asDay),
		define("isoDatetime(date)", KindDateTime, kinds(KindDateTime), instant),
		define("datetime(text)", KindDateTime, kinds(KindDateTime), instant),
		define("timestamp(text)", KindDateTime, kinds(KindDateTime), instant),
		define("duration(text)", KindDuration, kinds(KindText), func(_ *run, a []any) (any, error) {
			if a[0] == "" {
				return nil, nil
			}
			span, err := time.ParseDuration(a[0].(string))
			if err != nil {
				return nil, failure(`duration needs text such as "36h30m"`)
			}
			return span, nil
		}),
		datePart("getFullYear", time.Time.Year, 0),
		datePart("getMonth", func(t time.Time) int { return int(t.Month()) - 1 }, 0),
		datePart("getDate", time.Time.Day, 0),
		datePart("getDayOfMonth", func(t time.Time) int { return t.Day() - 1 }, 0),
		datePart("getDayOfYear", func(t time.Time) int { return t.YearDay() - 1 }, 0),
		datePart("getDayOfWeek", func(t time.Time) int { return int(t.Weekday()) }, 0),
		datePart("getHours", time.Time.Hour, time.Hour),
		datePart("getMinutes", time.Time.Minute, time.Minute),
		datePart("getSeconds", time.Time.Second, time.Second),
		datePart("getMilliseconds", func(t time.Time) int { return t.Nanosecond() / 1e6 }, time.Millisecond),
	}
}

// extreme picks the least or greatest of its arguments, or of one list, skipping empty values.
func extreme(direction int) func(*run, []any) (any, error) {
	return func(r *run, candidates []any) (best any, err error) {
		if list, ok := candidates[0].([]any); ok && len(candidates) == 1 {
			candidates = list
		}
		for _, candidate := range candidates {
			order := direction
			if best != nil && candidate != nil {
				if order, err = compare(r.alike(candidate, best)); err != nil {
					return nil, err
				}
			}
			if candidate != nil && order == direction {
				best = candidate
			}
		}
		return best, nil
	}
}

func textFunctions() []*function {
	mapping := func(usage string, f func(string) string) *function {
		return define(usage, KindText, kinds(KindText), func(_ *run, a []any) (any, error) { return f(a[0].(string)), nil })
	}
	test := func(usage string, f func(text, part string) bool) *function {
		return define(usage, KindBool, kinds(KindText, KindText), func(_ *run, a []any) (any, error) { return f(a[0].(string), a[1].(string)), nil })
	}
	position := func(usage string, f func(text, part string) int) *function {
		return define(usage, KindNumber, kinds(KindText, KindText), func(_ *run, a []any) (any, error) {
			at := f(a[0].(string), a[1].(string))
			if at > 0 {
				at = utf8.RuneCountInString(a[0].(string)[:at])
			}
			return integer(at), nil
		})
	}
	return []*function{
		mapping("upper(text)", strings.ToUpper),
		mapping("lower(text)", strings.ToLower),
		mapping("text.upperAscii()", shiftASCII('a', 'A')),
		mapping("text.lowerAscii()", shiftASCII('A', 'a')),
		mapping("trim(text)", strings.TrimSpace),
		test("contains(text, part)", strings.Contains),
		test("startsWith(text, part)", strings.HasPrefix),
		test("endsWith(text, part)", strings.HasSuffix),
		position("text.indexOf(part)", strings.Index),
		position("text.lastIndexOf(part)", strings.LastIndex),
		define("matches(text, pattern)", KindBool, kinds(KindText, KindText), matches),
		define("list.join(separator?)", KindText, kinds(KindList, KindText), join(false)).withOptional(),
		define("joinNonEmpty(list, separator)", KindText, kinds(KindList, KindText), join(true)),
		define("text.substring(start, end?)", KindText, kinds(KindText, KindNumber, KindNumber), func(_ *run, a []any) (any, error) {
			runes := []rune(a[0].(string))
			if len(a) > 2 {
				runes = runes[:int(max(0, min(a[2].(float64), float64(len(runes)))))]
			}
			return string(runes[int(max(0, min(a[1].(float64), float64(len(runes))))):]), nil
		}).withOptional(),
		define("text.replace(old, new)", KindText, kinds(KindText, KindText, KindText), func(r *run, a []any) (any, error) {
			text, old, replacement := a[0].(string), a[1].(string), a[2].(string)
			if err := r.spend(strings.Count(text, old) * len(replacement) / bytesPerCost); err != nil {
				return nil, err
			}
			return strings.ReplaceAll(text, old, replacement), nil
		}),
		define("text.split(separator)", KindList, kinds(KindText, KindText), func(r *run, a []any) (any, error) {
			parts := []any{}
			for part := range strings.SplitSeq(a[0].(string), a[1].(string)) {
				if err := r.spend(1); err != nil {
					return nil, err
				}
				parts = append(parts, part)
			}
			return parts, nil
		}),
	}
}

// shiftASCII moves the 26 letters that start at from to those that start at to.
func shiftASCII(from, to rune) func(string) string {
	return func(text string) string {
		return strings.Map(func(r rune) rune {
			if r >= from && r < from+26 {
				return r - from + to
			}
			return r
		}, text)
	}
}

func matches(r *run, a []any) (any, error) {
	const costOfPatternByte = 50
	text := a[0].(string)
	compiled, ok := a[1].(*regexp.Regexp)
	if !ok {
		err := r.spend(len(a[1].(string)) * costOfPatternByte)
		if err != nil {
			return nil, err
		}
		if compiled, err = regexp.Compile(a[1].(string)); err != nil {
			return nil, failure("the pattern is not a regular expression")
		}
	}
	if err := r.spend(len(text) * len(compiled.String()) / bytesPerCost); err != nil {
		return nil, err
	}
	return compiled.MatchString(text), nil
}

func join(skipEmpty bool) func(*run, []any) (any, error) {
	return func(r *run, a []any) (any, error) {
		separator := ""
		if len(a) > 1 {
			separator = a[1].(string)
		}
		var parts []string
		for _, element := range a[0].([]any) {
			if text := toText(element); !skipEmpty || strings.TrimSpace(text) != "" {
				parts = append(parts, text)
			}
		}
		if err := r.spend(len(parts) * len(separator) / bytesPerCost); err != nil {
			return nil, err
		}
		return strings.Join(parts, separator), nil
	}
}

func toText(v any) string {
	if text, ok := v.(string); ok {
		return text
	}
	return value.Text(finish(v))
}

func generalFunctions() []*function {
	first := func(_ *run, a []any) (any, error) {
		if at := slices.IndexFunc(a, func(v any) bool { return v != nil }); at >= 0 {
			return a[at], nil
		}
		return nil, nil
	}
	blank := func(_ *run, a []any) (any, error) {
		list, isList := a[0].([]any)
		members, isMap := a[0].(map[string]any)
		return a[0] == nil || a[0] == "" || isList && len(list) == 0 || isMap && len(members) == 0, nil
	}
	one := kinds(KindAny)
	return []*function{
		define("coalesce(a, b)", KindAny, kinds(KindAny, KindAny), first).withMore().asCheap(),
		define("x.orValue(fallback)", KindAny, kinds(KindAny, KindAny), first).asCheap(),
		define("x.value()", KindAny, one, first).asCheap(),
		define("dyn(x)", KindAny, one, first).asCheap(),
		define("x.hasValue()", KindBool, one, func(_ *run, a []any) (any, error) { return a[0] != nil, nil }).asCheap(),
		define("isBlank(x)", KindBool, one, blank).asCheap(),
		define("isEmpty(x)", KindBool, one, blank).asCheap(),
		define("size(x)", KindNumber, one, size).asCheap(),
		define("len(x)", KindNumber, one, size).asCheap(),
		define("string(x)", KindText, one, func(_ *run, a []any) (any, error) { return toText(a[0]), nil }),
		define("bool(x)", KindBool, one, func(_ *run, a []any) (any, error) {
			if holds, err := strconv.ParseBool(toText(a[0])); err == nil {
				return holds, nil
			}
			return truth(a[0])
		}),
	}
}

func size(r *run, a []any) (any, error) {
	switch v := a[0].(type) {
	case nil:
		return zero, nil
	case string:
		return integer(utf8.RuneCountInString(v)), r.spend(len(v) / bytesPerCost)
	case []any:
		return integer(len(v)), nil
	case map[string]any:
		return integer(len(v)), nil
	}
	return nil, failf("%s has no size", describe(a[0]))
}
