package flowplan

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
)

const (
	maxPhraseBytes = 160
	maxLineBytes   = 800
)

// Describe says in one line what the node does, as in: create a Case with Subject = “Renewal”.
func (n *Node) Describe(w Vocabulary) string {
	if n.Step == nil {
		return "do something that is not supported"
	}
	return oneLine(n.Step.describe(w), maxLineBytes)
}

// oneLine keeps an author's text from passing for further lines of a description.
func oneLine(text string, limit int) string {
	text = problem.Shorten(text, limit)
	if isOneLine(text) {
		return text
	}
	return strings.Join(strings.Fields(text), " ")
}

// isOneLine reports whether text is ASCII words with single spaces between them.
func isOneLine(text string) bool {
	previous := byte(' ')
	for i := range len(text) {
		b := text[i]
		if b < ' ' || b >= utf8.RuneSelf || b == ' ' && previous == ' ' {
			return false
		}
		previous = b
	}
	return previous != ' '
}

// String is the value as it was written, shortened, with text in quotes.
func (v *Value) String() string {
	switch {
	case v == nil:
		return "no value"
	case v.invalid:
		return "an invalid value"
	case v.program != nil:
		return code(v.program)
	case v.typ.Kind == expr.KindText && (v.template == nil || v.isMixed()):
		return quoted(v.source)
	}
	return oneLine(v.source, maxPhraseBytes)
}

// quoted sets an author's text apart, in marks that the text cannot close.
func quoted(text string) string {
	return `"` + escapeQuotes.Replace(oneLine(text, maxPhraseBytes)) + `"`
}

var escapeQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func code(p *expr.Program) string {
	if p == nil {
		return "an invalid condition"
	}
	return "`" + oneLine(p.Source(), 2*maxPhraseBytes) + "`"
}

// list joins phrases as "a, b and c", cutting a long list short.
func list[T any](items []T, phrase func(T) string) string {
	const most = 12
	if len(items) == 1 {
		return phrase(items[0])
	}
	phrases := make([]string, 0, min(len(items), most+1))
	for _, item := range items[:min(len(items), most)] {
		phrases = append(phrases, phrase(item))
	}
	if len(items) > most {
		phrases = append(phrases, strconv.Itoa(len(items)-most)+" more")
	}
	if last := len(phrases) - 1; last > 0 {
		return strings.Join(phrases[:last], ", ") + " and " + phrases[last]
	}
	return strings.Join(phrases, "")
}

// given lists the values that go to an object's fields or, with no object, to variables.
func given(w Vocabulary, object string, members []Member, sign string) string {
	return list(members, func(m Member) string {
		if object == "" {
			return m.Name + sign + say(w, m.Value)
		}
		return w.Field(object, m.Name) + sign + w.Value(object, m.Name, m.Value)
	})
}

// say describes a value that goes to no field.
func say(w Vocabulary, v *Value) string { return w.Value("", "", v) }

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// when is text if the condition holds, and otherwise nothing.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func into(variable string) string { return when(variable != "", " into "+variable) }

func where(w Vocabulary, object string, f *filter.Filter) string {
	if f.IsAll() {
		return ""
	}
	return " where " + w.Filter(object, f)
}

func duration(d time.Duration) string {
	var parts []string
	for _, unit := range [...]struct {
		length time.Duration
		name   string
	}{{day, "day"}, {time.Hour, "hour"}, {time.Minute, "minute"}, {time.Second, "second"}, {time.Millisecond, "millisecond"}} {
		if d >= unit.length {
			parts = append(parts, count(int(d/unit.length), unit.name))
			d %= unit.length
		}
	}
	if parts == nil {
		return "0 seconds"
	}
	return strings.Join(parts, " ")
}

func (*Start) describe(Vocabulary) string { return "start" }

func (s *End) describe(w Vocabulary) string {
	if s.Refused {
		return "refuse" + when(s.Message != nil, " with the message "+say(w, s.Message))
	}
	return "end" + when(s.Message != nil, " with the message "+say(w, s.Message))
}

func (*Decision) describe(Vocabulary) string { return "take the first branch that applies" }

func (s *Assignment) describe(w Vocabulary) string {
	return "set " + cmp.Or(given(w, "", s.Set, " to "), "nothing")
}

