package shape

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// cursor steps through JSON that is known to be well-formed, which takes a
// fraction of the time that a validating decoder does.
type cursor struct {
	doc []byte
	at  int
}

// end is the kind at the end of an object, an array or the document.
const end jsontext.Kind = 0

// peek moves to the next key or value and returns its kind, with 't' for both booleans.
func (c *cursor) peek() jsontext.Kind {
	for ; c.at < len(c.doc); c.at++ {
		switch b := c.doc[c.at]; b {
		case ',', ':', ' ', '\t', '\r', '\n':
		case '"', '{', '[', 't', 'n':
			return jsontext.Kind(b)
		case 'f':
			return 't'
		case '}', ']':
			return end
		default:
			return '0'
		}
	}
	return end
}

// bracket steps over the bracket that peek has reached.
func (c *cursor) bracket() { c.at = min(c.at+1, len(c.doc)) }

// next returns the next key or value, as it is written.
func (c *cursor) next() []byte {
	kind := c.peek()
	doc, start := c.doc, c.at
	switch kind {
	case '"':
		c.at = stringEnd(doc, start)
	case '{', '[':
		c.at = compositeEnd(doc, start)
	default:
		c.at = len(doc)
		if length := bytes.IndexAny(doc[start:], ",}] \t\r\n"); length >= 0 {
			c.at = start + length
		}
	}
	return doc[start:c.at]
}

// count returns how many values are left in the array, or limit if there are more.
func (c *cursor) count(limit int) (n int) {
	for ahead := *c; n < limit && ahead.peek() != end; n++ {
		ahead.next()
	}
	return n
}

func stringEnd(doc []byte, start int) int {
	for i := start + 1; i < len(doc); i++ {
		switch doc[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return len(doc)
}

func compositeEnd(doc []byte, start int) int {
	for i, depth := start, 0; i < len(doc); i++ {
		switch doc[i] {
		case '"':
			i = stringEnd(doc, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(doc)
}

// unquote returns the text of a string that next returned.
func unquote(raw []byte) []byte {
	if len(raw) >= len(`""`) && bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, raw) // it is well-formed
	return text
}
