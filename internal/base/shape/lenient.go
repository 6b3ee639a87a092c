package shape

import (
	"bytes"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// Unquote returns a document in which each string that stands where T allows none is replaced by the JSON that it holds.
// Some clients send every value as a string for which the tool's schema gives no type. raw must have passed Limits.
func Unquote[T any](raw []byte) []byte {
	var l lenient
	if rewritten := l.value(ruleFor(reflect.TypeFor[T]()), raw, ""); l.changed && Limits(rewritten) == nil {
		return rewritten
	}
	return raw
}

// lenient rewrites a document as what its writer plainly meant. It leaves everything else for the walker to report.
type lenient struct {
	// arguments allows more than unquoting: one value for a list, a number for a text, and a key or choice in another case.
	arguments bool
	changed   bool
	// malformed has the strings that begin as an object or array, and are none.
	malformed problem.List
}

// spelledOut maps words to the shorter choices for which models write them.
var spelledOut = map[string]string{
	"ascending": "asc", "descending": "desc", "average": "avg", "mean": "avg", "minimum": "min", "maximum": "max",
	"daily": "day", "weekly": "week", "monthly": "month", "quarterly": "quarter", "yearly": "year",
}

// otherNames maps what models call an argument to the arguments that they may mean. It applies only where the first is none.
var otherNames = map[string][]string{
	"object": {"objectName"}, "id": {"recordId", "changeId", "runId", "fileId", "blueprintId"}, "name": {"objectName", "actionName"},
	"filter": {"where"}, "filters": {"where"}, "sort": {"orderBy"}, "select": {"fields"}, "granularity": {"dateGranularity"},
	"values": {"data", "set"}, "fields": {"data"}, "record": {"data"}, "definition": {"flow"}, "types": {"topics"}, "as": {"alias"},
}

// nameList matches several names in one string, as a URL's query gives them.
var nameList = regexp.MustCompile(`^-?[a-z0-9_.]+( (?i:asc|desc))?(, ?-?[a-z0-9_.]+( (?i:asc|desc))?)+$`)

func kindOf(raw []byte) jsontext.Kind { return (&cursor{doc: raw}).peek() }

func (l *lenient) value(r *rule, raw []byte, at problem.Path) []byte {
	if meant := l.meant(r, raw, at); meant != nil {
		raw, l.changed = meant, true
	}
	kind := kindOf(raw)
	switch match := r.forKind(kind); {
	case match == nil || match.allowsAny():
	case kind == '{':
		return l.object(match, raw, at)
	case kind == '[':
		var each [][]byte
		for i, element := range parts(raw) {
			each = append(each, l.value(match.items, element, at.Index(i)))
		}
		return enclose('[', each, ']')
	case kind == '"' && l.arguments && len(match.enum) > 0:
		written := problem.Fold(string(unquote(raw)))
		for _, choice := range match.enum {
			if problem.Fold(choice) == written || choice == spelledOut[written] {
				l.changed = true
				return quote(choice)
			}
		}
	}
	return raw
}

// meant returns a value of a kind that r allows in place of raw, or nil to leave raw as it is.
func (l *lenient) meant(r *rule, raw []byte, at problem.Path) []byte {
	kind := kindOf(raw)
	allowed := r.forKind(kind) != nil
	if kind == '"' && (!allowed || l.arguments && r.branches != nil) {
		malformed := len(l.malformed)
		if held := l.held(r, bytes.TrimSpace(unquote(raw)), allowed, at); held != nil || len(l.malformed) > malformed {
			return held
		}
	}
	list := r.forKind('[')
	switch {
	case allowed || !l.arguments || kind == 'n':
	case string(raw) == `""`:
		return []byte("null")
	case kind == '0' && r.forKind('"') != nil:
		return quote(string(raw))
	case kind == '[':
		if elements := parts(raw); len(elements) == 1 && r.forKind(kindOf(elements[0])) != nil {
			return elements[0]
		}
	case list == nil || list.items.forKind(kind) == nil:
	case kind == '"' && nameList.Match(unquote(raw)):
		var names [][]byte
		for name := range strings.SplitSeq(string(unquote(raw)), ",") {
			names = append(names, quote(strings.TrimSpace(name)))
		}
		return enclose('[', names, ']')
	default:
		return enclose('[', [][]byte{raw}, ']')
	}
	return nil
}

// held returns the value that a string holds, if r can take it. Where r allows a string too, that must be an object or array.
func (l *lenient) held(r *rule, text []byte, stringAllowed bool, at problem.Path) []byte {
	if bytes.EqualFold(text, []byte("true")) || bytes.EqualFold(text, []byte("false")) {
		text = bytes.ToLower(text)
	}
	kind := kindOf(text)
	composite := kind == '{' || kind == '['
	if refusal, unreadable := errors.AsType[*problem.Refusal](Limits(text)); unreadable {
		if composite && !stringAllowed {
			l.malformed.Add(refusal.Code, at, "%s", refusal.Error())
		}
		return nil
	}
	list := r.forKind('[')
	switch {
	case stringAllowed && !composite:
	case r.forKind(kind) != nil || kind == 'n' && l.arguments:
		return text
	case l.arguments && kind == '{' && list != nil && list.items.forKind(kind) != nil:
		return enclose('[', [][]byte{text}, ']')
	}
	return nil
}

func (l *lenient) object(r *rule, raw []byte, at problem.Path) []byte {
	if len(r.members) == 0 && (r.others == nil || r.others.allowsAny()) {
		return raw
	}
	all := parts(raw)
	var members [][]byte
	for pair := range slices.Chunk(all, 2) {
		key, inner := string(unquote(pair[0])), r.others
		// A key is respelled only if that does not give it twice.
		if meant := l.meantKey(r, key); meant != key && !hasKey(all, meant) {
			key, pair[0], l.changed = meant, quote(meant), true
		}
		if m := r.members[key]; m != nil {
			inner = m.rule
		}
		if inner != nil {
			pair[1] = l.value(inner, pair[1], at.Key(problem.Shorten(key, maxKeyBytes)))
		}
		members = append(members, slices.Concat(pair[0], []byte(":"), pair[1]))
	}
	return enclose('{', members, '}')
}

// meantKey returns the member of which key is a synonym or another spelling, such as object_name, or else key.
func (l *lenient) meantKey(r *rule, key string) string {
	if !l.arguments || !r.closed || r.members[key] != nil || strings.HasPrefix(key, "_") {
		return key
	}
	if synonym := r.refused[key].meant; synonym != "" {
		return synonym
	}
	folded := problem.Fold(key)
	for name := range r.members {
		if problem.Fold(name) == folded {
			return name
		}
	}
	for _, name := range otherNames[key] {
		if r.members[name] != nil {
			return name
		}
	}
	return key
}

func hasKey(keysAndValues [][]byte, key string) bool {
	for pair := range slices.Chunk(keysAndValues[:min(len(keysAndValues), 2*MaxProblems)], 2) {
		if string(unquote(pair[0])) == key {
			return true
		}
	}
	return false
}

// parts returns an array's elements, or an object's keys and values in turn.
func parts(raw []byte) (all [][]byte) {
	c := cursor{doc: raw}
	c.peek()
	for c.bracket(); c.peek() != end; {
		all = append(all, c.next())
	}
	return all
}

func enclose(open byte, each [][]byte, closing byte) []byte {
	return slices.Concat([]byte{open}, bytes.Join(each, []byte(",")), []byte{closing})
}

// quote is for names, choices and numbers, which Go and JSON quote alike.
func quote(text string) []byte { return strconv.AppendQuote(nil, text) }
