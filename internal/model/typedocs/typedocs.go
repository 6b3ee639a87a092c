// Package typedocs explains each type of item to a model: the keys that matter, the rules and a valid example, and on
// request the whole JSON Schema.
//
// rules/<type>.md, topics/<topic>.md and recipes/<recipe>.md hold a summary on the first line. Then "+ " begins a line of
// keys, which a test compares with the schema, and "- " a rule. examples/ is one small application that validates as a
// whole. The JSON file beside a topic is its example, and the one beside a recipe its steps, which a test runs.
package typedocs

import (
	"embed"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

//go:embed rules topics recipes examples
var files embed.FS

// Request chooses pages. With no type or topic it asks for the index.
type Request struct {
	Type   string   `json:"type,omitzero" jsonschema_description:"Such as object, view or flow."`
	Topic  string   `json:"topic,omitzero" jsonschema_description:"A field type, node type, recipe or other topic."`
	Topics []string `json:"topics,omitzero" jsonschema:"maxItems=100" jsonschema_description:"Several types and topics at once."`
	Schema bool     `json:"schema,omitzero" jsonschema_description:"Add the whole JSON Schema, which is long."`
}

// Page is what the guide says of a type or a topic.
type Page struct {
	Type    metadata.Type `json:"type,omitzero"`
	Topic   string        `json:"topic,omitzero"`
	Summary string        `json:"summary"`
	// Keys has a line for each place in a definition, with the keys that matter there.
	Keys  []string `json:"keys,omitempty"`
	Rules []string `json:"rules,omitempty"`
	// Example is a definition; for a topic a field or a node; and for a recipe its steps.
	Example     jsontext.Value `json:"example,omitzero"`
	ExampleName string         `json:"exampleName,omitzero"`
	Schema      jsontext.Value `json:"schema,omitzero"`
	Functions   []string       `json:"functions,omitzero"`
	Types       []Listing      `json:"types,omitzero"`
	Topics      []string       `json:"topics,omitzero"`
	Recipes     []string       `json:"recipes,omitzero"`

	// schema is nil if the page has none. It is costly, and built only on request.
	schema func() jsontext.Value
}

// Listing is one line of the list of types.
type Listing struct {
	Type    metadata.Type `json:"type"`
	Summary string        `json:"summary"`
}

type typeEntry struct {
	schema  func() *jsonschema.Schema
	example string
}

var types = map[metadata.Type]typeEntry{
	metadata.TypeManifest:      {shape.Schema[metadata.Manifest], "library"},
	metadata.TypeObject:        {shape.Schema[metadata.Object], "loan"},
	metadata.TypeView:          {shape.Schema[metadata.View], "loan"},
	metadata.TypeDataset:       {shape.Schema[metadata.Dataset], "loan_metrics"},
	metadata.TypeDashboard:     {shape.Schema[metadata.Dashboard], "lending"},
	metadata.TypeReport:        {shape.Schema[metadata.Report], "loans_by_month"},
	metadata.TypeEmailTemplate: {shape.Schema[metadata.EmailTemplate], "loan_reminder"},
	metadata.TypeFlow:          {shape.Schema[metadata.Flow], "stamp_return"},
	metadata.TypeFlowTest:      {shape.Schema[metadata.FlowTest], "return_is_stamped"},
	metadata.TypeAction:        {shape.Schema[metadata.Action], "mark_returned"},
	metadata.TypeApp:           {shape.Schema[metadata.App], "library"},
	metadata.TypeCapability:    {shape.Schema[metadata.Capability], "library.waive_fees"},
	metadata.TypePermission:    {shape.Schema[metadata.Permission], "lending_desk"},
	metadata.TypePosition:      {shape.Schema[metadata.Position], "librarian"},
	metadata.TypeSharingRule:   {shape.Schema[metadata.SharingRule], "share_lost_loans"},
	metadata.TypeSeed:          {shape.Schema[metadata.Seed], "loan"},
	metadata.TypeSkill:         {shape.Schema[metadata.Skill], "chase_overdue"},
	metadata.TypeAgent:         {schema: shape.Schema[metadata.Agent]},
	metadata.TypeTool:          {schema: shape.Schema[metadata.Tool]},
}

// fieldSpecimens is the example object that has a field of every type.
var fieldSpecimens = metadata.Key{Type: metadata.TypeObject, Name: "book"}

// pages holds each page by the name of its type or topic, and the index by "". A page is built when it is first asked for.
var pages = sync.OnceValue(func() map[string]func() *Page {
	all := map[string]func() *Page{"": sync.OnceValue(indexPage)}
	for itemType := range types {
		all[string(itemType)] = sync.OnceValue(func() *Page { return typePage(itemType) })
	}
	for _, topic := range slices.Concat(namesIn("topics"), fieldAndNodeTypes()) {
		all[topic] = sync.OnceValue(func() *Page { return topicPage("topics", topic) })
	}
	for _, recipe := range namesIn("recipes") {
		all[recipe] = sync.OnceValue(func() *Page { return topicPage("recipes", recipe) })
	}
	return all
})

// namesIn lists the pages that are written in a folder.
func namesIn(folder string) (names []string) {
	written, _ := fs.Glob(files, folder+"/*.md") // the pattern is valid
	for _, file := range written {
		names = append(names, strings.TrimSuffix(path.Base(file), ".md"))
	}
	return names
}

func fieldAndNodeTypes() (names []string) {
	for _, info := range metadata.FieldTypes {
		names = append(names, string(info.Type))
	}
	for _, node := range flowplan.NodeTypes {
		names = append(names, node.Name)
	}
	return names
}

func indexPage() *Page {
	page, listedElsewhere := readPage("rules/index.md"), fieldAndNodeTypes()
	page.Topics = slices.DeleteFunc(namesIn("topics"), func(topic string) bool { return slices.Contains(listedElsewhere, topic) })
	page.Recipes = namesIn("recipes")
	for _, itemType := range slices.Concat(metadata.Types, []metadata.Type{metadata.TypeAgent, metadata.TypeTool}) {
		page.Types = append(page.Types, Listing{itemType, readPage("rules/" + string(itemType) + ".md").Summary})
	}
	return page
}

func typePage(itemType metadata.Type) *Page {
	entry, page := types[itemType], readPage("rules/"+string(itemType)+".md")
	page.Type, page.schema = itemType, published(entry.schema)
	page.ExampleName, page.Example = entry.example, example(metadata.Key{Type: itemType, Name: entry.example})
	return page
}

func topicPage(folder, topic string) *Page {
	page := readPage(folder + "/" + topic + ".md")
	page.Topic, page.Example = topic, readJSON(folder+"/"+topic+".json")
	if topic == "expressions" {
		page.Functions = expr.Functions()
	}
	if info := metadata.FieldType(topic).Info(); info.Type != "" {
		describeField(page, info)
	}
	for _, node := range flowplan.NodeTypes {
		if node.Name == topic {
			describeNode(page, node)
		}
	}
	return page
}

func published(schema func() *jsonschema.Schema) func() jsontext.Value {
	return sync.OnceValue(func() jsontext.Value { return publish(schema()) })
}

func describeField(page *Page, info *metadata.FieldTypeInfo) {
	page.Type, page.Summary = metadata.TypeObject, "A field of type "+string(info.Type)+" holds "+info.Holds+"."
	shared := readPage("rules/" + info.Kind.Traits().Guide + ".md")
	if page.Rules = slices.Concat(page.Rules, shared.Rules); !info.Computed {
		page.Keys = shared.Keys
	}
	page.schema = published(func() *jsonschema.Schema { return fieldSchema(info) })
	for name, field := range gjson.GetBytes(example(fieldSpecimens), "fields").ForEach {
		if field.Get("type").Str == string(info.Type) {
			page.ExampleName, page.Example = name.Str, jsontext.Value(field.Raw)
			return
		}
	}
}

func describeNode(page *Page, node *flowplan.NodeType) {
	page.Type, page.schema = metadata.TypeFlow, published(node.Schema)
	if page.Summary == "" {
		page.Summary = node.Summary
	}
	if len(node.Outputs) > 0 {
		page.Rules = append(page.Rules, "Outputs: "+strings.Join(node.Outputs, ", ")+".")
	}
}

// readPage returns an empty page if there is no such file.
func readPage(path string) *Page {
	text, _ := files.ReadFile(path)
	summary, rules, _ := strings.Cut(string(text), "\n")
	page := &Page{Summary: summary}
	for line := range strings.Lines(rules) {
		if rule, ok := strings.CutPrefix(strings.TrimSpace(line), "- "); ok {
			page.Rules = append(page.Rules, rule)
		} else if keys, ok := strings.CutPrefix(strings.TrimSpace(line), "+ "); ok {
			page.Keys = append(page.Keys, keys)
		}
	}
	return page
}

// readJSON returns nil if there is no such file.
func readJSON(path string) jsontext.Value {
	written, _ := files.ReadFile(path)
	compact, err := jsontext.AppendFormat(nil, written)
	if err != nil {
		return nil
	}
	return compact
}

func example(key metadata.Key) jsontext.Value {
	return readJSON("examples/" + key.Name + "." + string(key.Type) + ".json")
}
