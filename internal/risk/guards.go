package risk

import (
	"bytes"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
)

// This file finds the changes that get round a rule while leaving the rule alone.
// It matches names as words, and so errs towards a risk too many.

// namesIn returns every word of an expression that could name a field.
func namesIn(source string) []string {
	return strings.FieldsFunc(source, func(r rune) bool { return r != '_' && (r < 'a' || r > 'z') && (r < '0' || r > '9') })
}

var dottedPath = regexp.MustCompile(`\w+(\.\w+)+`)

// farNamesIn returns the words of an expression that could name a field behind a lookup.
func farNamesIn(source string) (names []string) {
	for _, path := range dottedPath.FindAllString(source, -1) {
		steps := strings.Split(path, ".")
		if slices.Contains([]string{"record", "previous", "current_user"}, steps[0]) {
			steps = steps[1:]
		}
		names = append(names, steps[1:]...)
	}
	return names
}

// sourcesOf returns the names from which a field may be computed, in its own object or another.
func sourcesOf(field *metadata.Field) []string {
	summary := orZero(field.SummaryOperations)
	return namesIn(strings.Join([]string{field.Expression.Source, field.AutonumberFormat, summary.Field, summary.RelationshipField, string(summary.Filter)}, " "))
}

// withSources returns the names, and those from which an object's fields of these names are computed.
func withSources(object *metadata.Object, names []string) (all []string) {
	for seen := map[string]bool{}; len(names) > 0; names = names[1:] {
		if name := names[0]; !seen[name] {
			seen[name], all = true, append(all, name)
			names = append(names, sourcesOf(orZero(object.Field(name)))...)
		}
	}
	return all
}

// readByPolicies returns the names by which row policies and sharing rules may read an object's fields.
func readByPolicies(c *catalog.Catalog, object string) (names []string) {
	for key := range c.Dependents(metadata.Key{Type: metadata.TypeObject, Name: object}) {
		switch rule := c.Definition(key).(type) {
		case *metadata.SharingRule:
			names = append(names, namesIn(rule.Condition.Source+" "+rule.SharedWith.Value)...)
		case *metadata.Permission:
			for _, policy := range rule.RowLevelSecurity {
				source := policy.Using.Source + " " + policy.Check.Source
				if policy.Object == object || policy.Object == metadata.AnyObject {
					names = append(names, namesIn(source)...)
				} else {
					names = append(names, farNamesIn(source)...)
				}
			}
		}
	}
	return names
}

// readsOtherRecords reports whether a field is computed from records besides its own.
func readsOtherRecords(field *metadata.Field) bool {
	return field.FollowsLookups || field.SummaryOperations != nil
}

// computingFrom returns an object, and all whose formulas and summaries may draw on it in any number of steps.
func computingFrom(c *catalog.Catalog, name string) []*metadata.Object {
	objects, seen := []*metadata.Object{orZero(lookup[metadata.Object](c, metadata.TypeObject, name))}, map[string]bool{name: true}
	for i := 0; i < len(objects); i++ {
		for key := range c.Dependents(metadata.Key{Type: metadata.TypeObject, Name: objects[i].Name}) {
			if key.Type != metadata.TypeObject || seen[key.Name] {
				continue
			}
			seen[key.Name] = true
			other := orZero(lookup[metadata.Object](c, key.Type, key.Name))
			if slices.ContainsFunc(slices.Collect(other.AllFields()), readsOtherRecords) {
				objects = append(objects, other)
			}
		}
	}
	return objects
}

// readFromAfar returns the names that row policies and sharing rules may read in
// an object by way of formulas and summaries over other records.
func readFromAfar(c *catalog.Catalog, object string) (names []string) {
	objects, followed := computingFrom(c, object), map[*metadata.Field]bool{}
	for found := -1; found < len(followed); {
		found = len(followed)
		for _, other := range objects {
			for _, name := range withSources(other, append(readByPolicies(c, other.Name), names...)) {
				if field := other.Field(name); field != nil && readsOtherRecords(field) && !followed[field] {
					followed[field], names = true, append(names, sourcesOf(field)...)
				}
			}
		}
	}
	return names
}

// fieldsInPolicies notes each field that comes to mean something else while a row policy or
// sharing rule reads it: directly, through formulas, or through other objects' formulas and summaries.
func (d *findings) fieldsInPolicies(v versions[metadata.Object], predecessors map[string]*metadata.Field) {
	for _, name := range withSources(v.After, append(readByPolicies(v.Live, v.Name), readFromAfar(v.Live, v.Name)...)) {
		field, _ := v.After.Fields.Get(name)
		if field == nil {
			continue
		}
		old := predecessors[name]
		if old == nil || old.Name != name || old.Type != field.Type || old.Target() != field.Target() || old.Expression.Source != field.Expression.Source ||
			!reflect.DeepEqual(old.SummaryOperations, field.SummaryOperations) || !bytes.Equal(old.DefaultValue, field.DefaultValue) {
			d.risk(AccessWidened, problem.Path("fields").Key(name), "A row policy or sharing rule depends on %s, whose values change.", word(name))
		}
	}
}

// guarded returns those of the names, and of their sources, that are fields which not every reader of an object sees in full.
func guarded(c *catalog.Catalog, objectName string, names []string) []string {
	object := lookup[metadata.Object](c, metadata.TypeObject, objectName)
	if object == nil || len(names) == 0 {
		return nil
	}
	var sets []*metadata.Permission
	for key := range c.Dependents(metadata.Key{Type: metadata.TypeObject, Name: objectName}) {
		if key.Type == metadata.TypePermission {
			sets = append(sets, orZero(lookup[metadata.Permission](c, key.Type, key.Name)))
		}
	}
	return slices.DeleteFunc(withSources(object, names), func(name string) bool {
		hides := func(set *metadata.Permission) bool {
			rule, ruled := set.Fields.Get(objectName + "." + name)
			return ruled && !rule.Readable.On()
		}
		field := object.Field(name)
		return field == nil || !field.Internal && field.MaskingRule == nil && len(field.RequiredPermissions) == 0 && !slices.ContainsFunc(sets, hides)
	})
}

// storedCopies notes a field that may come to show what a guarded one holds. A
// formula cannot, since it is hidden from whoever may not read its sources.
func (d *findings) storedCopies(at problem.Path, v versions[metadata.Object], before, after *metadata.Field) {
	if v.Before == nil {
		return
	}
	if source := expressionIn(after.DefaultValue); source != expressionIn(before.DefaultValue) {
		if read := guarded(v.Next, v.Name, namesIn(source)); len(read) > 0 {
			d.risk(AccessWidened, at, "The default of %s can copy %s, which not everyone may read.", word(after.Name), words(read))
		}
	}
	if before.Type == metadata.FieldAutonumber {
		if read := guarded(v.Live, v.Name, missing(namesIn(before.NumberFormat()), namesIn(after.NumberFormat()))); len(read) > 0 {
			d.risk(AccessWidened, at, "Stored numbers in %s hold %s, whose rules no longer guard them.", word(after.Name), words(read))
		}
	}
}

// expressionIn returns the source of a default that is an expression, or "".
func expressionIn(defaultValue []byte) string {
	return gjson.GetBytes(defaultValue, "source").Str
}
