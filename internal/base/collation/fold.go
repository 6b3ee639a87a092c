package collation

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// Fold returns text in the form in which it is searched: without case, and with
// accents composed. Its length may change, as ß becomes ss.
func Fold(text string) string { return string(AppendFold(nil, text)) }

// AppendFold appends what Fold returns.
func AppendFold(dst []byte, text string) []byte {
	raw := unsafe.Slice(unsafe.StringData(text), len(text)) // only read
	dst = slices.Grow(dst, len(text))
	for at := 0; at < len(text); {
		var plain int
		if text[at] < utf8.RuneSelf {
			if dst, plain = appendLowerASCII(dst, raw[at:]); at+plain == len(text) {
				break
			}
			at += plain
		}
		if l, size := letterAt(alphabets(), text, at); l.folded != 0 {
			dst, at = utf8.AppendRune(dst, l.folded), at+size
			continue
		}
		if plain > 0 { // this may be an accent on the last of them
			dst, at = dst[:len(dst)-1], at-1
		}
		end := at + otherScriptEnd(raw[at:])
		dst, at = append(dst, foldAny(raw[at:end])...), end
	}
	return dst
}

// These masks work on eight bytes at once.
const eachByte, highBits = 0x0101010101010101, 0x8080808080808080

// appendLowerASCII appends the ASCII with which text begins in lower case, and returns its length.
func appendLowerASCII(dst, text []byte) (extended []byte, n int) {
	for ; n+8 <= len(text); n += 8 {
		eight := binary.LittleEndian.Uint64(text[n:])
		if eight&highBits != 0 {
			break
		}
		// For each byte, the first sum sets the high bit if the byte is at least A, and the second if it is beyond Z.
		capitals := (eight + (0x80-'A')*eachByte) &^ (eight + (0x7f-'Z')*eachByte) & highBits
		dst = binary.LittleEndian.AppendUint64(dst, eight|capitals>>2)
	}
	for ; n < len(text) && text[n] < utf8.RuneSelf; n++ {
		char := text[n]
		if 'A' <= char && char <= 'Z' {
			char += 'a' - 'A'
		}
		dst = append(dst, char)
	}
	return dst, n
}

// otherScriptEnd returns where the first long run of ASCII begins, or the text ends.
// Stopping for each space between foreign words would cost more than it saves.
func otherScriptEnd(text []byte) int {
	const long = 4
	run := 0
	for i, char := range text {
		if char >= utf8.RuneSelf {
			run = 0
		} else if run++; run == long {
			return i + 1 - long
		}
	}
	return len(text)
}

var folder = cases.Fold()

// foldAny lowers the text first. Folding alone leaves a dot on the i of İ, and swaps the cases of Cherokee.
func foldAny(text []byte) []byte {
	return norm.NFC.Bytes(folder.Bytes(bytes.ToLower(norm.NFC.Bytes(text))))
}

// Contains reports whether text holds part, which is folded already.
func Contains(text, part string) bool { return mayContain(text, part) && containsFolded(text, part) }

// mayContain rules out most ASCII text that lacks part, several times quicker than folding and searching it. At eight
// places at once, it compares part's first, middle and last bytes, without the bit in which the cases differ.
func mayContain(text, part string) bool {
	const caseBits = 0x20 * eachByte
	middle, last := len(part)/2, len(part)-1
	final := len(text) - last - 8
	if part == "" || final < 0 {
		return true
	}
	raw := unsafe.Slice(unsafe.StringData(text), len(text)) // only read
	eightAt := func(at int) uint64 { return binary.LittleEndian.Uint64(raw[at : at+8]) }
	firsts, middles, lasts := uint64(part[0])*eachByte, uint64(part[middle])*eachByte, uint64(part[last])*eachByte
	var doubts uint64
	for at := 0; at < final+8; at += 8 {
		from := min(at, final)
		eight := eightAt(from)
		differences := (eight ^ firsts | (eightAt(from+middle) ^ middles) | (eightAt(from+last) ^ lasts)) &^ caseBits
		// A high bit is left by a byte that is not ASCII, or by a place without differences.
		doubts |= eight | (differences-eachByte)&^differences
	}
	for _, char := range raw[final+8:] {
		doubts |= uint64(char)
	}
	return doubts&highBits != 0
}

func containsFolded(text, part string) bool {
	var buffer [512]byte
	folded := AppendFold(buffer[:0], text)
	return strings.Contains(unsafe.String(unsafe.SliceData(folded), len(folded)), part)
}

// Unfolded maps a position in Fold(text) back to text. The result may be up to a few words early.
func Unfolded(text string, folded int) (at int) {
	const stride = 32
	var piece []byte
	for at+stride < len(text) {
		end := at + stride
		for end < len(text) && (!utf8.RuneStart(text[end]) || !norm.NFC.PropertiesString(text[end:]).BoundaryBefore()) {
			end++
		}
		piece = AppendFold(piece[:0], text[at:end])
		if folded -= len(piece); folded < 0 {
			break
		}
		at = end
	}
	return at
}

// Composed returns the one form of all the texts that look the same: é as one character, not as e and an accent.
func Composed(text string) string { return norm.NFC.String(text) }

// Address returns the one form of all the ways to write an email address. Unlike
// Fold it keeps ß, since straße.example and strasse.example are different hosts.
func Address(text string) string {
	return strings.ReplaceAll(Composed(strings.ToLower(Composed(text))), "ς", "σ")
}

// Name returns text in a form that is the same for names that differ only in case, spacing, width, or
// the form of their accents and apostrophes.
func Name(text string) string {
	return Fold(strings.ReplaceAll(width.Fold.String(strings.Join(strings.Fields(text), " ")), "’", "'"))
}
