package shape_test

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"
	"github.com/shopspring/decimal"
	"github.com/xeipuuv/gojsonschema"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
)

type menu struct {
	Name     string                  `json:"name" jsonschema:"required,pattern=^[a-z]+$"`
	Kind     string                  `json:"kind,omitzero" jsonschema:"enum=group,enum=link"`
	Width    int                     `json:"width,omitzero" jsonschema:"minimum=1,maximum=12"`
	Price    *decimal.Decimal        `json:"price,omitzero"`
	Tags     shape.OneOrMany[string] `json:"tags,omitzero"`
	Titles   shape.Map[string]       `json:"titles,omitzero"`
	Style    shape.Object            `json:"style,omitzero"`
	Extra    jsontext.Value          `json:"extra,omitzero"`
	Children []menu                  `json:"children,omitzero"`
}

func (menu) JSONSchemaExtend(s *jsonschema.Schema) {
	shape.Refuse(s, "script", problem.Unsupported, "scripts do not run; use a flow")
}

func TestDecodeAgreesWithThePublishedSchema(t *testing.T) {
	encoded, err := json.Marshal(shape.Schema[menu]())
	if err != nil {
		t.Fatal(err)
	}
	secondOpinion, err := gojsonschema.NewSchema(gojsonschema.NewBytesLoader(encoded))
	if err != nil {
		t.Fatal(err)
	}
	for input, want := range map[string][]string{
		`{"name":"a","width":2.0,"tags":"x","titles":{"b":"1"},"extra":null,"children":[{"name":"b","tags":["x"]}]}`: nil,
		`{"nmae":"a"}`:                  {`nmae: unknown key; did you mean "name"?`},
		`{}`:                            {`name: this required key is missing; give a string`},
		`{"name":"A"}`:                  {`name: "A" does not have the required form; it must match ^[a-z]+$`},
		`{"name":"a","script":"x"}`:     {`script: scripts do not run; use a flow`},
		`{"name":"a","titles":{"x":1}}`: {`titles.x: 1 is not allowed here; give a string`},
		`[]`:                            {`an array is not allowed here; give an object with name`},
		`{"name":"a","kind":"gruop","width":13,"children":[{"name":"b"},{"name":"c","width":1.5},7]}`: {
			`kind: "gruop" is not a valid value; did you mean "group"?`,
			`width: 13 is too large; give at most 12`,
			`children.1.width: 1.5 is not allowed here; give a whole number of at most 15 digits`,
			`children.2: 7 is not allowed here; give an object with name`,
		},
	} {
		_, problems := shape.Decode[menu]([]byte(input), "")
		if got := problems.Strings(); !slices.Equal(got, want) {
			t.Errorf("%s\n got %q\nwant %q", input, got, want)
		}
		if result, err := secondOpinion.Validate(gojsonschema.NewStringLoader(input)); err != nil || result.Valid() != (want == nil) {
			t.Errorf("%s: the schema says otherwise: %v %v", input, result, err)
		}
	}
}

type Hidden struct {
	Name  int  `json:"name"`
	Shown bool `json:"shown"`
}

type everyKind struct {
	*Hidden
	Name   string           `json:"name"`
	Count  *int64           `json:"count"`
	Ratio  float64          `json:"ratio"`
	Small  uint8            `json:"small"`
	Rows   [][]string       `json:"rows"`
	Menus  shape.Map[*menu] `json:"menus"`
	Counts map[string]int   `json:"counts"`
	Any    any              `json:"any"`
}

func TestDecodeAgreesWithTheJSONLibrary(t *testing.T) {
	for _, input := range []string{
		`{"rows":[],"menus":{},"counts":{}}`,
		` { "shown" : true , "n\u0061me" : "\"\\\u00e9\n]}" , "count" : -3 , "ratio" : 1e-3 , "small" : 7 } `,
		`{"rows":[["a"],[],["` + strings.Repeat("long ", 99) + `"],[` + strings.Repeat(`"many",`, 99) + `""]],"counts":{"a":1},"any":[{"a":null}]}`,
		`{"menus":{"z":{"name":"z","tags":"x","style":{ "a": ["}"] },"extra":null,"price":0.10,"children":[{"name":"b","extra":"\\"}],
			"titles":{"i":"1","h":"2","g":"3","f":"4","e":"5","d":"6","c":"7","b":"8","a":"9","":""}}}}`,
	} {
		var want everyKind
		if err := json.Unmarshal([]byte(input), &want); err != nil {
			t.Fatal(err)
		}
		if got, problems := shape.Decode[everyKind]([]byte(input), ""); problems != nil || !reflect.DeepEqual(*got, want) {
			t.Errorf("%s\n got %+v, %v\nwant %+v", input, got, problems, want)
		}
	}
	if got, problems := shape.Decode[everyKind]([]byte(`{"small":256,"counts":{"a":2.0,"b":"x"},"name":"a"}`), ""); len(problems) != 2 || problems[0].Path != "small" || got.Counts["a"] != 2 || got.Name != "a" {
		t.Errorf("got %+v, %v", got, problems)
	}
}

func TestDecodeKeepsWhatItCan(t *testing.T) {
	got, problems := shape.Decode[menu]([]byte(`{"width":"x", "name":"a", "kind":null, "price":9007199254740993.10, "titles":{"z":"1","a":2,"m":"3"}, "children":[1,{"name":"b"}]}`), "menu")
	if len(problems) != 3 || problems[0].Path != "menu.width" {
		t.Errorf("problems: %v", problems)
	}
	if got.Name != "a" || got.Price.String() != "9007199254740993.1" || got.Children[1].Name != "b" || !slices.Equal(got.Titles.Keys(), []string{"z", "a", "m"}) {
		t.Errorf("decoded %+v", got)
	}
}

