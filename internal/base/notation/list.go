package notation

import "strings"

// listSeparators are in order of preference, so that "Smith, Ann; Lee, Bo" has two values.
const listSeparators = "\n;|,"

// SplitList splits a text that holds several values, and leaves out the empty ones. The values are
// separated by line breaks, or else by semicolons, bars or commas. A value in double quotes may hold any of these.
func SplitList(text string) (values []string) {
	separator := listSeparators[len(listSeparators)-1:]
	for i := range len(listSeparators) - 1 {
		if _, _, found := cutValue(text, listSeparators[i:i+1]); found {
			separator = listSeparators[i : i+1]
			break
		}
	}
	for found := true; found; {
		var one string
		one, text, found = cutValue(text, separator)
		if one = strings.TrimSpace(one); len(one) > 1 && quotedLength(one) == len(one) {
			one = strings.ReplaceAll(one[1:len(one)-1], `""`, `"`)
		}
		if one != "" {
			values = append(values, one)
		}
	}
	return values
}

// cutValue cuts a text at the first separator that is not within a quoted value.
func cutValue(text, separator string) (before, after string, found bool) {
	atStart := true
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == separator[0]:
			return text[:i], text[i+1:], true
		case b == '"' && atStart:
			i, atStart = i+max(quotedLength(text[i:])-1, 0), false
		case b != ' ':
			atStart = strings.IndexByte(listSeparators, b) >= 0
		}
	}
	return text, "", false
}

// quotedLength returns the length of the quoted value with which a text begins, or 0. A quote within it is doubled.
func quotedLength(text string) int {
	for i := 1; i < len(text) && text[0] == '"'; i++ {
		if text[i] != '"' {
			continue
		}
		if i++; i == len(text) || text[i] != '"' {
			return i
		}
	}
	return 0
}

// JoinList is the inverse of SplitList.
func JoinList(values []string) string {
	var text strings.Builder
	for i, one := range values {
		if i > 0 {
			text.WriteString("; ")
		}
		if strings.ContainsAny(one, listSeparators+`"[`) || one != strings.TrimSpace(one) {
			one = `"` + strings.ReplaceAll(one, `"`, `""`) + `"`
		}
		text.WriteString(one)
	}
	return text.String()
}
