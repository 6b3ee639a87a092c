package rights

import "slices"

// Holds reports whether the user has a capability or a permission set of that name.
func (r *Rights) Holds(name string) bool {
	return r.Has(name) || slices.Contains(heldNames(r.live, &r.user), name)
}
