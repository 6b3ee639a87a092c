package authoring

import (
	"fmt"
	"strings"

	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/pack"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/shape"
)

// File is an item as a file of a source tree. Empty content asks for the file to be deleted.
type File struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// sendToGit turns the answer into that of a package in gitops mode.
func (answer *Envelope) sendToGit(e *edit, item string) (err error) {
	if answer.File, err = fileOf(e); err != nil {
		return err
	}
	verb := "Save content at path"
	if e.raw == nil {
		verb = "Delete the file at path"
	}
	answer.Status = GitOps
	answer.Summary = fmt.Sprintf("Nothing was stored, since the package %s is kept in Git. %s, and commit it, to change %s.", e.pkg.ID, verb, item)
	if encodedSize(answer) > shape.MaxAnswerBytes {
		return problem.Refuse(problem.TooLarge, "", "the definition is valid, but its file is too large for an answer; save it at %s yourself, and run draftgate check", answer.Path)
	}
	return nil
}

func fileOf(e *edit) (*File, error) {
	file := &File{Path: "src/" + pack.Path(e.key)}
	typeScript := e.pkg.SourceFormat == "ts"
	if typeScript {
		file.Path = strings.TrimSuffix(file.Path, ".json") + ".ts"
	}
	if e.raw == nil {
		return file, nil
	}
	content, err := pack.Format(e.raw)
	if file.Content = string(content); typeScript {
		file.Content = asTypeScript(e.key, strings.TrimSpace(file.Content))
	}
	return file, err
}

// asTypeScript writes an item as a module of an ObjectStack source tree, which
// exports the flow case_opened as CaseOpenedFlow. JSON is valid TypeScript.
func asTypeScript(key metadata.Key, definition string) string {
	var name strings.Builder
	for word := range strings.FieldsFuncSeq(key.Name+"_"+string(key.Type), func(r rune) bool { return r == '_' || r == '.' }) {
		if name.Len() == 0 && word[0] <= '9' {
			name.WriteByte('_')
		}
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	if key.Type == metadata.TypeFlow {
		return fmt.Sprintf("import type { Flow } from '@objectstack/spec/automation';\n\nexport const %s: Flow = %s;\n", &name, definition)
	}
	return fmt.Sprintf("export const %s = %s;\n", &name, definition)
}