func TestArgumentsMayArriveAsStrings(t *testing.T) {
	got, err := shape.DecodeArguments[menu]([]byte(`{"name":"a","width":"3","style":"{\"b\":1}","children":"[{\"name\":\"b\"}]","tags":"[1]"}`))
	if err != nil || got.Width != 3 || string(got.Style) != `{"b":1}` || got.Children[0].Name != "b" || got.Tags[0] != "1" {
		t.Errorf("got %+v, %v", got, err)
	}
	_, err = shape.DecodeArguments[menu]([]byte(`{"name":"a","width":"3","style":"{\"b\":"}`))
	if err == nil || !strings.HasPrefix(err.Error(), "style: malformed JSON at line 1") || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v", err)
	}
}

func TestLimits(t *testing.T) {
	nest := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for input, want := range map[string]string{
		nest(64):                   "",
		nest(65):                   "64 levels",
		nest(100_000):              "64 levels",
		strings.Repeat("9", 100):   "",
		strings.Repeat("9", 101):   "100 characters",
		`[1e308, -1e-308, 0e5]`:    "",
		`{"a":[1e309]}`:            "a.0: the number 1e309 is outside",
		`1e-9999999`:               "outside the range",
		`0e999999999`:              "outside the range",
		`{"a":{"b":1,"\u0062":2}}`: "a.b: malformed JSON at line 1, column 13: this key appears twice",
		"{\r\n  \"größe\": x\r\n}": "line 2, column 12",
		`{} {}`:                    "column 4: text follows",
		`{"a":`:                    "ends too early",
		``:                         "ends too early",
		"\"\xff\"":                 "UTF-8",
	} {
		err := shape.Limits([]byte(input))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", input, err, want)
		}
	}
}

func TestNamer(t *testing.T) {
	doc := []byte(`{"nodes":[{"id":"s"},{"id":"twin"},{"id":"twin"},{"id":"a.b"},{"id":"0"},{"name":"n","options":[{"value":"open"}]}],"filter":[{"operator":"eq","value":"x"}]}`)
	for path, want := range map[problem.Path]problem.Path{
		"nodes.0.config.title": "nodes.s.config.title",
		"nodes.5.options.0":    "nodes.n.options.open",
		"nodes.2.id":           "nodes.2.id",
		"nodes.3":              "nodes.3",
		"nodes.4":              "nodes.4",
		"nodes.9.id":           "nodes.9.id",
		"filter.0.value":       "filter.0.value",
	} {
		if got := shape.NewNamer(doc).Name(path); got != want {
			t.Errorf("%s became %s, want %s", path, got, want)
		}
	}
}

func FuzzDecodeArguments(f *testing.F) {
	f.Add(`{"name":"a","width":"3","titles":{"z":null},"children":[null,{"name":1,"x":[]}],"price":1e3,"tags":[{}]}`)
	f.Fuzz(func(t *testing.T, input string) {
		shape.Decode[everyKind]([]byte(input), "") // even unchecked input causes no panic
		got, err := shape.DecodeArguments[menu]([]byte(input))
		if problem.CodeOf(err) == problem.Internal || err == nil && got.Name == "" {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}

// plainKinds has no constraints, so that most of what a fuzzer makes of it is valid.
type plainKinds struct {
	Text   string            `json:"text"`
	Flag   *bool             `json:"flag"`
	Count  int64             `json:"count"`
	Ratio  float64           `json:"ratio"`
	Price  *decimal.Decimal  `json:"price"`
	Rows   [][]string        `json:"rows"`
	Titles shape.Map[string] `json:"titles"`
	Counts map[string]int    `json:"counts"`
	Style  shape.Object      `json:"style"`
	Extra  jsontext.Value    `json:"extra"`
	Any    any               `json:"any"`
	Inner  []plainKinds      `json:"inner"`
}

func FuzzDecodeAgreesWithTheJSONLibrary(f *testing.F) {
	f.Add(`{"text":"\ud83d\ude00 \u0000 \/ \\\" é","t\u0069tles":{"\"":"]","":"}"},"flag":false,"count":-0,"ratio":-1.5E+3}`)
	f.Add(` { "rows" : [ [ ] , [ "\\" ] ] , "style" : { "a" : [ null ] } , "extra" : null , "any" : [ 1e2 , { } ] , "price" : 0.10 } `)
	f.Add(`{"inner":[{"text":null,"flag":null,"counts":{"a":9007199254740991}},{"extra":-0.0e-0}],"count":2.0}`)
	f.Add(`{"text":"\ud83d"}`)
	f.Add("{\"text\":\"\xff\"}")
	f.Fuzz(func(t *testing.T, input string) {
		raw := []byte(input)
		if shape.Limits(raw) != nil {
			return
		}
		got, problems := shape.Decode[plainKinds](raw, "")
		if string(raw) != input {
			t.Errorf("the input became %s", raw)
		}
		var want plainKinds
		err := json.Unmarshal(raw, &want, json.RejectUnknownMembers(true))
		switch {
		case problems != nil: // Decode is the stricter
		case err != nil && !errors.Is(err, strconv.ErrSyntax): // but it takes 2.0 as an integer
			t.Errorf("it was accepted, though %v", err)
		case err == nil && !reflect.DeepEqual(*got, want):
			t.Errorf("got %+v\nwant %+v", *got, want)
		}
	})
}
