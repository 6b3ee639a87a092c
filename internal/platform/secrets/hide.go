package secrets

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/draftgate/draftgate/internal/base/value"
)

// Mask stands where a secret was.
const Mask = "[secret]"

const (
	// maxEscapes and maxBase64 bound how many layers of each kind are taken off a text.
	maxEscapes = 5
	maxBase64  = 2
	// minDecoded is the shortest secret that is sought in Base64, where a shorter one would appear by chance.
	minDecoded = 4
	// minPart is the shortest part of a secret that counts as one itself.
	minPart = 12
)

// Hider takes secrets out of what an outside service sends back. It does not list
// the spellings of a secret, which are endless. It decodes the text, layer by
// layer, and masks whatever decodes to one.
type Hider struct {
	// sought are folded, and sorted by length.
	sought [][]byte
}

// NewHider returns a hider of these values.
func NewHider(values ...string) *Hider {
	h := new(Hider)
	for _, v := range values {
		for _, part := range parts(v) {
			// A secret may itself look like escaped text. Decoding the text then changes the secret too, so its decoded
			// forms are sought as well.
			text := []byte(part)
			for layer := 0; text != nil && layer <= maxEscapes; layer++ {
				h.seek(text)
				text, _ = unescape(text)
			}
		}
	}
	slices.SortFunc(h.sought, func(a, b []byte) int { return cmp.Or(len(a)-len(b), bytes.Compare(a, b)) })
	h.sought = slices.CompactFunc(h.sought, bytes.Equal)
	return h
}

func (h *Hider) seek(text []byte) {
	if folded := fold(bytes.TrimSpace(text)); len(folded) > 0 {
		h.sought = append(h.sought, folded)
	}
}

// parts lists a secret and what a host may make of it.
func parts(v string) []string {
	misread, _ := charmap.ISO8859_1.NewDecoder().String(v) // as many servers read a header; every byte decodes
	all := []string{v, misread}
	inner := []string{hex.EncodeToString([]byte(v))}
	if words := strings.Fields(v); len(words) == 2 { // as in "Bearer token"
		v = words[1]
		inner = append(inner, v)
	}
	if login, err := base64.StdEncoding.DecodeString(v); err == nil && isPrintable(string(login)) {
		_, password, _ := strings.Cut(string(login), ":")
		inner = append(inner, string(login), password)
	}
	if address, err := url.Parse(v); err == nil && address.Host != "" {
		if len(address.Path) > len("/") {
			all = append(all, address.RequestURI(), address.Path)
		}
		password, _ := address.User.Password()
		inner = append(inner, password, address.Path[strings.LastIndex(address.Path, "/")+1:])
		for _, values := range address.Query() {
			inner = append(inner, values...)
		}
	}
	return append(all, slices.DeleteFunc(inner, func(part string) bool { return len(part) < minPart })...)
}

func isPrintable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

// fold evens out what changes in passing: the case of a header or host name,
// a space that a form writes as a plus, and line breaks. It keeps the length.
func fold(text []byte) []byte {
	folded := make([]byte, len(text))
	for i, c := range text {
		switch {
		case 'A' <= c && c <= 'Z':
			c += 'a' - 'A'
		case c == '+' || c < ' ':
			c = ' '
		}
		folded[i] = c
	}
	return folded
}

// Text returns text with Mask in place of each secret.
func (h *Hider) Text(text string) string {
	if len(h.sought) == 0 || len(text) < len(h.sought[0]) {
		return text
	}
	found := find([]byte(text), h.sought, maxEscapes, maxBase64)
	slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	var hidden strings.Builder
	done := 0
	for _, s := range found {
		if s.start >= done {
			hidden.WriteString(text[done:s.start] + Mask)
		}
		done = max(done, s.end)
	}
	return hidden.String() + text[done:]
}

// Value is Text for every name and leaf of a value.
func (h *Hider) Value(v any) any {
	switch v := v.(type) {
	case []any:
		return value.Convert(v, h.Value)
	case map[string]any:
		hidden := make(map[string]any, len(v))
		for name, member := range v {
			hidden[h.Text(name)] = h.Value(member)
		}
		return hidden
	}
	text := value.Text(v)
	if hidden := h.Text(text); hidden != text {
		return hidden
	}
	return v
}

type span struct{ start, end int }

// find returns the places in text that are, or decode to, one of sought.
func find(text []byte, sought [][]byte, escapes, base64s int) (found []span) {
	folded := fold(text)
	for _, one := range sought {
		for from := 0; ; {
			at := bytes.Index(folded[from:], one)
			if at < 0 {
				break
			}
			from += at + len(one)
			found = append(found, span{from - len(one), from})
		}
	}
	if base64s > 0 {
		found = append(found, findInBase64(text, sought, base64s-1)...)
	}
	if plain, origin := unescape(text); plain != nil && escapes > 0 {
		for _, s := range find(plain, sought, escapes-1, base64s) {
			found = append(found, span{int(origin[s.start]), int(origin[s.end])})
		}
	}
	return found
}

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/", "\r", "", "\n", "")

// findInBase64 returns each whole run of Base64 that holds one of sought. Other
// letters may come before it in the run, so it is decoded from each of four offsets.
func findInBase64(text []byte, sought [][]byte, base64s int) (found []span) {
	for len(sought) > 0 && len(sought[0]) < minDecoded {
		sought = sought[1:]
	}
	var end int
	for start := 0; start < len(text) && len(sought) > 0; start = end + 1 {
		for end = start; end < len(text) && inBase64(text[end]); {
			end++
		}
		if end-start < base64.RawStdEncoding.EncodedLen(len(sought[0])) {
			continue
		}
		run := toStandardBase64.Replace(string(text[start:end]))
		for offset := range min(4, len(run)) {
			decoded, _ := base64.RawStdEncoding.DecodeString(run[offset:]) // only a last letter can be left over
			if len(find(decoded, sought, maxEscapes, base64s)) > 0 {
				found = append(found, span{start, end})
				break
			}
		}
	}
	return found
}

func inBase64(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || strings.IndexByte("+/-_\r\n", c) >= 0
}
