package mutation

import (
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// capitals yields a definition once for each key and each string in it, with that one's first letter in upper case.
func capitals(definition []byte, v gjson.Result, at problem.Path, yield func(at problem.Path, mutated []byte)) {
	v.ForEach(func(key, member gjson.Result) bool {
		for _, text := range []gjson.Result{key, member} {
			if first := text.Index + 1; text.Type == gjson.String && unicode.IsLower(rune(definition[first])) {
				mutated := slices.Clone(definition)
				mutated[first] = byte(unicode.ToUpper(rune(mutated[first])))
				yield(at.Key(key.String()), mutated)
			}
		}
		if member.Type == gjson.JSON {
			capitals(definition, member, at.Key(key.String()), yield)
		}
		return true
	})
}

// A capital spoils whatever it stands in: a key, a word of the format, the name
// of a field or an option, a lookup's reference. Other items rely on these.
func TestAnItemsOwnMistakeIsNotBlamedOnOthers(t *testing.T) {
	tried := 0
	for _, app := range []string{"crm", "todo"} {
		items, built := supported(t, app)
		for _, item := range items {
			key := metadata.Key{Type: metadata.Type(item.Type), Name: item.Name}
			if len(built.DependentsOf([]metadata.Key{key})) == 0 {
				continue
			}
			capitals(item.Definition, gjson.ParseBytes(item.Definition), "", func(at problem.Path, mutated []byte) {
				own, others := addedErrors(built, key, mutated)
				// Free text may have capitals, and so may a flow's variable, which is then renamed.
				if len(own) == 0 || key.Type == metadata.TypeFlow && strings.HasSuffix(string(at), ".name") {
					return
				}
				if tried++; len(others) > 0 || len(own) > 1 && key.Type != metadata.TypeFlow {
					t.Errorf("%s %s %s: %s", app, key, at, append(own, others...).Strings())
				}
			})
		}
	}
	if tried < 1000 {
		t.Errorf("only %d mistakes were tried", tried)
	}
}
