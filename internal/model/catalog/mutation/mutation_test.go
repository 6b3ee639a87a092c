// Package mutation measures the validator: it makes one mistake at a time in the
// example applications, and counts how many are reported at the right place.
// docs/validator-accuracy.md describes the method.
package mutation

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/testing/corpus"
)

// mutant is a definition with one mistake.
type mutant struct {
	site
	definition      []byte
	original, wrong string
}

func (s site) mutate(definition []byte, random *rand.Rand, v vocabulary) mutant {
	m := mutant{site: s, original: string(definition[s.start:s.end])}
	switch s.kind {
	case reference:
		for m.wrong = m.original; m.wrong == m.original || v.names[m.wrong]; {
			m.wrong = misspell(m.original, random)
		}
	case option:
		m.wrong = "no_such_option"
	case operand:
		switch isText := strings.ContainsAny(m.original[:1], `"'\`); {
		case isText:
			m.wrong = "7"
		case s.inCode:
			m.wrong = "'many'"
		default:
			m.wrong = `"many"`
		}
	case target: // the member goes, with one of its commas
		if definition[s.end] == ',' {
			s.end++
		} else {
			s.start--
		}
	}
	m.definition = slices.Concat(definition[:s.start], []byte(m.wrong), definition[s.end:])
	if s.isKey {
		quote := bytes.LastIndexByte(m.definition[:s.start], '"') + 1
		m.path = append(slices.Clone(s.path[:len(s.path)-1]), string(m.definition[quote:quote+bytes.IndexByte(m.definition[quote:], '"')]))
	}
	return m
}

// misspell makes one slip of the finger, leaving the first letter alone.
func misspell(name string, random *rand.Rand) string {
	i := 1 + random.IntN(len(name)-1)
	letter := string(rune('a' + random.IntN(26)))
	switch slip := random.IntN(4); {
	case slip == 0 && i+1 < len(name):
		return name[:i] + name[i+1:i+2] + name[i:i+1] + name[i+2:]
	case slip == 1 && len(name) > 2:
		return name[:i] + name[i+1:]
	case slip == 2:
		return name[:i] + letter + name[i+1:]
	}
	return name[:i] + letter + name[i:]
}

// paths lists where the mistake may be reported: at its value or key, or at the
// envelope or the array of plain values that holds it.
func (m mutant) paths() []problem.Path {
	paths := [][]string{m.path}
	final := m.path[len(m.path)-1]
	if _, err := strconv.Atoi(final); err == nil || final == "source" && last(m.path, 2) != "edges" {
		paths = append(paths, m.path[:len(m.path)-1])
	}
	var named []problem.Path
	for _, path := range paths {
		named = append(named, shape.NewNamer(m.definition).Name(problem.Path(strings.Join(path, "."))))
	}
	return named
}

var suggestion = regexp.MustCompile(`did you mean "([^"]*)"`)

// judge says why the errors that a mutant added do not catch it, or is empty if they do.
func (m mutant) judge(added problem.List) string {
	paths := m.paths()
	i := slices.IndexFunc(added, func(p problem.Problem) bool { return slices.Contains(paths, p.Path) })
	switch {
	case len(added) == 0:
		return "not caught"
	case i < 0:
		return "wrong path: " + added[0].String()
	case m.kind == reference:
		first := suggestion.FindStringSubmatch(added[i].Message)
		if first == nil || first[1] != m.original && !slices.Contains(strings.Split(first[1], "."), m.original) {
			return "wrong suggestion: " + added[i].Message
		}
	}
	return ""
}

// supported returns the items of an application whose types can be authored.
func supported(t *testing.T, app string) (items []corpus.Item, built *catalog.Catalog) {
	var all []catalog.Item
	for _, item := range corpus.Items(t, app) {
		if err := (*jsontext.Value)(&item.Definition).Compact(); err != nil {
			t.Fatal(err)
		}
		if it, problems := catalog.NewItem(metadata.Key{Type: metadata.Type(item.Type), Name: item.Name}, item.Definition); problems == nil {
			items, all = append(items, item), append(all, it)
		}
	}
	return items, catalog.Build(all...)
}

// isRefused reports whether a path is in a part that is refused as it stands: the value
// that has an error, or the node, approver or seed whose type or object is unsupported.
func isRefused(path problem.Path, errs problem.List) bool {
	return slices.ContainsFunc(errs, func(p problem.Problem) bool {
		part := string(p.Path)
		if p.Code == problem.Unsupported && part == "object" {
			return true
		} else if p.Code == problem.Unsupported {
			part = strings.TrimSuffix(part, ".type")
		}
		return strings.HasPrefix(string(path)+".", part+".")
	})
}

// addedErrors returns the errors that a changed definition adds to its own item, and to any other.
func addedErrors(built *catalog.Catalog, key metadata.Key, definition []byte) (own, others problem.List) {
	changed := built.With(catalog.Item{Key: key, Raw: definition})
	added := func(key metadata.Key) problem.List {
		return slices.DeleteFunc(slices.Clone(changed.Get(key).Errors), func(p problem.Problem) bool {
			wrong, _, _ := strings.Cut(p.Message, "; ") // the advice may list what was changed
			return slices.ContainsFunc(built.Get(key).Errors, func(old problem.Problem) bool { return old.Path == p.Path && strings.HasPrefix(old.Message, wrong) })
		})
	}
	for dependent := range changed.Dependents(key) {
		others = append(others, added(dependent).In(string(dependent.Type), dependent.Name)...)
	}
	return added(key), others
}

func TestMutationsAreCaught(t *testing.T) {
	made, caught := map[kind]int{}, map[kind]int{}
	random := rand.New(rand.NewPCG(2027, 3))
	for _, app := range corpus.Apps {
		items, built := supported(t, app)
		v := vocabularyOf(items)
		for _, item := range items {
			key := metadata.Key{Type: metadata.Type(item.Type), Name: item.Name}
			for _, s := range findSites(item, v) {
				at := shape.NewNamer(item.Definition).Name(problem.Path(strings.Join(s.path, ".")))
				if isRefused(at, built.Get(key).Errors) {
					continue
				}
				m := s.mutate(item.Definition, random, v)
				own, others := addedErrors(built, key, m.definition)
				made[m.kind]++
				if why := m.judge(own); why != "" {
					t.Logf("miss: %s %s %s: %s as %s: %s", app, key, at, m.original, m.wrong, why)
					continue
				}
				caught[m.kind]++
				if len(own)+len(others) > 1 {
					t.Errorf("cascade: %s %s %s: %s", app, key, at, append(own, others...).Strings())
				}
			}
		}
	}
	total, all := 0, 0
	for kind, least := range map[kind]int{reference: 1500, option: 200, target: 100, operand: 300} {
		if total, all = total+caught[kind], all+made[kind]; made[kind] < least || caught[kind]*100 < made[kind]*98 {
			t.Errorf("%s: caught %d of %d; want 98%% of at least %d", kind, caught[kind], made[kind], least)
		}
		expectStated(t, accuracyPage, "| %s | %d | %d |", kind, made[kind], caught[kind])
	}
	if total*100 < all*99 {
		t.Errorf("caught %d of %d mistakes; want 99%%", total, all)
	}
	expectStated(t, accuracyPage, "| **All** | **%d** | **%d (%.1f%%)** |", all, total, float64(total)*100/float64(all))
	expectStated(t, "README.md", "%d of %d", total, all)
}

const accuracyPage = "docs/validator-accuracy.md"

// expectStated keeps the figures in a page from going stale.
func expectStated(t *testing.T, page, format string, figures ...any) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(corpus.Root(), page))
	if err != nil {
		t.Fatal(err)
	}
	if want := message.NewPrinter(language.English).Sprintf(format, figures...); !bytes.Contains(text, []byte(want)) {
		t.Errorf("%s should say: %s", page, want)
	}
}
