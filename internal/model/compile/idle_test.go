package compile

import (
	"strings"
	"testing"

	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func TestEachIdleKeyWarnsWhereItAsksForSomething(t *testing.T) {
	for itemType, keys := range idleKeys {
		for _, key := range keys {
			warnings := func(value string) (all string) {
				steps := strings.Split(key.path, ".")
				for i := len(steps) - 1; i >= 0; i-- {
					value = `{"` + strings.ReplaceAll(steps[i], "*", "x") + `":` + value + `}`
				}
				c := NewContext(nil, metadata.Key{Type: itemType}, nil)
				c.IdleKeys([]byte(value))
				return strings.Join(c.Warnings.Strings(), "\n")
			}
			if key.promises != nil {
				continue
			}
			if got, want := warnings(`true`), strings.ReplaceAll(key.path, "*", "x")+": this key has no effect; "+key.advice; got != want {
				t.Errorf("%s: got %q, want %q", itemType, got, want)
			}
			for _, nothing := range []string{`false`, `[]`, `{}`, `""`, `0`} {
				if got := warnings(nothing); got != "" {
					t.Errorf("%s with %s: %s", itemType, nothing, got)
				}
			}
		}
	}
}

// A path with a slip in it would never warn.
func TestEachIdleKeyIsAKeyOfItsType(t *testing.T) {
	schemas := map[metadata.Type]*jsonschema.Schema{
		metadata.TypeObject: shape.Schema[metadata.Object](), metadata.TypeView: shape.Schema[metadata.View](), metadata.TypeAction: shape.Schema[metadata.Action](),
		metadata.TypeApp: shape.Schema[metadata.App](), metadata.TypeDashboard: shape.Schema[metadata.Dashboard](), metadata.TypeReport: shape.Schema[metadata.Report](),
		metadata.TypeFlow: shape.Schema[metadata.Flow](), metadata.TypePermission: shape.Schema[metadata.Permission](), metadata.TypePosition: shape.Schema[metadata.Position](),
		metadata.TypeDataset: shape.Schema[metadata.Dataset](), metadata.TypeEmailTemplate: shape.Schema[metadata.EmailTemplate](),
		metadata.TypeSeed: shape.Schema[metadata.Seed](), metadata.TypeSkill: shape.Schema[metadata.Skill](), metadata.TypeManifest: shape.Schema[metadata.Manifest](),
	}
	for itemType, keys := range idleKeys {
		for _, key := range keys {
			if root := schemas[itemType]; !leadsToKey(root, root, strings.Replace(key.path, "**", "navigation.*", 1)) {
				t.Errorf("%s has no key %s", itemType, key.path)
			}
		}
	}
}

func leadsToKey(root, s *jsonschema.Schema, path string) bool {
	if s == nil || path == "" {
		return s != nil
	}
	if s.Ref != "" {
		return leadsToKey(root, root.Definitions[strings.TrimPrefix(s.Ref, "#/$defs/")], path)
	}
	for _, alternative := range s.AnyOf {
		if leadsToKey(root, alternative, path) {
			return true
		}
	}
	step, rest, _ := strings.Cut(path, ".")
	if step == "*" {
		return leadsToKey(root, s.Items, rest) || leadsToKey(root, s.AdditionalProperties, rest)
	}
	if s.Properties == nil || s.Properties.Len() == 0 {
		return s.Type == "object" // it is kept as written, and takes any key
	}
	return leadsToKey(root, s.Properties.Value(step), rest)
}