func (s *GetRecord) describe(w Vocabulary) string {
	if s.Limit > 1 {
		return "read up to " + strconv.Itoa(s.Limit) + " " + w.Several(s.Object) + where(w, s.Object, s.Filter) + into(s.Output)
	}
	return "read " + w.The(s.Object, s.Filter) + into(s.Output)
}

func (s *CreateRecord) describe(w Vocabulary) string {
	return "create " + w.One(s.Object) + when(len(s.Fields) > 0, " with "+given(w, s.Object, s.Fields, " = ")) + when(s.Output != "", ", and keep it as "+s.Output)
}

func (s *Selection) records(w Vocabulary) string {
	switch {
	case s.Multi && s.Filter.IsAll():
		return "EVERY " + w.Each(s.Object)
	case s.Multi:
		return "every " + w.Each(s.Object) + where(w, s.Object, s.Filter)
	}
	return w.The(s.Object, s.Filter)
}

func (s *UpdateRecord) describe(w Vocabulary) string {
	if s.Pending {
		return "change the record before it is saved, setting " + given(w, s.Object, s.Fields, " to ")
	}
	return "update " + s.records(w) + ", setting " + given(w, s.Object, s.Fields, " to ")
}

func (s *DeleteRecord) describe(w Vocabulary) string { return "delete " + s.records(w) }

func (it *Iteration) each(w Vocabulary) string {
	return "for each " + it.Item + " in " + say(w, it.Collection)
}

func (s *Loop) describe(w Vocabulary) string { return "repeat " + s.each(w) }

func (s *Subflow) describe(w Vocabulary) string {
	return "run the flow " + w.Flow(s.Flow) + when(len(s.Input) > 0, " with "+given(w, "", s.Input, " = ")) + when(s.Output != "", ", and keep the result as "+s.Output)
}

func (s *Map) describe(w Vocabulary) string { return s.each(w) + ", " + s.Subflow.describe(w) }

func (s *Parallel) describe(Vocabulary) string {
	return "run " + strconv.Itoa(len(s.Branches)) + " branches, and go on when all have finished"
}

func (r *Retry) describe() string {
	return "up to " + count(r.MaxRetries, "more time") + ", first after " + duration(r.Delay(1))
}

func (s *TryCatch) describe(Vocabulary) string {
	text := "try some steps"
	if s.Retry != nil {
		text += ", " + s.Retry.describe()
	}
	return text + when(s.Catch != nil, ", and handle their failure")
}

func (s *Wait) describe(Vocabulary) string {
	if s.Event == "" {
		return "wait " + duration(s.Duration)
	}
	return "wait" + when(s.Signal != "", " for "+quoted(s.Signal)) + " until a person" +
		when(s.Secret != "", ", or a request signed with the secret "+s.Secret+",") + " resumes the run"
}

func (s *Screen) describe(w Vocabulary) string {
	title := when(s.Title != nil, " titled "+say(w, s.Title))
	switch {
	case !s.Pauses:
		return "pass over a screen" + title
	case s.Form != nil && s.Form.Edit:
		return "let the user edit " + w.One(s.Form.Object) + ", " + say(w, s.Form.RecordID) + ", in a form" + title
	case s.Form != nil:
		return "let the user create " + w.One(s.Form.Object) + " in a form" + title
	case len(s.Fields) > 0:
		return "ask the user for " + list(s.Fields, func(q Question) string { return q.Field.Label.Or(q.Field.Name) }) + when(title != "", " on a screen"+title)
	}
	return "show the user a screen" + title
}

func (a Approver) describe(w Vocabulary) string {
	switch {
	case a.User != nil:
		return "the user " + say(w, a.User)
	case a.Position != "":
		return "the holders of the position " + w.Position(a.Position)
	case a.Field != "":
		return "the user in the field " + w.Field("", a.Field)
	case a.Expression != nil:
		return "those given by " + code(a.Expression)
	}
	return "an unknown approver"
}

func (s *Approval) describe(w Vocabulary) string {
	rule := "the first response decides"
	switch s.Behavior {
	case "unanimous":
		rule = "all must approve"
	case "quorum":
		rule = fmt.Sprintf("%d must approve", s.MinApprovals)
	case "per_group":
		rule = fmt.Sprintf("%d of each group must approve", s.MinApprovals)
	}
	return "ask " + list(s.Approvers, func(a Approver) string { return a.describe(w) }) + " for approval (" + rule + when(s.LockRecord, "; the record is locked meanwhile") +
		when(s.AllowSubmitter, "; whoever asked may approve their own request") +
		when(s.OnEmpty == "auto_approve", "; with no approver it counts as approved") + ")"
}

