package compile

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// nameSet holds the names that are declared among one kind of thing.
type nameSet map[string]bool

// declare checks that a name is new to the set and, if there is a rule, follows it.
func (c *Context) declare(at problem.Path, seen nameSet, name string, rule *metadata.NameRule) {
	switch {
	case name == "" && c.HasUndecodedKey(parent(at)):
	case seen[name]:
		c.Errorf(at, "%s is used twice; give each its own", problem.Quote(name))
	case rule != nil:
		c.Report(at, rule.Check("", name))
	}
	seen[name] = true
}

// key says whether a definition has a key that only some variants take, as only a link has a url.
type key struct {
	name    string
	written bool
}

// variantKeys reports each written key that the variant does not take, and each
// required one that is missing. A name in takes that ends in "*" is required.
func (c *Context) variantKeys(at problem.Path, variant string, takes []string, keys ...key) {
	for _, k := range keys {
		required := slices.Contains(takes, k.name+"*")
		switch {
		case required && !k.written:
			c.Missingf(at.Key(k.name), "this required key is missing; %s needs it", variant)
		case k.written && !required && !slices.Contains(takes, k.name):
			c.Errorf(at.Key(k.name), "%s does not take this key; remove it", variant)
		}
	}
}
