package compile_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/testing/corpus"
)

// spans lists where each value within a JSON value lies.
func spans(v gjson.Result) (all [][2]int) {
	for _, child := range v.ForEach {
		if v.Type == gjson.JSON {
			all = append(append(all, [2]int{child.Index, child.Index + len(child.Raw)}), spans(child)...)
		}
	}
	return all
}

// Items check each other as far as they decode, so a value of the wrong kind
// anywhere must leave every check standing, and every finding with a fix.
func TestChecksSurviveAValueOfAnyKindAnywhere(t *testing.T) {
	const trialsPerItem = 12
	junk := []string{`null`, `""`, `"."`, `"x"`, `0`, `-1`, `true`, `[]`, `[null]`, `[""]`, `{}`, `{"": null}`, `[{}]`, `{"dialect": "cel", "source": ""}`}
	random := rand.New(rand.NewPCG(1, 1))
	apps := [][]catalog.Item{nil, nil}
	for item, definition := range helpDesk {
		apps[0] = append(apps[0], catalog.Item{Key: keyOf(item), Raw: []byte(definition)})
	}
	slices.SortFunc(apps[0], func(a, b catalog.Item) int { return a.Compare(b.Key) })
	for _, item := range corpus.Items(t, "showcase") {
		if key := keyOf(item.Type + "/" + item.Name); key.Check() == nil && key.Type != metadata.TypeFlow {
			apps[1] = append(apps[1], catalog.Item{Key: key, Raw: item.Definition})
		}
	}
	for _, items := range apps {
		whole := catalog.Build(items...)
		for _, item := range items {
			places := spans(gjson.ParseBytes(item.Raw))
			for range min(trialsPerItem, len(places)*len(junk)) {
				place := places[random.IntN(len(places))]
				damaged := slices.Concat(item.Raw[:place[0]], []byte(junk[random.IntN(len(junk))]), item.Raw[place[1]:])
				for _, p := range whole.With(catalog.Item{Key: item.Key, Raw: damaged}).Get(item.Key).Errors {
					if !strings.Contains(p.Message, "; ") || strings.Contains(p.Message, "%!") {
						t.Errorf("%s: %s", item.Key, p)
					}
				}
			}
		}
	}
}
