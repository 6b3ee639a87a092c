package pack

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// collections gives the type of the items under each key of a compiled package.
var collections = map[string]metadata.Type{
	"objects": metadata.TypeObject, "views": metadata.TypeView, "datasets": metadata.TypeDataset, "dashboards": metadata.TypeDashboard,
	"reports": metadata.TypeReport, "apps": metadata.TypeApp, "flows": metadata.TypeFlow, "flowTests": metadata.TypeFlowTest,
	"actions": metadata.TypeAction, "permissions": metadata.TypePermission, "positions": metadata.TypePosition,
	"capabilities": metadata.TypeCapability, "sharingRules": metadata.TypeSharingRule, "data": metadata.TypeSeed,
	"skills": metadata.TypeSkill, "agents": metadata.TypeAgent, "tools": metadata.TypeTool,
	"objectExtensions": "object_extension", "pages": "page", "jobs": "job", "webhooks": "webhook", "emailTemplates": metadata.TypeEmailTemplate,
	"mappings": "mapping", "hooks": "hook", "functions": "function", "connectors": "connector", "datasources": "datasource",
	"apis": "api", "analyticsCubes": "analytics_cube", "translations": "translation", "themes": "theme", "docs": "doc", "books": "book",
}

// runtimeSettings are the keys that configure ObjectStack's own server, and so mean nothing here.
var runtimeSettings = []string{
	"$schema", "requires", "tiers", "i18n", "api", "server", "plugins", "devPlugins", "runtimeModule", "datasourceMapping", "devHint", "devLogins",
}

// namePaths says where an item of a compiled package has its name, if not under name.
var namePaths = map[metadata.Type][]string{
	metadata.TypeView:  {"object", "list.data.object", "form.data.object", "listViews.*.data.object", "formViews.*.data.object", "name"},
	metadata.TypeSeed:  {"object"},
	"object_extension": {"extend"},
}

func (p *Package) readCompiled(path string) error {
	raw, problems, err := readJSON(path)
	if p.Problems = problems; raw == nil {
		return err
	}
	whole := gjson.ParseBytes(raw)
	if !whole.IsObject() {
		p.Problems.Add(problem.Invalid, "", "%s is not a compiled package; give an object with keys such as manifest, objects and flows", path)
		return nil
	}
	if items := whole.Get("items"); items.IsArray() {
		p.readExport(path, items)
		return nil
	}
	listed := map[[2]string]bool{}
	for _, action := range whole.Get("actions").Array() {
		listed[[2]string{action.Get("objectName").Str, action.Get("name").Str}] = true
	}
	for key, collection := range whole.ForEach {
		itemType, known := collections[key.Str]
		switch at := problem.Path(key.Str); {
		case collection.Type == gjson.Null || slices.Contains(runtimeSettings, key.Str) || strings.HasPrefix(key.Str, "_"):
		case key.Str == "manifest":
			name := cmp.Or(collection.Get("namespace").Str, "package")
			p.add(Item{metadata.Key{Type: metadata.TypeManifest, Name: name}, []byte(collection.Raw), path}, nil)
		case !known:
			p.Problems.Add(problem.Invalid, at, "unknown key in %s; %s", path, problem.Suggest(key.Str, maps.Keys(collections)))
		case collection.Type != gjson.JSON:
			p.Problems.Add(problem.Invalid, at, "this is not a list of items in %s; give an array", path)
		default:
			for index, definition := range collection.ForEach {
				name := nameOf(itemType, definition, index)
				item := Item{metadata.Key{Type: itemType, Name: name}, []byte(definition.Raw), fmt.Sprintf("%s (%s.%s, %s)", path, key, index, name)}
				if itemType == metadata.TypeObject {
					item.Raw = withoutListedActions(definition, listed)
				}
				p.add(item, nil)
			}
		}
	}
	return nil
}

// nameOf falls back on an item's key in a map, or its position in an array.
func nameOf(itemType metadata.Type, definition, index gjson.Result) string {
	paths, special := namePaths[itemType]
	if !special {
		paths = []string{"name"}
	}
	for _, path := range paths {
		if name := definition.Get(path).Str; name != "" {
			return name
		}
	}
	return index.String()
}

// withoutListedActions undoes the compiler's copying of each of the package's
// actions into its object, which would define the action twice.
func withoutListedActions(object gjson.Result, listed map[[2]string]bool) []byte {
	if !object.Get("actions").IsArray() {
		return []byte(object.Raw)
	}
	name := object.Get("name").Str
	var members []string
	for key, member := range object.ForEach {
		if key.Str == "actions" {
			var own []string
			for _, action := range member.Array() {
				if !listed[[2]string{name, action.Get("name").Str}] {
					own = append(own, action.Raw)
				}
			}
			if own == nil {
				continue
			}
			member.Raw = "[" + strings.Join(own, ",") + "]"
		}
		members = append(members, key.Raw+":"+member.Raw)
	}
	return []byte("{" + strings.Join(members, ",") + "}")
}
