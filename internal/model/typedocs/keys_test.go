package typedocs

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// resolve follows a reference, and takes the fullest branch of a union.
func resolve(root, s gjson.Result) gjson.Result {
	if name, ok := strings.CutPrefix(s.Get(`\$ref`).Str, "#/$defs/"); ok {
		return resolve(root, root.Get(`\$defs`).Get(gjson.Escape(name)))
	}
	for _, branch := range s.Get("anyOf").Array() {
		if branch = resolve(root, branch); branch.Get("properties").Exists() {
			return branch
		}
	}
	return s
}

func TestListedKeysAgreeWithTheSchema(t *testing.T) {
	remark := regexp.MustCompile(` \(.*?\)`)
	for _, page := range allPages(t) {
		name, root := cmp.Or(page.Topic, string(page.Type)), gjson.ParseBytes(page.Schema)
		isField := metadata.FieldType(name).Info().Type != ""
		if len(page.Keys) == 0 && page.Example != nil && root.Get("properties.*").Exists() && !isField {
			t.Errorf("%s lists no keys", name)
		}
		for _, line := range page.Keys {
			place, list, nested := strings.Cut(remark.ReplaceAllString(line, ""), ": ")
			if !nested {
				place, list = "", place
			}
			s := root
			for step := range strings.SplitSeq(place, ".") {
				switch step {
				case "", "config", "waitEventConfig":
				case "*":
					s = resolve(root, gjson.Parse(cmp.Or(s.Get("items").Raw, s.Get("additionalProperties").Raw)))
				default:
					s = resolve(root, s.Get("properties."+step))
				}
			}
			var marked, required []string
			for entry := range strings.SplitSeq(list, ", ") {
				key, choices, _ := strings.Cut(entry, "=")
				key, isMarked := strings.CutSuffix(key, "!")
				if isMarked {
					marked = append(marked, key)
				}
				member := resolve(root, s.Get("properties."+key))
				if !member.Exists() {
					t.Errorf("%s: there is no key %s at %q", name, key, place)
				}
				for _, choice := range strings.FieldsFunc(choices, func(r rune) bool { return r == '|' }) {
					if !strings.Contains(member.Get("enum").Raw, `"`+choice+`"`) {
						t.Errorf("%s: %s at %q cannot be %s", name, key, place, choice)
					}
				}
			}
			for _, key := range s.Get("required").Array() {
				if !isField || nested {
					required = append(required, key.Str)
				}
			}
			if slices.Sort(marked); !slices.Equal(marked, slices.Sorted(slices.Values(required))) {
				t.Errorf("%s: at %q it marks %v, but %v are required", name, place, marked, required)
			}
		}
	}
}

// purchasing is every page that bears on a purchasing app: vendors, requests with lines and totals, an approval that
// depends on the amount, lists, a dashboard, a menu and rights.
var purchasing = strings.Fields(`object view flow action permission position dataset dashboard app
	select currency lookup master_detail summary formula autonumber
	start decision approval update_record notify expressions filters approval_with_lines`)

func TestThePagesForAPurchasingAppTakeUnder35KB(t *testing.T) {
	index := shape.EncodedSize(describe(t, Request{}))
	together, err := Describe(Request{Topics: purchasing})
	if err != nil || len(together.Pages) != len(purchasing) {
		t.Fatalf("got %v, %v", together, err)
	}
	oneByOne := index
	for _, name := range purchasing {
		size := shape.EncodedSize(describe(t, Request{Topic: name}))
		t.Log(name, size)
		oneByOne += size
	}
	inTwoCalls := index + shape.EncodedSize(together)
	if t.Logf("%d bytes in 2 calls, %d in %d", inTwoCalls, oneByOne, len(purchasing)+1); max(inTwoCalls, oneByOne) >= 35_000 {
		t.Error("that is too much; shorten a page, or move a rare subject to a topic of its own")
	}
}

func TestPagesThatDoNotFitAreNamed(t *testing.T) {
	for wanted := slices.Sorted(maps.Keys(pages()))[1:]; len(wanted) > 0; {
		answer, err := Describe(Request{Topics: wanted, Schema: true})
		if err != nil || len(answer.Pages) == 0 || len(answer.Pages)+len(answer.Remaining) != len(wanted) || shape.EncodedSize(answer) > shape.MaxAnswerBytes {
			t.Fatalf("%v: %d bytes, %v", wanted, shape.EncodedSize(answer), err)
		}
		wanted = answer.Remaining
	}
}
