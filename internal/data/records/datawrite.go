package records

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// CreateInput is the arguments of create_record.
type CreateInput struct {
	ObjectRef
	Data shape.Object `json:"data" jsonschema:"required" jsonschema_description:"Field name to value. A lookup takes the record's id, and a select an option's value."`
}

// DeleteInput is the arguments of delete_record.
type DeleteInput struct {
	ObjectRef
	RecordID string `json:"recordId" jsonschema:"required"`
}

// UpdateInput is the arguments of update_record.
type UpdateInput struct {
	ObjectRef
	RecordID string       `json:"recordId" jsonschema:"required"`
	Data     shape.Object `json:"data" jsonschema:"required" jsonschema_description:"Only the fields to change; null clears one."`
}

// Deleted is the answer of delete_record.
type Deleted struct {
	Object  string `json:"object"`
	ID      string `json:"id"`
	Success bool   `json:"success"`
	Fallout
	Warnings []problem.Term `json:"warnings,omitzero"`
}

var errNotARecord = problem.Refuse(problem.Invalid, "", `this is not a record; give an object of field names and values, such as {"name": "Acme"}`)

// decodeValues reads JSON that has passed shape.Limits.
func decodeValues(raw []byte) (map[string]any, error) {
	if jsontext.Value(raw).Kind() != '{' {
		return nil, errNotARecord
	}
	if len(raw) > maxRecordBytes { // decoded, it could take a hundred times its size
		return nil, errRecordTooLarge
	}
	decoded, err := value.Decode(raw)
	if err != nil {
		return nil, err
	}
	return decoded.(map[string]any), nil
}

// Create answers {object, id, record}.
func (s *Service) Create(ctx context.Context, p *auth.Principal, in CreateInput) (jsontext.Value, error) {
	values, err := decodeValues(in.Data)
	if err != nil {
		return nil, err
	}
	var record *Record
	var warnings []problem.Term
	err = s.Write(ctx, p, func(session *Session) error {
		h, err := session.openForAPI(in.ObjectName, "create")
		if err == nil {
			record, err = h.create(values)
		}
		if err != nil {
			return err
		}
		warnings = session.Warnings.All()
		return session.audit(audit.RecordCreate, h.name, record.ID(), "")
	})
	if err != nil {
		return nil, err
	}
	return written(p, in.ObjectRef, record, values, warnings), nil
}

// Update answers {object, id, record}.
func (s *Service) Update(ctx context.Context, p *auth.Principal, in UpdateInput) (jsontext.Value, error) {
	values, err := decodeValues(in.Data)
	if err != nil {
		return nil, err
	}
	var record *Record
	var warnings []problem.Term
	err = s.Write(ctx, p, func(session *Session) error {
		h, err := session.openForAPI(in.ObjectName, "update")
		if err == nil {
			record, err = h.update(in.RecordID, values)
		}
		if err != nil {
			return err
		}
		warnings = session.Warnings.All()
		return session.audit(audit.RecordUpdate, h.name, in.RecordID, strings.Join(slices.Sorted(maps.Keys(values)), ", "))
	})
	if err != nil {
		return nil, err
	}
	return written(p, in.ObjectRef, record, values, warnings), nil
}

// Delete removes a record.
func (s *Service) Delete(ctx context.Context, p *auth.Principal, in DeleteInput) (*Deleted, error) {
	var warnings []problem.Term
	var fallout Fallout
	err := s.Write(ctx, p, func(session *Session) error {
		if _, err := session.openForAPI(in.ObjectName, "delete"); err != nil {
			return err
		}
		// The fallout reveals records, so it needs the scope data:read. If Fallout refuses, Delete reports
		// the reason below.
		if p.Scopes.Has(auth.DataRead) {
			if found, err := session.Fallout(in.ObjectName, []string{in.RecordID}); err == nil {
				fallout = *found
			} else if isFailure(err) {
				return err
			}
		}
		if err := session.Delete(in.ObjectName, in.RecordID); err != nil {
			return err
		}
		warnings = session.Warnings.All()
		return session.audit(audit.RecordDelete, in.ObjectName, in.RecordID, "")
	})
	if err != nil {
		return nil, err
	}
	return &Deleted{in.ObjectName, in.RecordID, true, fallout, warnings}, nil
}

// shownTo returns the fields of a written record that p gets back. Without the scope data:read that is
// only the id.
func (r *Record) shownTo(p *auth.Principal) []*field {
	if p.Scopes.Has(auth.DataRead) {
		return r.shown
	}
	return r.onlyID()
}

func (o *object) onlyID() []*field { return o.fields[:1] }

