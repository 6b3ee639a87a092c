package catalog

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/jsondoc"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// probe is the name that stands in for a field's while a rename finds its uses.
const probe = "zz_renaming_probe"

// maxRenameBytes bounds the definitions that one rename checks, counting each check.
const maxRenameBytes = 64 << 20

// RenameField returns an object and the items that use one of its fields, with another name for that field. The object
// comes first, and must have the field and lack the new name. Setting renamedFrom is left to the caller.
//
// The word may also be a label, a variable or another object's field, and only the checks know which. So each place where
// it stands is tried: it names the field if the probe is accepted there only once the object has a field of that name.
func (c *Catalog) RenameField(object, from, to string) (items []Item, err error) {
	key := metadata.Key{Type: metadata.TypeObject, Name: object}
	r := &renaming{c: c, from: from, to: to, word: regexp.MustCompile(`(?:\\[nrt]|[^\w\\])(` + regexp.QuoteMeta(from) + `)\b`)}
	r.object, _ = c.Item(key)
	if r.probed, err = r.withProbe(r.object.Raw); err != nil {
		return nil, err
	}
	for _, user := range append([]metadata.Key{key}, c.DependentsOf([]metadata.Key{key})...) {
		item, _ := c.Item(user)
		raw, err := r.rewrite(item)
		if err != nil {
			return nil, err
		}
		if !raw.IsValid() {
			return nil, problem.Refuse(problem.Invalid, "", "the %s %s has a key %s already; remove that first", user.Type, user.Name, problem.Quote(to))
		}
		if !bytes.Equal(raw, item.Raw) {
			items = append(items, Item{Key: user, Raw: raw, PackageID: item.PackageID})
		}
	}
	return items, nil
}

type renaming struct {
	c        *Catalog
	object   Item
	from, to string
	word     *regexp.Regexp
	// probed is the object with the probe as a further field, and renamed the object after the rename.
	probed, renamed any
	checkedBytes    int
}

// mention is where the word stands in a definition, and what is to stand there instead.
type mention struct {
	// offsets has several elements only for the like places in a seed's records.
	offsets []int
	becomes string
	// declares is set for the field's own key and name.
	declares bool
}

func (r *renaming) withProbe(object jsontext.Value) (any, error) {
	raw, err := jsondoc.Apply(object, []jsondoc.Operation{{Op: "copy", From: "/fields/" + r.from, Path: "/fields/" + probe}})
	if err != nil {
		return nil, err
	}
	return Item{Key: r.object.Key, Raw: raw}.Definition(), nil
}

func (r *renaming) rewrite(item Item) (jsontext.Value, error) {
	var uses []mention
	for _, m := range r.mentions(item) {
		if r.checkedBytes > maxRenameBytes {
			return nil, problem.Refuse(problem.TooLarge, "", `%s stands in too many places to rewrite at once; rename it by a patch with "renamedFrom", and then mend the items that use it`, problem.Quote(r.from))
		}
		if m.declares || r.namesField(item, m) {
			uses = append(uses, m)
		}
	}
	if item.Key == r.object.Key {
		r.renamed = Item{Key: item.Key, Raw: r.replace(item.Raw, uses...)}.Definition()
	} else if item.Type == metadata.TypeFlow && len(uses) > 0 {
		uses = r.besideVariables(item, uses)
	}
	return r.replace(item.Raw, uses...), nil
}

