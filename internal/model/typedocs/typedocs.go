// Package typedocs explains each type of item to a model: its JSON Schema, a valid
// example, and the rules that the schema cannot state.
//
// rules/<type>.md and topics/<topic>.md hold a summary on the first line and
// then one rule on each. examples/ is one small application that validates as a
// whole, and topics/<topic>.json is an example for a topic.
package typedocs

import (
	"embed"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

//go:embed rules topics examples
var files embed.FS

// Request chooses a page. With neither key it asks for the list of types.
type Request struct {
	Type  string `json:"type,omitzero" jsonschema_description:"A type of item, such as object, view or flow. Leave it out to list them."`
	Topic string `json:"topic,omitzero" jsonschema_description:"Narrows the answer to one field type (select), one node type (get_record), expressions or filters."`
}

// Page is what the guide says of a type or a topic. Callers must not change it.
type Page struct {
	Type    metadata.Type `json:"type,omitzero"`
	Topic   string        `json:"topic,omitzero"`
	Summary string        `json:"summary"`
	Rules   []string      `json:"rules,omitzero"`
	// Example is a definition, or for a topic a field or a node.
	Example     jsontext.Value `json:"example,omitzero"`
	ExampleName string         `json:"exampleName,omitzero"`
	Schema      jsontext.Value `json:"schema,omitzero"`
	Functions   []string       `json:"functions,omitzero"`
	Types       []Listing      `json:"types,omitzero"`
	Topics      []string       `json:"topics,omitzero"`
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
	metadata.TypeManifest:    {shape.Schema[metadata.Manifest], "library"},
	metadata.TypeObject:      {shape.Schema[metadata.Object], "loan"},
	metadata.TypeView:        {shape.Schema[metadata.View], "loan"},
	metadata.TypeDataset:     {shape.Schema[metadata.Dataset], "loan_metrics"},
	metadata.TypeDashboard:   {shape.Schema[metadata.Dashboard], "lending"},
	metadata.TypeReport:      {shape.Schema[metadata.Report], "loans_by_month"},
	metadata.TypeFlow:        {shape.Schema[metadata.Flow], "stamp_return"},
	metadata.TypeFlowTest:    {shape.Schema[metadata.FlowTest], "return_is_stamped"},
	metadata.TypeAction:      {shape.Schema[metadata.Action], "mark_returned"},
	metadata.TypeApp:         {shape.Schema[metadata.App], "library"},
	metadata.TypeCapability:  {shape.Schema[metadata.Capability], "library.waive_fees"},
	metadata.TypePermission:  {shape.Schema[metadata.Permission], "lending_desk"},
	metadata.TypePosition:    {shape.Schema[metadata.Position], "librarian"},
	metadata.TypeSharingRule: {shape.Schema[metadata.SharingRule], "share_lost_loans"},
	metadata.TypeSeed:        {shape.Schema[metadata.Seed], "loan"},
	metadata.TypeSkill:       {shape.Schema[metadata.Skill], "chase_overdue"},
	metadata.TypeAgent:       {schema: shape.Schema[metadata.Agent]},
	metadata.TypeTool:        {schema: shape.Schema[metadata.Tool]},
}

// fieldSpecimens is the example object that has a field of every type.
var fieldSpecimens = metadata.Key{Type: metadata.TypeObject, Name: "book"}

// Describe returns a page. A topic is found whatever type is given with it.
func Describe(request Request) (*Page, error) {
	itemType := metadata.Type(request.Type)
	if _, known := types[itemType]; !known && itemType != "" {
		if topic, isTopic := topicPages()[request.Type]; isTopic && request.Topic == "" {
			return topic(), nil
		}
		return nil, itemType.Check("type").Err()
	}
	if request.Topic == "" {
		return typePages()[itemType](), nil
	}
	if topic, known := topicPages()[request.Topic]; known {
		return topic(), nil
	}
	return nil, problem.Refuse(problem.Invalid, "topic", "unknown topic %s; %s", problem.Quote(request.Topic),
		problem.Suggest(request.Topic, slices.Values(topicsOf(itemType))))
}

// Each page is built when it is first asked for.
var (
	typePages = sync.OnceValue(func() map[metadata.Type]func() *Page {
		pages := map[metadata.Type]func() *Page{"": sync.OnceValue(indexPage)}
		for itemType := range types {
			pages[itemType] = sync.OnceValue(func() *Page { return typePage(itemType) })
		}
		return pages
	})
	topicPages = sync.OnceValue(func() map[string]func() *Page {
		pages := map[string]func() *Page{}
		for _, topic := range topicsOf("") {
			pages[topic] = sync.OnceValue(func() *Page { return topicPage(topic) })
		}
		return pages
	})
)

// topicsOf lists the topics that bear on a type, or all of them for none.
func topicsOf(itemType metadata.Type) []string {
	owners := map[string]metadata.Type{}
	written, _ := fs.Glob(files, "topics/*.md") // the pattern is valid
	for _, path := range written {
		owners[strings.TrimSuffix(strings.TrimPrefix(path, "topics/"), ".md")] = ""
	}
	for _, info := range metadata.FieldTypes {
		owners[string(info.Type)] = metadata.TypeObject
	}
	for _, node := range flowplan.NodeTypes {
		owners[node.Name] = metadata.TypeFlow
	}
	maps.DeleteFunc(owners, func(_ string, owner metadata.Type) bool { return itemType != "" && owner != "" && owner != itemType })
	return slices.Sorted(maps.Keys(owners))
}

func indexPage() *Page {
	page := readPage("rules/index.md")
	page.Topics = topicsOf("")
	for _, itemType := range slices.Concat(metadata.Types, []metadata.Type{metadata.TypeAgent, metadata.TypeTool}) {
		page.Types = append(page.Types, Listing{itemType, readPage("rules/" + string(itemType) + ".md").Summary})
	}
	return page
}

func typePage(itemType metadata.Type) *Page {
	entry, page := types[itemType], readPage("rules/"+string(itemType)+".md")
	page.Type, page.Topics, page.Schema = itemType, topicsOf(itemType), publish(entry.schema())
	page.ExampleName, page.Example = entry.example, example(metadata.Key{Type: itemType, Name: entry.example})
	return page
}

func topicPage(topic string) *Page {
	page := readPage("topics/" + topic + ".md")
	page.Topic, page.Example = topic, readJSON("topics/"+topic+".json")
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

func describeField(page *Page, info *metadata.FieldTypeInfo) {
	page.Type, page.Summary = metadata.TypeObject, "A field of type "+string(info.Type)+" holds "+info.Holds+"."
	page.Rules = slices.Concat(page.Rules, readPage("rules/"+info.Kind.Traits().Guide+".md").Rules)
	page.Schema = publish(fieldSchema(info))
	for name, field := range gjson.GetBytes(example(fieldSpecimens), "fields").ForEach {
		if field.Get("type").Str == string(info.Type) {
			page.ExampleName, page.Example = name.Str, jsontext.Value(field.Raw)
			return
		}
	}
}

func describeNode(page *Page, node *flowplan.NodeType) {
	page.Type, page.Schema = metadata.TypeFlow, publish(node.Schema())
	if page.Summary == "" {
		page.Summary = node.Summary
	}
	if len(node.Outputs) > 0 {
		page.Rules = append(page.Rules, "Later nodes read its outputs as <node id>.<output>: "+strings.Join(node.Outputs, ", ")+".")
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
