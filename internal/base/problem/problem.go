// Package problem describes what is wrong with a request or a definition, in
// words from which a model or a person can repair it.
package problem

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Code classifies a problem for programs.
type Code string

// The codes of the public contract.
const (
	Invalid      Code = "invalid"
	Unsupported  Code = "unsupported"
	NotFound     Code = "not_found"
	Exists       Code = "exists"
	Conflict     Code = "conflict"
	Forbidden    Code = "forbidden"
	ReadOnly     Code = "read_only"
	NotApproved  Code = "not_approved"
	TooLarge     Code = "too_large"
	Unauthorized Code = "unauthorized"
	RateLimited  Code = "rate_limited"
	Unavailable  Code = "unavailable"
	Internal     Code = "internal"
)

// HTTPStatus is the status with which REST routes and pages report the code.
func (c Code) HTTPStatus() int {
	switch c {
	case Invalid, Unsupported:
		return http.StatusUnprocessableEntity
	case NotFound:
		return http.StatusNotFound
	case Exists, Conflict, NotApproved:
		return http.StatusConflict
	case Forbidden, ReadOnly:
		return http.StatusForbidden
	case TooLarge:
		return http.StatusRequestEntityTooLarge
	case Unauthorized:
		return http.StatusUnauthorized
	case RateLimited:
		return http.StatusTooManyRequests
	case Unavailable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

// Path is a dotted path into a JSON document. The empty path is the document.
type Path string

// Key is the path of an object's member.
func (p Path) Key(name string) Path {
	if p == "" || name == "" {
		return p + Path(name)
	}
	return p + "." + Path(name)
}

// Index is the path of an array's element.
func (p Path) Index(i int) Path { return p.Key(strconv.Itoa(i)) }

// Problem is one finding. Its message reads "what is wrong; how to fix it".
// Type and Name are set when an answer covers several metadata items.
type Problem struct {
	Type    string `json:"type"`
	Name    string `json:"name"`
	Path    Path   `json:"path"`
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// plain is the message in a person's words, where those differ.
	plain string
	// subject is the label of what Path leads to, if that is known.
	subject string
}

// New formats a problem. Arguments that are a Term give it a second wording, for people.
func New(code Code, path Path, format string, args ...any) Problem {
	words := Termf(format, args...)
	p := Problem{Code: code, Path: path, Message: words.Agent}
	if words.Person != words.Agent {
		p.plain = words.Person
	}
	return p
}

// String reads "dotted.path: message", with the item first where one is named.
func (p Problem) String() string {
	path := Path(p.Type).Key(p.Name).Key(string(p.Path))
	if path == "" {
		return p.Message
	}
	return string(path) + ": " + p.Message
}

// List is the findings of one check.
type List []Problem

// Add appends a problem.
func (l *List) Add(code Code, path Path, format string, args ...any) {
	*l = append(*l, New(code, path, format, args...))
}

// Under returns the problems with prefix put before each path.
func (l List) Under(prefix Path) List {
	moved := make(List, len(l))
	for i, p := range l {
		p.Path = prefix.Key(string(p.Path))
		moved[i] = p
	}
	return moved
}

// In returns the problems attributed to a metadata item.
func (l List) In(itemType, name string) List {
	named := make(List, len(l))
	for i, p := range l {
		p.Type, p.Name = itemType, name
		named[i] = p
	}
	return named
}

// maxListedBytes keeps a list of findings within what MCP clients accept.
const maxListedBytes = 20 << 10

// Strings renders the problems for an answer. A list too long for one answer
// ends by saying how many are left out.
func (l List) Strings() []string {
	lines := make([]string, 0, min(len(l), 64))
	size := 0
	for i, p := range l {
		line := Shorten(p.String(), 4<<10)
		quoted, _ := jsontext.AppendQuote(nil, line) // its only error is bad UTF-8, which it replaces
		if size += len(quoted) + len(","); size > maxListedBytes && i > 0 {
			return append(lines, fmt.Sprintf("%d more are not shown; fix these and try again", len(l)-i))
		}
		lines = append(lines, line)
	}
	return lines
}

// Err returns the problems as a Refusal, or nil if there are none. A limit or an
// unsupported feature decides the code, since no small repair helps there.
func (l List) Err() error {
	if len(l) == 0 {
		return nil
	}
	code := l[0].Code
	for _, p := range l {
		if p.Code == TooLarge || p.Code == Unsupported {
			code = p.Code
			break
		}
	}
	return &Refusal{Code: code, Problems: l}
}

// Refusal is an error that is safe to show to the caller. Any other error is
// logged and reported without its text.
type Refusal struct {
	Code     Code
	Problems List
}

// Refuse returns a Refusal with one problem.
func Refuse(code Code, path Path, format string, args ...any) error {
	return &Refusal{Code: code, Problems: List{New(code, path, format, args...)}}
}

func (r *Refusal) Error() string { return strings.Join(r.Problems.Strings(), "\n") }

// Body is the wire form of a refusal.
type Body struct {
	OK     bool     `json:"ok"`
	Code   Code     `json:"code"`
	Errors []string `json:"errors"`
}

// Body returns the wire form.
func (r *Refusal) Body() Body { return Body{Code: r.Code, Errors: r.Problems.Strings()} }

// CodeOf returns the code of a Refusal in err's chain: Internal if there is
// none, and "" for nil.
func CodeOf(err error) Code {
	if err == nil {
		return ""
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Code
	}
	return Internal
}
