package typedocs

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
	"github.com/xeipuuv/gojsonschema"

	"github.com/draftgate/draftgate/internal/authoring/pack"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/testing/corpus"
)

func describe(t *testing.T, request Request) *Page {
	t.Helper()
	page, err := Describe(request)
	if err != nil {
		t.Fatal(err)
	}
	return page.Page
}

func allPages(t *testing.T) (all []*Page) {
	t.Helper()
	for name := range pages() {
		all = append(all, describe(t, Request{Topic: name, Schema: true}))
	}
	return all
}

// secondOpinion compiles a published schema with a library that the server does not use.
func secondOpinion(t *testing.T, page *Page) func(document []byte) []gojsonschema.ResultError {
	t.Helper()
	loader := gojsonschema.NewSchemaLoader()
	loader.Draft, loader.Validate = gojsonschema.Draft7, true
	schema, err := loader.Compile(gojsonschema.NewBytesLoader(page.Schema))
	if err != nil {
		t.Fatalf("%s %s: %v", page.Type, page.Topic, err)
	}
	return func(document []byte) []gojsonschema.ResultError {
		result, err := schema.Validate(gojsonschema.NewBytesLoader(document))
		if err != nil {
			t.Fatal(err)
		}
		return result.Errors()
	}
}

func TestExamplesAreOneValidApplication(t *testing.T) {
	examples, err := pack.Read("examples")
	if err != nil {
		t.Fatal(err)
	}
	report, built := examples.Check()
	for _, finding := range append(report.Errors, report.Warnings...) {
		t.Error(finding)
	}
	for _, itemType := range metadata.Types {
		page := describe(t, Request{Type: string(itemType)})
		if item, _ := built.Item(metadata.Key{Type: itemType, Name: page.ExampleName}); len(item.Raw) == 0 || string(item.Raw) != string(page.Example) {
			t.Errorf("the example of %s is not among those checked", itemType)
		}
	}
	if uses := built.Get(metadata.Key{Type: metadata.TypeObject, Name: "loan"}).Uses; len(uses) > 0 {
		t.Errorf("the example object cannot be drafted first: it needs %v", uses)
	}
	if _, problems := filter.ParseWhere(describe(t, Request{Topic: "filters"}).Example, built.Object("loan").Def, "", filter.Options{}); problems != nil {
		t.Error(problems)
	}
}

func TestEveryPageIsCompleteAndFitsAnAnswer(t *testing.T) {
	for _, page := range allPages(t) {
		encoded, err := json.Marshal(page)
		if err != nil || len(encoded) > shape.MaxAnswerBytes-2<<10 || page.Summary == "" || page.Topic == "" && len(page.Rules) == 0 {
			t.Errorf("%s %s: %d bytes, summary %q, %d rules, error %v", page.Type, page.Topic, len(encoded), page.Summary, len(page.Rules), err)
		}
	}
	for _, info := range metadata.FieldTypes {
		if page := describe(t, Request{Type: "object", Topic: string(info.Type)}); gjson.GetBytes(page.Example, "type").Str != string(info.Type) {
			t.Errorf("the example of a %s field is %s", info.Type, page.Example)
		}
	}
}

func TestAnotherValidatorAcceptsEachSchemaAndItsExample(t *testing.T) {
	for _, page := range allPages(t) {
		if page.Schema == nil {
			continue
		}
		validate, example := secondOpinion(t, page), []byte(page.Example)
		if page.Type == metadata.TypeFlow && page.Topic != "" {
			node := gjson.GetManyBytes(example, "config", "waitEventConfig")
			example = []byte(node[0].Raw + node[1].Raw)
		}
		if len(example) == 0 {
			continue
		}
		if errs := validate(example); len(errs) > 0 {
			t.Errorf("%s %s: %v", page.Type, page.Topic, errs)
		}
		if misspelt := `{"labl":"x",` + string(example[1:]); page.Topic == "" && len(validate([]byte(misspelt))) == 0 {
			t.Errorf("the schema of %s accepts an unknown key", page.Type)
		}
	}
}

func TestAnotherValidatorAgreesWithDecodingOnTheCorpus(t *testing.T) {
	validators := map[metadata.Type]func([]byte) []gojsonschema.ResultError{}
	for _, itemType := range metadata.Types {
		validators[itemType] = secondOpinion(t, describe(t, Request{Type: string(itemType), Schema: true}))
	}
	for _, app := range corpus.Apps {
		for _, item := range corpus.Items(t, app) {
			validate := validators[metadata.Type(item.Type)]
			if validate == nil {
				continue
			}
			// The one item that uses a key which is refused as unsupported.
			wantValid := item.Name != "showcase_field_ops_delegate"
			if errs := validate(item.Definition); (len(errs) == 0) != wantValid {
				t.Errorf("%s %s: %v", item.Type, item.Name, errs)
			}
		}
	}
}

func TestRefusalsSayWhatToAskInstead(t *testing.T) {
	for _, c := range []struct {
		request Request
		code    problem.Code
		want    string
	}{
		{Request{Type: "objekt"}, problem.Invalid, `type: unknown type "objekt"; did you mean "object"?`},
		{Request{Type: "page"}, problem.Unsupported, "use a view"},
		{Request{Type: "object", Topic: "selct"}, problem.Invalid, `did you mean "select"?`},
		{Request{Topics: []string{"view", "page", "notifi"}}, problem.Unsupported, `topics.2: unknown topic "notifi"; did you mean "notify"?`},
		{Request{Type: "flow", Topic: "get_records"}, problem.Invalid, `did you mean "get_record"?`},
	} {
		if _, err := Describe(c.request); problem.CodeOf(err) != c.code || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c.request, err)
		}
	}
}

func TestATopicIsFoundWhenGivenAsTheType(t *testing.T) {
	if page := describe(t, Request{Type: "expressions"}); page.Topic != "expressions" || len(page.Functions) == 0 {
		t.Errorf("got %+v", page)
	}
}