// mentions finds the word in an item's keys and texts.
func (r *renaming) mentions(item Item) (all []mention) {
	if !bytes.Contains(item.Raw, []byte(r.from)) {
		return nil
	}
	dec, inRecords := jsontext.NewDecoder(bytes.NewReader(item.Raw)), map[string]int{}
	for start := 0; ; start = int(dec.InputOffset()) {
		token, err := dec.ReadToken()
		if err != nil { // a stored definition is valid, so this is its end
			return all
		} else if token.Kind() != '"' {
			continue
		}
		for _, match := range r.word.FindAllSubmatchIndex(item.Raw[start:dec.InputOffset()], -1) {
			path := slices.Collect(dec.StackPointer().Tokens())
			container, read := dec.StackIndex(dec.StackDepth())
			isKey := container == '{' && read%2 == 1
			if item.Type == metadata.TypeSeed && len(path) > 2 {
				place := fmt.Sprint(path[2:], isKey)
				if i, seen := inRecords[place]; seen {
					all[i].offsets = append(all[i].offsets, start+match[2])
					continue
				}
				inRecords[place] = len(all)
			}
			at := strings.Join(path, "/")
			declares := item.Key == r.object.Key && (at == "fields/"+r.from || at == "fields/"+r.from+"/name" && !isKey)
			all = append(all, mention{[]int{start + match[2]}, r.to, declares})
		}
	}
}

// replace rewrites the mentions. Of two at one place, the later counts.
func (r *renaming) replace(raw jsontext.Value, mentions ...mention) (replaced jsontext.Value) {
	words := map[int]string{}
	for _, m := range mentions {
		for _, offset := range m.offsets {
			words[offset] = m.becomes
		}
	}
	done := 0
	for _, offset := range slices.Sorted(maps.Keys(words)) {
		replaced, done = append(append(replaced, raw[done:offset]...), words[offset]...), offset+len(r.from)
	}
	return append(replaced, raw[done:]...)
}

func (r *renaming) namesField(item Item, m mention) bool {
	m.becomes = probe
	item = Item{Key: item.Key, Raw: r.replace(item.Raw, m)}.Shared()
	without, with := r.findings(item, nil), r.probed
	maps.DeleteFunc(without, func(finding string, _ bool) bool { return !strings.Contains(finding, probe) })
	if len(without) == 0 {
		return false
	}
	if item.Key == r.object.Key {
		var err error
		if with, err = r.withProbe(item.Raw); err != nil { // the word was the key "fields"
			return false
		}
	}
	return hasOthers(without, r.findings(item, with))
}

// besideVariables corrects the uses in a flow, where a bare word names a field only if no variable has that name.
func (r *renaming) besideVariables(item Item, uses []mention) (corrected []mention) {
	afterRename := func(m mention, word string) map[string]bool {
		m.becomes = word
		return r.findings(Item{Key: item.Key, Raw: r.replace(item.Raw, append(slices.Clone(uses), m)...)}, r.renamed)
	}
	before := r.findings(item, nil)
	for _, m := range uses {
		if item.Raw[m.offsets[0]-1] != '.' {
			if !hasOthers(afterRename(m, r.from), afterRename(m, r.to)) {
				continue // the old name still means something without the field
			}
			if !hasOthers(r.findings(Item{Key: item.Key, Raw: r.replace(item.Raw, m)}, nil), before) {
				m.becomes = "record." + r.to // the new name means something without the field
			}
		}
		corrected = append(corrected, m)
	}
	return corrected
}

// findings checks an item, with another definition of the object unless that is nil. It gives each finding's path and what
// is wrong, without the advice, which lists fields.
func (r *renaming) findings(item Item, object any) map[string]bool {
	r.checkedBytes += len(item.Raw)
	definition, undecoded := item.decode()
	replaced := map[metadata.Key]any{item.Key: definition}
	if object != nil {
		replaced[r.object.Key] = object
	}
	ctx := compile.NewContext(resolver{c: r.c, replaced: replaced}, item.Key, undecoded)
	if definition != nil {
		registry[item.Type].check(ctx, replaced[item.Key])
	}
	found := map[string]bool{}
	for _, p := range slices.Concat(ctx.Errors, ctx.Warnings) {
		wrong, _, _ := strings.Cut(p.String(), "; ")
		found[wrong] = true
	}
	return found
}

// hasOthers reports whether there is a finding in these that is not in those.
func hasOthers(these, those map[string]bool) bool {
	for finding := range these {
		if !those[finding] {
			return true
		}
	}
	return false
}
