package rights

import (
	"strings"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// presetEnds is how many characters each preset keeps at the head and the tail.
var presetEnds = map[string][2]int{"phone": {3, 4}, "id_card": {6, 4}, "bank_account": {0, 4}, "name": {1, 0}, "email": {1, 0}}

// Masked returns what a rule shows of a value: its text with the middle replaced
// by asterisks. Text too short to have a middle is replaced whole.
func Masked(rule *metadata.MaskingRule, v any) any {
	switch v := v.(type) {
	case nil:
		return nil
	case []any:
		masked := make([]any, len(v))
		for i, element := range v {
			masked[i] = Masked(rule, element)
		}
		return masked
	}
	text, domain := value.Text(v), ""
	if at := strings.LastIndexByte(text, '@'); at >= 0 && rule.Preset == "email" {
		text, domain = text[:at], text[at:]
	}
	head, tail := rule.KeepHead, rule.KeepTail
	if ends, ok := presetEnds[rule.Preset]; ok {
		head, tail = ends[0], ends[1]
	}
	runes := []rune(text)
	if head < 0 || tail < 0 || head >= len(runes) || tail >= len(runes)-head {
		head, tail = 0, 0
	}
	for i := head; i < len(runes)-tail; i++ {
		runes[i] = '*'
	}
	return string(runes) + domain
}
