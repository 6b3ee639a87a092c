package records

import (
	"bytes"
	"slices"
	"sync"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// Uploads knows the uploaded files that file fields can hold.
type Uploads interface {
	// Admit returns the value under which a field stores an upload. It refuses one that does not fit the field,
	// or that the session may not read.
	Admit(s *Session, use UploadUse) (map[string]any, error)
	// Origin begins the address of an upload.
	Origin() string
}

// UploadUse is an upload that is given for a field.
type UploadUse struct {
	ID    string
	Field *metadata.Field
	// Seen is set if the session has read the upload from a record, or has admitted it before.
	Seen bool
	// ForFlow is set if it is given to a flow or an action, and not yet to a record.
	ForFlow bool
	// ObjectID, RecordID and Slot say where it is written, if the record is stored and the writer may read the field.
	ObjectID uint64
	RecordID string
	Slot     codec.Slot
}

// SetUploads installs the store of files, before the service is used.
func (s *Service) SetUploads(u Uploads) { s.uploads = u }

// sessionUploads is shared by the copies of a session.
//
// The system may read every record, but must not fetch a file for a caller who only knows its id. So besides its
// user's files it may use only those that it has met in a record.
type sessionUploads struct {
	Uploads
	seen sync.Map
}

func (s *Service) newUploads() *sessionUploads {
	if s.uploads == nil {
		return nil
	}
	return &sessionUploads{Uploads: s.uploads}
}

// TrustUploads lets the system use the uploads in a value that AdmitUploads returned in an earlier transaction.
func (s *Session) TrustUploads(f *metadata.Field, v any) {
	if f.Kind() == metadata.KindFile && s.uploads != nil {
		for _, id := range uploadsOf(codec.Encode(v)) {
			s.uploads.seen.Store(id, nil)
		}
	}
}

// AdmitUploads returns the normalized value of a field with each upload in its stored form. Use it on what a
// caller gives to a flow or an action.
func (s *Session) AdmitUploads(f *metadata.Field, v any) (any, error) {
	return s.admitUploads(UploadUse{Field: f, ForFlow: true}, v, nil)
}

// admitUploads passes an upload that is among held without a check.
func (s *Session) admitUploads(use UploadUse, v any, held codec.Value) (any, error) {
	if use.Field.Kind() != metadata.KindFile || s.uploads == nil {
		return v, nil
	}
	if list, ok := v.([]any); ok {
		admitted := make([]any, len(list))
		for i, element := range list {
			var err error
			if admitted[i], err = s.admitUploads(use, element, held); err != nil {
				return nil, err
			}
		}
		return admitted, nil
	}
	if use.ID = metadata.UploadID(v); use.ID == "" {
		return v, nil
	}
	for element := range held.Elements() {
		if uploadIn(element) == use.ID { // it stays, even if accept or maxSize have changed since
			return element.Decode(), nil
		}
	}
	_, use.Seen = s.uploads.seen.Load(use.ID)
	stored, err := s.uploads.Admit(s, use)
	if err != nil {
		return nil, err
	}
	s.uploads.seen.Store(use.ID, nil)
	return stored, nil
}

// admitUploads is Session.AdmitUploads for a value that by's actor writes. It adds a refusal to the write's problems.
func (p *pending) admitUploads(by *handle, f *field, v any) (admitted any, ok bool, err error) {
	if f.kind != metadata.KindFile {
		return v, true, nil
	}
	if p.loading && by.session.Actor.Reader == nil && f.NamesUpload(v) {
		p.blame(f, "a seed cannot hold an uploaded file; give a link")
		return nil, false, nil
	}
	use := UploadUse{Field: f.Field}
	if p.before != nil && by.limits[f.index].Plain() {
		use.ObjectID, use.RecordID, use.Slot = p.object.id, p.id, f.slot
	}
	if admitted, err = by.session.admitUploads(use, v, p.before.Get(f.slot)); err != nil && !isFailure(err) {
		p.blame(f, "%s", problem.WordsOf(err))
		return nil, false, nil
	}
	return admitted, err == nil, err
}

// withUploadIDs returns a file field's value with each upload as its id, in whatever form it was given.
func withUploadIDs(v any) any {
	if list, isList := v.([]any); isList {
		ids := make([]any, len(list))
		for i, element := range list {
			ids[i] = withUploadIDs(element)
		}
		return ids
	}
	if id := metadata.UploadID(v); id != "" {
		return id
	}
	return v
}

// uploadIn returns the id of the upload that is one stored value of a file field, or "".
func uploadIn(element codec.Value) string {
	if element.Kind() != codec.KindOther || !bytes.Contains(element, uploadMark) {
		return ""
	}
	return metadata.UploadID(element.Decode())
}

var uploadMark = []byte(`"` + metadata.UploadIDPrefix)

// uploadsNamedIn returns what looks like an upload's id in stored bytes, of whichever field.
func uploadsNamedIn(stored []byte) (ids []string) {
	for {
		at := bytes.Index(stored, []byte(metadata.UploadIDPrefix))
		if at < 0 || len(stored)-at < metadata.UploadIDLength {
			slices.Sort(ids)
			return slices.Compact(ids)
		}
		if id := string(stored[at : at+metadata.UploadIDLength]); metadata.IsUploadID(id) {
			ids = append(ids, id)
		}
		stored = stored[at+1:]
	}
}

// read is value for those outside the package: an upload's url is whole, and the session has now seen it.
func (r *Record) read(f *field) codec.Value {
	if f.joined != nil {
		return f.joined(r.row)
	}
	v := r.value(f)
	if f.kind != metadata.KindFile || r.origin == nil || !bytes.Contains(v, uploadMark) {
		return v
	}
	uploads, decoded := r.origin.session.uploads, v.Decode()
	if uploads == nil {
		return v
	}
	elements, isList := decoded.([]any)
	if !isList {
		elements = []any{decoded}
	}
	for _, element := range elements {
		if file, ok := element.(map[string]any); ok && metadata.UploadID(file) != "" {
			file["url"] = uploads.Origin() + metadata.UploadPath + metadata.UploadID(file)
			if r.origin.session.Actor.System {
				uploads.seen.Store(metadata.UploadID(file), nil)
			}
		}
	}
	return codec.Encode(decoded)
}

// ShowsUpload reports whether an upload is in a file field that the record's reader sees.
func (r *Record) ShowsUpload(id string) bool {
	return slices.ContainsFunc(r.shown, func(f *field) bool {
		return f.kind == metadata.KindFile && r.limits[f.index].Plain() && slices.Contains(uploadsOf(r.row.Data.Get(f.slot)), id)
	})
}

// ShowsUpload reports whether one of the dossier's records does.
func (d *Dossier) ShowsUpload(id string) bool {
	return slices.ContainsFunc(d.Parts(), func(p *Part) bool {
		return slices.ContainsFunc(p.Records, func(r *Record) bool { return r.ShowsUpload(id) })
	})
}

func uploadsOf(v codec.Value) (ids []string) {
	for element := range v.Elements() {
		if id := uploadIn(element); id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// ReadsUpload reports whether the actor may read a record, through the data API or the app, and finds an upload in it.
func (s *Session) ReadsUpload(objectID uint64, recordID, id string) (bool, error) {
	o := s.Live.Object(NameOfObject(s.Live, objectID))
	if o == nil || !o.Def.Enable.Allows("get") && !o.Def.Enable.Allows("list") {
		return false, nil
	}
	record, err := s.Get(o.Name, recordID)
	return err == nil && record.ShowsUpload(id), failureIn(err)
}

// NamesUpload reports whether a stored record has an upload's id anywhere, even in a field that was removed.
func NamesUpload(tx store.Reader, objectID uint64, recordID, id string) (bool, error) {
	row, err := query.NewTable(objectID).Get(tx, recordID)
	return bytes.Contains(row.Data, []byte(id)), err
}

// UploadChange says that a write brings an upload into its record, or takes it out.
type UploadChange struct {
	ID string
	// Named is set if the record now has the id anywhere, even in a field that was removed.
	Named bool
	// Slot is that of the file field which has gained the upload, or 0 if none has.
	Slot codec.Slot
}

// UploadChanges returns the uploads that the write adds or removes.
func (w *Write) UploadChanges() (changes []UploadChange) {
	before, after := uploadsNamedIn(w.Before), uploadsNamedIn(w.After)
	if before == nil && after == nil {
		return nil
	}
	gained := map[string]codec.Slot{}
	for _, f := range w.handle.fields {
		if old, now := w.Before.Get(f.slot), w.After.Get(f.slot); f.kind == metadata.KindFile && !codec.Equal(old, now) {
			had := uploadsNamedIn(old)
			for _, id := range uploadsOf(now) {
				if _, kept := slices.BinarySearch(had, id); !kept {
					gained[id] = f.slot
				}
			}
		}
	}
	for _, id := range after {
		if _, kept := slices.BinarySearch(before, id); !kept || gained[id] != 0 {
			changes = append(changes, UploadChange{ID: id, Named: true, Slot: gained[id]})
		}
	}
	for _, id := range before {
		if _, kept := slices.BinarySearch(after, id); !kept {
			changes = append(changes, UploadChange{ID: id})
		}
	}
	return changes
}
