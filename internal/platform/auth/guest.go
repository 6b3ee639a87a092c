package auth

// Guest returns the stranger who sends the public form at a link. They have no account, so their user's id is
// empty. They may create records of one object and upload files, and may read nothing.
func Guest(object, link string) *Principal {
	writer := "form:" + link
	return &Principal{
		User: &User{Role: Member, guestOf: object}, Kind: KindGuest, Client: link, Writer: writer, credentialID: writer,
		Scopes: ScopesOf(DataDraft, DataWrite),
	}
}

// IsGuest reports whether p is the sender of a public form. p may be nil.
func (p *Principal) IsGuest() bool { return p != nil && p.Kind == KindGuest }