func written(p *auth.Principal, ref ObjectRef, record *Record, given map[string]any, ofFlows []problem.Term) jsontext.Value {
	a, fields := newAnswer(ref), record.shownTo(p)
	a.reserve(fields, record.row)
	a.add(`{"object":"`, record.name, `","id":"`, record.ID(), `","record":`)
	a.record(record, fields)
	for _, warning := range slices.Concat(ofFlows, record.warnings) {
		a.warn("%s", warning)
	}
	for _, warning := range record.inexactInstants(given) {
		a.warn("%s", warning)
	}
	a.end("warnings")
	return a.json
}

// inexactInstants warns of each datetime that is stored with more, or less, than was given.
func (d *decoder) inexactInstants(given map[string]any) (warnings []string) {
	for _, f := range d.fields {
		if f.kind.Base() != metadata.KindDateTime {
			continue
		}
		text, _ := given[f.Name].(string)
		if len(text) == len(metadata.DateLayout) {
			warnings = append(warnings, fmt.Sprintf(`%s: %s has no time, so it is stored as midnight in %s; for another, give an instant such as "%[2]sT09:00:00+01:00"`, f.Name, text, d.now.Location()))
		} else if strings.ContainsAny(text, ".,") {
			if instant, err := time.Parse(time.RFC3339, text); err == nil && instant.Nanosecond()%int(time.Millisecond) != 0 {
				warnings = append(warnings, f.Name+": a datetime holds milliseconds, so the further digits were cut; give at most three decimals")
			}
		}
	}
	return warnings
}

// maxBulkRecords bounds the memory of one transaction, however short its records are.
const maxBulkRecords = 1_000_000

// CreateMany inserts a JSON array of records, all or none, and answers {object,
// records}. list must have passed shape.Limits.
func (s *Service) CreateMany(ctx context.Context, p *auth.Principal, object string, list jsontext.Value) (jsontext.Value, error) {
	count := 0
	if err := eachElement(list, func(jsontext.Value) error { count++; return nil }); err != nil {
		return nil, err
	}
	if count > maxBulkRecords {
		return nil, problem.Refuse(problem.TooLarge, "", "the array has %d records, over the limit of %d; send them in several requests", count, maxBulkRecords)
	}
	var a *answer
	err := s.write(ctx, p, s.db.UpdateAlone, func(session *Session) error {
		h, err := session.openForAPI(object, "create", "bulk")
		if err != nil {
			return err
		}
		a = newAnswer(ObjectRef{Large: true})
		if err := h.createMany(ctx, list, a); err != nil || count == 0 {
			return err
		}
		return session.audit(audit.RecordCreate, object, "", fmt.Sprintf("%d records", count))
	})
	if err != nil {
		return nil, err
	}
	return a.json, nil
}

func (h *handle) createMany(ctx context.Context, list jsontext.Value, a *answer) error {
	if err := h.require(Create); err != nil {
		return err
	}
	var (
		problems problem.List
		index    = -1
		// The records of an array usually share one datetime format, so only the first to have such warnings reports them.
		idsOnly, warnedOfInstants bool
	)
	a.add(`{"object":"`, h.name, `","records":[`)
	err := eachElement(list, func(raw jsontext.Value) error {
		index++
		var record *Record
		values, err := decodeValues(raw)
		if err == nil {
			record, err = h.create(values)
		}
		if refusal, ok := errors.AsType[*problem.Refusal](err); ok && !isFailure(err) {
			if problems = append(problems, refusal.Problems.Under(problem.Path("").Index(index))...); len(problems) < maxListedProblems {
				return nil
			}
			return problems.Err()
		}
		if err != nil {
			return err
		}
		if index > 0 {
			a.add(",")
		}
		fields := record.shownTo(h.session.Actor.User)
		if !idsOnly && len(a.json) > a.pageBudget {
			idsOnly = true
			a.warn("all records were created; from index %d on, only their ids are shown", index)
		}
		if idsOnly {
			fields = record.onlyID()
		}
		a.json = record.appendJSON(a.json, fields)
		for _, warning := range h.session.Warnings.All() {
			a.warn("%d: %s", index, warning)
		}
		h.session.Warnings.KeepFirst(0)
		for _, warning := range record.warnings {
			a.warn("%d.%s", index, warning)
		}
		if !warnedOfInstants {
			for _, warning := range h.inexactInstants(values) {
				a.warn("%d.%s (later records may be alike)", index, warning)
				warnedOfInstants = true
			}
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	a.add("]")
	a.end("warnings")
	return problems.Err()
}

func eachElement(list jsontext.Value, visit func(jsontext.Value) error) error {
	dec := jsontext.NewDecoder(bytes.NewBuffer(list), jsontext.AllowDuplicateNames(true)) // checked already
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() != ']' {
		var element jsontext.Value
		if element, err = dec.ReadValue(); err == nil {
			err = visit(element)
		}
	}
	return err
}
