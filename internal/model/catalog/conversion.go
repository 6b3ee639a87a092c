package catalog

import (
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Conversion is a field that a release writes in every stored record, under a new key: from the field's earlier values,
// from its fill, or with numbers.
type Conversion struct {
	Object string
	To     *metadata.Field
	// From is the published field that To replaces. It is nil if the field is new, or was a secret.
	From   *metadata.Field
	Merges metadata.Merges
	// Fill is nil unless the release adds or changes it. Its program reads the record as published.
	Fill *compile.Value
}

// Computes reports whether the values come from a CEL fill, and not from those of From.
func (c *Conversion) Computes() bool { return c.Fill != nil && c.Fill.Program != nil }

// Sources returns the published fields that the conversion reads, including the titles by which it names records.
func (c *Conversion) Sources(live *Catalog) (sources []expr.Read) {
	title := func(f *metadata.Field) {
		if target := live.Objects().Object(f.Target()); target != nil {
			sources = append(sources, expr.Read{Object: target.Name, Field: target.TitleField().Name})
		}
	}
	if c.From != nil {
		sources = append(sources, expr.Read{Object: c.Object, Field: c.From.Name})
	}
	if c.Computes() {
		tracer := &expr.Tracer{
			Read:     func(read expr.Read) { sources = append(sources, read) },
			Variable: func(string) []expr.Held { return []expr.Held{{Object: c.Object}} },
		}
		tracer.Whole(c.Fill.Program.Trace(tracer))
	}
	if c.From == nil || c.Fill != nil || c.From.Target() != c.To.Target() {
		if title(c.To); c.From != nil {
			title(c.From)
		}
	}
	return sources
}

// Conversions returns what publishing next over live writes in an object's stored records, with the errors of its
// fills. A rollback has none, since it adds no key.
func Conversions(live, next *Catalog, object string) (all []*Conversion, errs problem.List) {
	key := metadata.Key{Type: metadata.TypeObject, Name: object}
	before, published := live.Item(key)
	after, remains := next.Item(key)
	if !published || !remains || after.Layout.LastKey <= before.Layout.LastKey || next.Object(object) == nil || live.Object(object) == nil {
		return nil, nil
	}
	for name, field := range next.Object(object).Def.Fields.All() {
		if after.Layout.Keys[name] <= before.Layout.LastKey {
			continue
		}
		c, problems := ConversionOf(live, next.Object(object), field)
		if errs = append(errs, problems...); c != nil && problems == nil {
			all = append(all, c)
		}
	}
	return all, errs
}

// ConversionOf returns how a field got its key when the object after replaced the one in the catalog before. It is nil
// for a field that starts empty.
func ConversionOf(before *Catalog, after *Object, field *metadata.Field) (*Conversion, problem.List) {
	if !field.CanBeFilled() {
		return nil, nil
	}
	old, c := before.Object(after.Name), &Conversion{Object: after.Name, To: field}
	for _, key := range after.Family(after.Keys[field.Name]) {
		if name := old.NameOf(key); name != "" && !old.Def.Field(name).IsMasked() {
			c.From = old.Def.Field(name)
			c.Merges = field.MergesSince(c.From)
		}
	}
	if !field.FillsSince(c.From) || field.Type == metadata.FieldAutonumber {
		if c.From == nil && field.Type != metadata.FieldAutonumber {
			return nil, nil
		}
		return c, nil
	}
	ctx := compile.NewContext(resolver{c: before}, old.Entry.Key, nil)
	c.Fill = compile.Fill(ctx, problem.Path("fields").Key(field.Name).Key("fill"), field, old.Def)
	if len(ctx.Errors) > 0 && gjson.GetBytes(field.Fill, "source").Exists() {
		ctx.Errors[0].Message += " (a fill reads record as it is published, before this draft)"
	}
	return c, ctx.Errors
}
