package plain_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/diff"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/testing/corpus"
)

// mutated replaces one value at a random depth, whether or not the result is a valid definition.
func mutated(random *rand.Rand, definition []byte) []byte {
	at := gjson.ParseBytes(definition)
	for depth := 0; depth == 0 || random.IntN(5) > 0; depth++ {
		var members []gjson.Result
		for _, member := range at.ForEach {
			members = append(members, member)
		}
		if at.Type != gjson.JSON || len(members) == 0 {
			break
		}
		at = members[random.IntN(len(members))]
	}
	values := []string{`null`, `true`, `false`, `7`, `""`, `"record.x > 1"`, `"a\u202e\nb"`, `[]`, `{}`, `[{}]`, `{"source":1}`}
	return slices.Concat(definition[:at.Index], []byte(values[random.IntN(len(values))]), definition[at.Index+len(at.Raw):])
}

func TestEveryChangeToARealAppHasASentence(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, app := range corpus.Apps {
		var items []catalog.Item
		for _, found := range corpus.Items(t, app) {
			if item, problems := catalog.NewItem(metadata.Key{Type: metadata.Type(found.Type), Name: found.Name}, found.Definition); problems == nil {
				items = append(items, item)
			}
		}
		c := catalog.Build(items...)
		for _, item := range items {
			if plan := c.Flow(item.Name); item.Type == metadata.TypeFlow && plan != nil {
				if words := plan.InWords(plain.Vocabulary(c, plan)); strings.Count(words, "\n") != strings.Count(plan.Preview(), "\n") {
					t.Errorf("the lines do not correspond:\n%s\n%s", words, plan.Preview())
				}
			}
			for range 5 {
				versions := []plain.Version{{Catalog: c, Raw: item.Raw}, {Catalog: c, Raw: mutated(random, item.Raw)}}
				random.Shuffle(2, func(i, j int) { versions[i], versions[j] = versions[j], versions[i] })
				lines, changes := plain.Changes(item.Key, versions[0], versions[1]), diff.Changes(versions[0].Raw, versions[1].Raw)
				if text := strings.Join(lines, " "); len(lines) < min(len(changes), 40) || strings.ContainsAny(text, "\n\u202e") {
					t.Errorf("%s: the changes at %v read: %s", item.Key, diff.Paths(changes), text)
				}
			}
		}
	}
}
