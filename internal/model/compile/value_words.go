package compile

// Uncomputed tells a person that the value could not be evaluated. The cause quotes code, which is for agents.
func (v *Value) Uncomputed() string {
	return "the new value of " + v.Field.Label.Or("a field") + " could not be worked out; a value that it needs may be empty"
}
