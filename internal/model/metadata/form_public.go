package metadata

// PublicFormPath begins the link of every public form.
const PublicFormPath = "/forms/"

// IsPublic reports whether a stranger may send the form.
func (f *FormView) IsPublic() bool { return f.Sharing.Enabled && f.Sharing.AllowAnonymous }

// Asked names the fields that the form lists and lets its sender fill in. Of a field that is listed twice, the first
// settings count.
func (f *FormView) Asked() (names []string) {
	listed := map[string]bool{}
	for _, section := range f.AllSections() {
		for _, field := range section.Fields {
			if !listed[field.Field] && !field.Hidden && !field.Readonly {
				names = append(names, field.Field)
			}
			listed[field.Field] = true
		}
	}
	return names
}
