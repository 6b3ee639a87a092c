package diff

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
)

var (
	escapeToken   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapeToken = strings.NewReplacer("~1", "/", "~0", "~")
)

func pointer(tokens []string) string {
	var b strings.Builder
	for _, token := range tokens {
		b.WriteByte('/')
		b.WriteString(escapeToken.Replace(token))
	}
	return b.String()
}

// place is where a pointer leads: an object's member or an array's element.
type place struct {
	ancestors []*node // ends with parent
	parent    *node
	key       string
	index     int
	insert    bool // a new element goes before index
}

// value returns what is at the place now, or nil.
func (p place) value() *node {
	if p.parent.isObject() {
		return p.parent.members[p.key]
	}
	if p.index < len(p.parent.elements) {
		return p.parent.elements[p.index]
	}
	return nil
}

func (p place) put(value *node) {
	switch {
	case p.parent.isObject():
		p.parent.set(p.key, value)
	case p.insert:
		p.parent.elements = slices.Insert(p.parent.elements, p.index, value)
	default:
		p.parent.elements[p.index] = value
	}
}

func (p place) remove() {
	if p.parent.isArray() {
		p.parent.elements = slices.Delete(p.parent.elements, p.index, p.index+1)
		return
	}
	delete(p.parent.members, p.key)
	p.parent.dropDeletedKeys()
}

func (p place) rename(key string) {
	p.parent.members[key] = p.value()
	delete(p.parent.members, p.key)
	p.parent.keys[slices.Index(p.parent.keys, p.key)] = key
}

// locate follows the pointer given in an operation's argument. It leads to an
// existing value, unless added is the value to be added there.
func (p *patcher) locate(argument problem.Path, path string, added *node) (place, error) {
	if path != "" && path[0] != '/' {
		slashed := "/" + strings.NewReplacer(".", "/", "[", "/", "]", "").Replace(path)
		return place{}, problem.Refuse(problem.Invalid, argument, "%s is not a JSON pointer; put a slash before each step, as in %s", problem.Quote(path), problem.Quote(slashed))
	}
	if strings.Count(path, "/") > shape.MaxDepth {
		return place{}, tooDeep(argument)
	}
	tokens := strings.Split(path, "/")[1:]
	at := place{parent: p.holder}
	for i := range tokens {
		tokens[i] = unescapeToken.Replace(tokens[i])
		parent := at.value()
		at = place{ancestors: append(at.ancestors, parent), parent: parent, key: tokens[i]}
		var addedHere *node
		if i == len(tokens)-1 {
			addedHere = added
		}
		var fault string
		switch {
		case parent.isObject():
			fault = at.findMember(tokens[:i], addedHere != nil)
		case parent.isArray():
			fault = at.findElement(addedHere)
		default:
			fault = "is not an object or an array; replace it whole"
		}
		if fault != "" {
			where := "the definition"
			if i > 0 {
				where = problem.Quote(pointer(tokens[:i]))
			}
			return place{}, problem.Refuse(problem.Invalid, argument, "%s %s", where, fault)
		}
	}
	return at, nil
}

// findMember returns what is wrong with the place's key, or "".
func (p *place) findMember(at []string, adding bool) string {
	if base := pathBase(p.parent, p.key, "["); base != p.key && p.parent.members[base].isArray() {
		return fmt.Sprintf("has no key %s; %s", problem.Quote(p.key), elementAdvice(p.parent.members[base], append(slices.Clip(at), base)))
	}
	if adding || p.value() != nil {
		return ""
	}
	return fmt.Sprintf("has no key %s; %s (add creates a key, once its parent exists)", problem.Quote(p.key), problem.Suggest(p.key, slices.Values(p.parent.keys)))
}

// findElement sets the place's index from its key, and returns what is wrong or "".
func (p *place) findElement(added *node) string {
	elements := p.parent.elements
	last := len(elements) - 1
	if added != nil {
		last++
		p.insert = true
	}
	if p.key == "-" && added != nil {
		p.index = last
		return ""
	}
	named := elementsNamed(elements, p.key)
	digits := strings.TrimPrefix(p.key, "index=")
	index, err := strconv.Atoi(digits)
	isIndex := err == nil && index >= 0 && strconv.Itoa(index) == digits
	inRange := isIndex && index <= last
	switch {
	case inRange && len(named) > 0 && !slices.Equal(named, []int{index}):
		return fmt.Sprintf(`has an element named %[1]s that is not at index %[1]s; write "index=%[1]s", or the naming key as in "id=%[1]s"`, digits)
	case inRange:
		p.index = index
	case len(named) > 1:
		return fmt.Sprintf("has %d elements named %s; address one by its index, such as %d", len(named), problem.Quote(p.key), named[0])
	case len(named) == 1:
		// Adding under an element's own name replaces it, as adding under an object's key does.
		p.index = named[0]
		p.insert = added != nil && added.name() != elements[p.index].name()
	case added != nil && p.key != "" && added.name() == p.key:
		p.index = last
	case isIndex:
		return fmt.Sprintf("has %d elements, so there is no index %d; count from 0, use an element's id, name or value, or add at - to append", len(elements), index)
	default:
		return fmt.Sprintf("has no element with the id, name or value %s; %s", problem.Quote(p.key), suggestElement(elements, p.key))
	}
	return ""
}

// elementsNamed returns the indexes of the elements that a token names, by the
// strongest key that names any. A token such as "id=1" chooses the key.
func elementsNamed(elements []*node, token string) []int {
	by := func(key, name string) (found []int) {
		for i, element := range elements {
			if name != "" && element.nameBy(key) == name {
				found = append(found, i)
			}
		}
		return found
	}
	for _, key := range nameKeys {
		// A number in a value is an operand, as in a filter rule; it must not shadow an index.
		found := slices.DeleteFunc(by(key, token), func(i int) bool {
			member := elements[i].members[key]
			return key == "value" && member != nil && member.kind == '0'
		})
		if len(found) > 0 {
			return found
		}
	}
	if key, name, ok := strings.Cut(token, "="); ok && slices.Contains(nameKeys, key) {
		return by(key, name)
	}
	return nil
}

func suggestElement(elements []*node, token string) string {
	var names []string
	for _, element := range elements {
		if name := element.name(); name != "" {
			names = append(names, problem.Shorten(name, maxNameBytes))
		}
	}
	if len(names) == 0 {
		return "use an index, or add at - to append"
	}
	return problem.Suggest(token, slices.Values(names))
}
