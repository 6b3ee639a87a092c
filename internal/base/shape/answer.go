package shape

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// ErrBadCursor refuses a cursor that no page of the list gave.
var ErrBadCursor = problem.Reword(problem.Refuse(problem.Invalid, "cursor", "this is no cursor of this list; pass the nextCursor of the page before, or leave it out"),
	"this link to a further page is broken; start again from the first")

// EncodedSize is the room that v takes as an element of a list in an answer.
func EncodedSize[T any](v T) int {
	encoded, _ := json.Marshal(v, jsontext.AllowInvalidUTF8(true)) // if this fails, so does the answer that holds v
	return len(encoded) + len(",")
}
