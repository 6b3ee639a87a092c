package flowplan

import (
	"strings"

	"github.com/draftgate/draftgate/internal/metadata"
)

// A flow rounds what it writes to the field's scale. What a person has typed
// must not be rounded in silence, so a question learns the scale of the fields
// that its answer goes to, and refuses more decimals as a form would.

// passedOn is the name that the value passes on unchanged, or some text that names no variable.
func (v *Value) passedOn() string {
	if v == nil || v.program == nil && (v.template == nil || !v.template.IsLone()) {
		return ""
	}
	return strings.TrimPrefix(strings.Trim(v.source, "{} "), "vars.")
}

// limitScale notes that a variable's value ends up with at most scale decimals.
func (c *compiler) limitScale(name string, scale int) {
	if known, ok := c.plan.scales[name]; name == "" || ok && known <= scale {
		return
	}
	if c.plan.scales == nil {
		c.plan.scales = map[string]int{}
	}
	c.plan.scales[name] = scale
	if s := c.symbols[name]; s != nil {
		for _, source := range s.copies {
			c.limitScale(source, scale)
		}
	}
}

// Asking returns the field with which to ask a person for a variable's value.
func (p *Plan) Asking(name string, field *metadata.Field) *metadata.Field {
	scale, ok := p.scales[name]
	if !ok || field.Kind() != metadata.KindNumber || field.Scale != nil && *field.Scale <= scale {
		return field
	}
	narrowed := *field
	narrowed.Scale = &scale
	return &narrowed
}
