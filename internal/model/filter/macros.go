package filter

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// macroName returns the x of "{x}" or "${x}".
func macroName(text string) (name string, ok bool) {
	if name, ok = strings.CutPrefix(strings.TrimPrefix(text, "$"), "{"); !ok {
		return "", false
	}
	name, ok = strings.CutSuffix(name, "}")
	name = strings.TrimSpace(name)
	return name, ok && name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && r != '.' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

func dayMacro(day func(today time.Time) time.Time) late {
	return late{kind: expr.Date, eval: func(env *Env) (any, error) {
		return day(value.DayOf(env.Now)).Format(metadata.DateLayout), nil
	}}
}

func instantMacro(offset time.Duration) late {
	return late{kind: expr.DateTime, eval: func(env *Env) (any, error) {
		return env.Now.Add(offset).UTC().Format(metadata.DateTimeLayout), nil
	}}
}

var periods = []string{"week", "month", "quarter", "year"}

// shift moves a day by n days, weeks, months, quarters or years.
func shift(day time.Time, unit string, n int) time.Time {
	switch unit {
	case "day":
		return day.AddDate(0, 0, n)
	case "week":
		return day.AddDate(0, 0, 7*n)
	case "quarter":
		n *= 3
	case "year":
		n *= 12
	}
	return expr.AddMonths(day, n)
}

// period returns the first and last day of the period that is n after today's.
func period(today time.Time, unit string, n int) (first, last time.Time) {
	year, month, _ := today.Date()
	switch unit {
	case "quarter":
		month -= (month - 1) % 3
	case "year":
		month = time.January
	}
	first = time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
	if unit == "week" {
		first = today.AddDate(0, 0, -(int(today.Weekday())+6)%7)
	}
	return shift(first, unit, n), shift(first, unit, n+1).AddDate(0, 0, -1)
}

var namedMacros = sync.OnceValue(func() map[string]late {
	macros := map[string]late{
		"now": instantMacro(0),
		"current_user_id": {kind: expr.IDOf(metadata.SysUserName), eval: func(env *Env) (any, error) {
			if env.User == nil {
				return nil, errors.New("{current_user_id} has no value, because no user is involved; filter on something else")
			}
			return env.User.ID, nil
		}},
		// There is one organization, and its id is empty in every record.
		"current_org_id": {kind: expr.Text, eval: func(*Env) (any, error) { return nil, nil }},
	}
	for name, n := range map[string]int{"yesterday": -1, "today": 0, "tomorrow": 1} {
		macros[name] = dayMacro(func(today time.Time) time.Time { return shift(today, "day", n) })
	}
	for prefix, n := range map[string]int{"last_": -1, "": 0, "current_": 0, "next_": 1} {
		for _, unit := range periods {
			macros[prefix+unit+"_start"] = dayMacro(func(today time.Time) time.Time { first, _ := period(today, unit, n); return first })
			macros[prefix+unit+"_end"] = dayMacro(func(today time.Time) time.Time { _, last := period(today, unit, n); return last })
		}
	}
	return macros
})

func findMacro(name string) (late, bool) {
	if m, ok := namedMacros()[name]; ok {
		return m, true
	}
	count, rest, _ := strings.Cut(name, "_")
	unit, direction, _ := strings.Cut(rest, "_")
	if direction != "ago" && direction != "from_now" {
		return late{}, false
	}
	amount, err := strconv.ParseUint(count, 10, 20)
	if err != nil {
		return late{}, false
	}
	n := int(amount)
	if direction == "ago" {
		n = -n
	}
	switch unit = strings.TrimSuffix(unit, "s"); unit {
	case "minute":
		return instantMacro(time.Duration(n) * time.Minute), true
	case "hour":
		return instantMacro(time.Duration(n) * time.Hour), true
	case "day", "week", "month", "year":
		return dayMacro(func(today time.Time) time.Time { return shift(today, unit, n) }), true
	}
	return late{}, false
}

func nearestMacro(name string) string {
	switch name {
	case "me", "user", "current_user", "current_user.id":
		return "current_user_id"
	}
	var names []string
	for macro := range namedMacros() {
		names = append(names, macro)
	}
	if count := strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_"); count != "" {
		for _, unit := range []string{"minutes", "hours", "days", "weeks", "months", "years"} {
			names = append(names, count+"_"+unit+"_ago", count+"_"+unit+"_from_now")
		}
	}
	return problem.Nearest(strings.Replace(name, "this_", "current_", 1), slices.Values(names))
}

// macroMeant returns the macro that a text plainly means although its braces are missing, or "".
func macroMeant(field *metadata.Field, text string) string {
	switch kind := field.Kind(); {
	case field.Target() == metadata.SysUserName:
		switch foldOperator(strings.TrimPrefix(text, "$")) {
		case "me", "currentuser", "currentuserid", "currentuser.id", "user.id":
			return "current_user_id"
		}
	case kind.IsDated() && text[0] > '9':
		return nearestMacro(strings.ToLower(strings.TrimSuffix(text, "()")))
	}
	return ""
}

func macroAdvice(name string) string {
	if nearest := nearestMacro(name); nearest != "" {
		return `did you mean "{` + nearest + `}"?`
	}
	return "use one such as {today}, {now}, {7_days_ago}, {2_weeks_from_now}, {current_month_start}, {last_quarter_end} or {current_user_id}"
}

// Preset returns the first and last day of a dashboard's date preset, such as
// this_month or last_30_days, which ends on the day that now is in its own zone.
func Preset(name string, now time.Time) (first, last time.Time, ok bool) {
	today := value.DayOf(now)
	when, unit, _ := strings.Cut(name, "_")
	switch {
	case name == "today":
		return today, today, true
	case name == "yesterday":
		return shift(today, "day", -1), shift(today, "day", -1), true
	case name == "last_7_days" || name == "last_30_days" || name == "last_90_days":
		days, _ := strconv.Atoi(strings.TrimSuffix(unit, "_days")) // one of the three above
		return shift(today, "day", 1-days), today, true
	case !slices.Contains(periods, unit):
	case when == "this":
		first, last = period(today, unit, 0)
	case when == "last":
		first, last = period(today, unit, -1)
	}
	return first, last, !first.IsZero()
}
