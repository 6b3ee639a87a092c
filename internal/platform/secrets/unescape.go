package secrets

import (
	"bytes"
	"encoding/hex"
	"html"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// unescape takes one layer of percent, XML and backslash escapes off text, in any mix,
// and leaves what is malformed. origin gives the offset in text of each byte of plain,
// and of its end. Both are nil if text has no escapes.
func unescape(text []byte) (plain []byte, origin []int32) {
	if !bytes.ContainsAny(text, `%&\`) {
		return nil, nil
	}
	plain, origin = make([]byte, 0, len(text)), make([]int32, 0, len(text)+1)
	changed := false
	for at := 0; at < len(text); {
		meaning, size := readEscape(text[at:])
		if size == 0 {
			meaning, size = text[at:at+1], 1
		}
		for _, c := range meaning {
			plain, origin = append(plain, c), append(origin, int32(at))
		}
		at, changed = at+size, changed || size > 1
	}
	if !changed {
		return nil, nil
	}
	return plain, append(origin, int32(len(text)))
}

const maxEntityBytes = 20

// readEscape decodes the escape with which text begins. size is 0 if there is none.
func readEscape(text []byte) (meaning []byte, size int) {
	switch {
	case len(text) < 2:
	case text[0] == '%':
		return readHex(text, len("%"))
	case text[0] == '&':
		entity := string(text[:1+bytes.IndexByte(text[:min(len(text), maxEntityBytes)], ';')])
		if decoded := html.UnescapeString(entity); decoded != entity && len(decoded) <= 4 && strings.Count(entity, "&") == 1 {
			return []byte(decoded), len(entity)
		}
	case text[0] != '\\':
	case text[1] == 'x':
		return readHex(text, len(`\x`))
	case text[1] == 'u':
		for _, size := range []int{len(`\u00e9`), len(`\ud83d\ude00`)} {
			if decoded, err := jsontext.AppendUnquote(nil, `"`+string(text[:min(size, len(text))])+`"`); err == nil {
				return decoded, size
			}
		}
	case strings.IndexByte("bfnrt", text[1]) >= 0:
		control, _ := strconv.Unquote(`"` + string(text[:2]) + `"`) // Go knows each of them
		return []byte(control), 2
	case strings.IndexByte(`\/"'`, text[1]) >= 0:
		return text[1:2], 2
	}
	return nil, 0
}

// readHex decodes the two digits that follow a prefix of this length.
func readHex(text []byte, prefix int) (meaning []byte, size int) {
	if size = prefix + 2; len(text) >= size {
		if decoded, err := hex.AppendDecode(nil, text[prefix:size]); err == nil {
			return decoded, size
		}
	}
	return nil, 0
}
