package knowledge

import (
	"strings"
	"testing"
)

func TestFoldingLowersEachLetterWhereverItStands(t *testing.T) {
	var text strings.Builder
	for r := range rune(128) {
		text.WriteRune(r)
	}
	text.WriteString("ÜBER GRÖSSEN 审批 AND MORE")
	for start := range 8 {
		from := text.String()[start:]
		if got := string(fold([]byte(from))); got != strings.ToLower(from) {
			t.Errorf("from byte %d: %q", start, got)
		}
	}
}
