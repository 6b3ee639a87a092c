package page

import "github.com/draftgate/draftgate/internal/data/records"

// FindTitles searches an object's titles by the beginnings of their words, inside the session's transaction.
func (r *Request) FindTitles(s *records.Session, object, text string, limit int) ([]*records.Record, error) {
	return r.site.app.Search.Titles(r.Context(), s, object, text, limit)
}
