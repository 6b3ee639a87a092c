package compile

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

var (
	seededID           = regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)
	seededSystemFields = []string{metadata.ID, metadata.CreatedAt, metadata.UpdatedAt, metadata.OwnerID}
)

// seedCheck is the check of one seed.
type seedCheck struct {
	*Context
	seed   *metadata.Seed
	object *metadata.Object
	scope  *expr.Scope
	// keyFields is nil if they are wrong, which is reported once.
	keyFields []string
	required  []string
	// taken holds the first record with each value of the key, and of each unique field.
	taken   map[[2]string]int
	targets map[string]*seedTarget
}

// seedTarget is how the records of an object are found by natural keys.
type seedTarget struct {
	by []string
	// keys are those that the object's own seed gives. It is nil if that is not known.
	keys map[string]bool
}

// Seed checks a seed.
func Seed(c *Context, seed *metadata.Seed) *CompiledSeed {
	compiled := &CompiledSeed{Object: seed.Name}
	if seed.Mode == "update" || seed.Mode == "replace" {
		c.Unsupportedf("mode", "seeds only insert, so the mode %s is not supported; use insert, and change stored records through the data API", seed.Mode)
	}
	object := c.objectNamedLike(seed.Name, "seed", "object", seed.Object)
	if object == nil {
		return compiled
	}
	s := seedCheck{Context: c, seed: seed, object: object, scope: expr.SeedScope(), taken: map[[2]string]int{}, targets: map[string]*seedTarget{}}
	s.findKeyFields()
	for name, field := range object.Fields.All() {
		if field.IsRequired() && !field.HasDefault() {
			s.required = append(s.required, name)
		}
	}
	for i := 0; i < len(seed.Records) && !c.Full(); i++ {
		compiled.Records = append(compiled.Records, s.record(i))
	}
	if seed.Env != nil && !slices.Contains(seed.Env, "prod") {
		c.Warnf("env", "a deployment counts as prod, so these records are not loaded; add prod, or leave env out")
		compiled.Records = nil
	}
	return compiled
}

func (s *seedCheck) findKeyFields() {
	names := s.seed.KeyFields()
	if len(s.seed.ExternalID) == 0 && (s.object.Field(names[0]) == nil || s.HasUndecodedKey("")) {
		s.Missingf("externalId", "%s has no field called name to identify a record by; name the field that does, such as %s", s.object.Name, problem.Quote(s.object.TitleField().Name))
		return
	}
	given := use{"a field that the records give one plain value", func(f *metadata.Field) bool { return plainField.accepts(f) && !f.IsComputed() }}
	for i, name := range names {
		at := problem.Path("externalId")
		if len(names) > 1 {
			at = at.Index(i)
		}
		if s.field(at, s.object, name, given) == nil {
			return
		}
	}
	s.keyFields = names
}

func (s *seedCheck) record(index int) *SeedRecord {
	at, record := problem.Path("records").Index(index), &SeedRecord{}
	given, hasUnknown := map[string]any{}, false
	for name, raw := range members(s.seed.Records[index]).All() {
		at, v := at.Key(name), literal(raw)
		given[name] = v
		switch field := s.NeedField(at, s.object, name); {
		case field == nil:
			hasUnknown = true
		case field.IsServerSet() && !slices.Contains(seededSystemFields, name):
			s.Errorf(at, "%s is set by the server; leave it out", name)
		case name == metadata.ID && !seededID.MatchString(value.Text(v)):
			s.Errorf(at, "this is not a valid id; use 1 to 40 letters, digits, underscores and hyphens")
		case field.Target() != "" && v != nil && !isEnvelope(v):
			record.Links = append(record.Links, s.link(at, field, v))
		default:
			record.Values = append(record.Values, s.value(at, field, v, s.scope))
			if (field.IsUnique() || name == metadata.ID) && !isBlank(v) && !isEnvelope(v) && !slices.Equal(s.keyFields, []string{name}) {
				s.requireUnique(index, []string{name}, []any{v})
			}
		}
	}
	if hasUnknown { // the unknown name may be a required field misspelt
		return record
	}
	for _, name := range s.required {
		if isBlank(given[name]) && !slices.Contains(s.keyFields, name) {
			s.Errorf(at.Key(name), "%s is required; give it a value", name)
		}
	}
	record.Key = s.key(index, given)
	return record
}

func isEnvelope(v any) bool {
	_, ok := metadata.Envelope(v)
	return ok
}

