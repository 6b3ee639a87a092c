package pack

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/model/metadata"
)

// ModuleExtension ends the name of an item's file in an ObjectStack source tree.
const ModuleExtension = ".ts"

func isModule(file string) bool { return filepath.Ext(file) == ModuleExtension }

// Content returns what a file of that name holds for an item: JSON, or a TypeScript
// module, which exports the flow case_opened as CaseOpenedFlow. JSON is valid TypeScript.
func Content(file string, key metadata.Key, definition jsontext.Value) ([]byte, error) {
	content, err := Format(definition)
	if err != nil || !isModule(file) {
		return content, err
	}
	var name strings.Builder
	for word := range strings.FieldsFuncSeq(key.Name+"_"+string(key.Type), func(r rune) bool { return r == '_' || r == '.' }) {
		if name.Len() == 0 && word[0] <= '9' {
			name.WriteByte('_')
		}
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	layout := "export const %s = %s;\n"
	if key.Type == metadata.TypeFlow {
		layout = "import type { Flow } from '@objectstack/spec/automation';\n\nexport const %s: Flow = %s;\n"
	}
	return fmt.Appendf(nil, layout, &name, bytes.TrimSpace(content)), nil
}

var moduleHead = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\A(?:\s|//.*\n|import type .*\n)*export const \w+(?:: \w+)? = `)
})

// exportedJSON returns the definition in a module such as Content writes, or nil if it is other code.
func exportedJSON(module []byte) jsontext.Value {
	head := moduleHead().Find(module)
	definition := jsontext.Value(bytes.TrimRight(module[len(head):], "; \t\r\n"))
	if head == nil || !definition.IsValid() {
		return nil
	}
	return definition
}