func (*ApprovalRevise) describe(Vocabulary) string {
	return "wait for the submitter to revise and resubmit"
}

func (s *Notify) describe(w Vocabulary) string {
	recipients := say(w, s.Recipients)
	if s.Recipients != nil && s.Recipients.list != nil {
		recipients = list(s.Recipients.list, func(v *Value) string { return say(w, v) })
	} else if constant, _ := s.Recipients.Constant(); constant != nil {
		if several, ok := constant.([]any); ok {
			recipients = list(several, func(v any) string { return fmt.Sprint(v) })
		}
	}
	channel := when(s.Inbox, " in the inbox") + when(s.Inbox && s.Email, " and") + when(s.Email, " by e-mail") + when(s.Inbox && s.Email, " if that is set up")
	return "notify " + recipients + channel + ": " + say(w, s.Title)
}

func (s *HTTP) describe(Vocabulary) string {
	verb := "send"
	if s.Durable {
		verb = "queue"
	}
	return verb + " a " + s.Method + " request to " + s.URL.String() + when(s.Body != nil, " with the body "+s.Body.String()) +
		when(len(s.Secrets) > 0, ", using the secret "+strings.Join(s.Secrets, ", "))
}

// String says when the schedule is due, as in: every day at 08:00 (Europe/Berlin).
func (s *Schedule) String() string {
	switch {
	case s.every > 0:
		return "every " + strings.TrimPrefix(duration(s.every), when(isOneUnit(s.every), "1 "))
	case s.cron == nil:
		return "once, at " + s.once.Format(time.RFC3339)
	}
	text := "on the cron schedule " + quoted(s.text)
	if match := dailyCron().FindStringSubmatch(s.text); match != nil && cronDays[match[3]] != "" {
		text = fmt.Sprintf("%s at %02s:%02s", cronDays[match[3]], match[2], match[1])
	}
	if s.zone == nil {
		return text + " (in the app's time zone)"
	}
	return text + " (" + s.zone.String() + ")"
}

func isOneUnit(d time.Duration) bool {
	return d == day || d == time.Hour || d == time.Minute || d == time.Second
}

var (
	dailyCron = pattern(`^(\d+) (\d+) (.*)$`)
	cronDays  = map[string]string{
		"* * *": "every day", "* * 1-5": "Monday to Friday", "* * 0": "every Sunday", "* * 1": "every Monday", "* * 2": "every Tuesday",
		"* * 3": "every Wednesday", "* * 4": "every Thursday", "* * 5": "every Friday", "* * 6": "every Saturday", "* * 7": "every Sunday",
		"1 * *": "on the first day of every month", "L * *": "on the last day of every month",
	}
)

// Describe says when the flow runs, as in: when a Deal is updated, if Amount is above 0.
func (t *Trigger) Describe(w Vocabulary) string {
	var text string
	switch t.Kind {
	case RecordChange:
		return w.Change(t)
	case Scheduled:
		text = t.Schedule.String()
	case TimeRelative:
		text = t.Schedule.String() + ", once for each " + w.Each(t.Object) + " whose " + w.Field(t.Object, t.Sweep.DateField) + " is " + t.Sweep.days() + when(!t.Sweep.Filter.IsAll(), " and") + where(w, t.Object, t.Sweep.Filter)
	case Webhook:
		text = "when its webhook gets a request signed with the secret " + t.Secret
	default:
		text = "when an action or another flow starts it"
	}
	if t.Condition != nil {
		text += ", if " + w.Condition(t.Condition)
	}
	return text
}

func (s *Sweep) days() string {
	relative := func(days int) string {
		switch {
		case days > 0:
			return "in " + count(days, "day")
		case days < 0:
			return count(-days, "day") + " ago"
		}
		return "today"
	}
	if len(s.Offsets) == 0 {
		return "between today and " + relative(s.WithinDays)
	}
	return strings.Replace(list(s.Offsets, relative), " and ", " or ", 1)
}