func isBlank(v any) bool {
	text, isText := v.(string)
	return v == nil || isText && strings.TrimSpace(text) == ""
}

func (s *seedCheck) key(index int, given map[string]any) string {
	if s.keyFields == nil {
		return ""
	}
	at, parts := problem.Path("records").Index(index), make([]any, len(s.keyFields))
	for i, name := range s.keyFields {
		if parts[i] = given[name]; isBlank(parts[i]) || isEnvelope(parts[i]) {
			s.Errorf(at.Key(name), "%s identifies the record; give it a literal value, or choose another externalId", name)
			return ""
		}
	}
	return s.requireUnique(index, s.keyFields, parts)
}

// requireUnique reports a record that has the same values in these fields as an earlier one. It returns the values as JSON.
func (s *seedCheck) requireUnique(index int, fields []string, values []any) string {
	names, encoded := strings.Join(fields, " and "), string(value.AppendJSON(nil, values))
	if first, taken := s.taken[[2]string{names, encoded}]; !taken {
		s.taken[[2]string{names, encoded}] = index
	} else {
		s.Errorf(problem.Path("records").Index(index).Key(fields[0]), "record %d has the same %s; make it unique", first, names)
	}
	return encoded
}

func (s *seedCheck) link(at problem.Path, field *metadata.Field, v any) *SeedLink {
	target := s.target(at, field.Target())
	keys, isList := v.([]any)
	if !isList {
		keys = []any{v}
	}
	if isList && !field.IsList() {
		s.Errorf(at, "%s points to one record; give one natural key, not an array", field.Name)
		return &SeedLink{Field: field}
	}
	for i, key := range keys {
		at := at
		if isList {
			at = at.Index(i)
		}
		_, isText := key.(string)
		switch _, isNumber := value.Decimal(key); {
		case !isText && !isNumber:
			s.Errorf(at, "a link is given by the target's natural key; give its %s as a string", target.by[0])
		case target.keys != nil && len(target.keys) == 0:
			s.Errorf(at, "no record in the seed of %s has a key that a link could name; give its records a name or an id, or make its externalId one field", field.Target())
		case target.keys != nil && !target.keys[value.Text(key)] && !s.Full():
			s.Errorf(at, "the seed of %s has no record %s; %s", field.Target(), problem.Quote(value.Text(key)), problem.Suggest(value.Text(key), maps.Keys(target.keys)))
		}
	}
	return &SeedLink{Field: field, Keys: keys, By: target.by}
}

// target returns how the records of a linked object are found. It reads that object's seed only once.
func (s *seedCheck) target(at problem.Path, name string) *seedTarget {
	if known, ok := s.targets[name]; ok {
		return known
	}
	target := &seedTarget{by: []string{"email", metadata.ID, "name"}}
	s.targets[name] = target
	if name == metadata.SysUserName {
		return target
	}
	object, seed := s.Object(name), Find[metadata.Seed](s.Context, metadata.TypeSeed, name)
	target.by = []string{"name", metadata.ID}
	if seed != nil && len(seed.ExternalID) == 1 && !slices.Contains(target.by, seed.ExternalID[0]) {
		target.by = slices.Insert(target.by, 0, seed.ExternalID[0])
	}
	if object == nil {
		return target
	}
	target.by = slices.DeleteFunc(target.by, func(field string) bool { return object.Field(field) == nil })
	switch {
	case seed == nil:
		s.Warnf(at, "%s has no seed, so publishing needs a stored record with this %s; add a seed for it unless the record exists", name, target.by[0])
	case !seed.IsPartial():
		target.keys = naturalKeys(seed, object, target.by)
	}
	return target
}

// naturalKeys returns the values that a seed's records have in the fields that by names.
// It returns nil if a record's own key is wrong, which that seed's check reports.
func naturalKeys(seed *metadata.Seed, object *metadata.Object, by []string) map[string]bool {
	keys, keyField := map[string]bool{}, object.Field(seed.KeyFields()[0])
	if keyField == nil {
		return nil
	}
	for _, raw := range seed.Records {
		record, _ := literal(raw).(map[string]any)
		if _, err := keyField.Operand(record[keyField.Name]); isBlank(record[keyField.Name]) || err != nil && keyField.Target() == "" {
			return nil
		}
		for _, name := range by {
			if record[name] != nil {
				keys[value.Text(record[name])] = true
			}
		}
	}
	return keys
}
