package typedocs

import (
	"testing"

	"github.com/draftgate/draftgate/internal/model/metadata"
)

func TestEveryFieldKindHasItsGuide(t *testing.T) {
	for _, info := range metadata.FieldTypes {
		needsNone := info.Kind == metadata.KindBool || info.Kind == metadata.KindAny
		if guide := info.Kind.Traits().Guide; !needsNone && len(readPage("rules/"+guide+".md").Rules) == 0 {
			t.Errorf("the kind of the type %s names the guide %q, which has no rules", info.Type, guide)
		}
	}
}
