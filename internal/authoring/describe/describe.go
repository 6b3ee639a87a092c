// Package describe tells a caller about the types, items and objects that exist, and about their own context.
package describe

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/blueprint"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/datachange"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/typedocs"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// Service reads items and objects.
type Service struct {
	base       *authoring.Base
	drafts     *draft.Service
	blueprints *blueprint.Service
	changes    *datachange.Service
	flows      *flow.Service
}

// New returns the service.
func New(base *authoring.Base, drafts *draft.Service, blueprints *blueprint.Service, changes *datachange.Service, flows *flow.Service) *Service {
	return &Service{base, drafts, blueprints, changes, flows}
}

// State tells an item's draft from its live version.
type State string

// The states.
const (
	StateDraft     State = "draft"
	StatePublished State = "published"
)

// Type says how to write types of item.
func (s *Service) Type(_ context.Context, p *auth.Principal, in typedocs.Request) (*typedocs.Answer, error) {
	if err := p.Require(auth.MetadataRead); err != nil {
		return nil, err
	}
	return typedocs.Describe(in)
}

// ItemInput names an item, or a part of one.
type ItemInput struct {
	authoring.ItemRef
	State State  `json:"state,omitzero" jsonschema:"enum=draft,enum=published" jsonschema_description:"By default the draft, if there is one."`
	Path  string `json:"path,omitzero" jsonschema_description:"One part, such as fields.amount or nodes.notify.config."`
	authoring.PageInput
}

// Description is an item, or a part of it.
type Description struct {
	authoring.ItemRef
	PackageID string `json:"packageId"`
	State     State  `json:"state"`
	// Op is set for a draft. A drafted deletion has no definition.
	Op         authoring.Op   `json:"op,omitzero"`
	Revision   string         `json:"revision"`
	Path       string         `json:"path,omitzero"`
	Definition jsontext.Value `json:"definition,omitzero"`
	// Outline replaces a Definition that is too large, and lists the paths of its parts. Text holds one piece of a
	// string that is too long.
	Outline    []string            `json:"outline,omitzero"`
	Text       string              `json:"text,omitzero"`
	NextCursor string              `json:"nextCursor,omitzero"`
	UsedBy     []authoring.ItemRef `json:"usedBy"`
	// Errors are those that changes to other items have caused.
	Errors   []string `json:"errors,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Item returns an item as it was written, with what uses it.
func (s *Service) Item(ctx context.Context, p *auth.Principal, in ItemInput) (*Description, error) {
	snap, err := s.drafts.Snapshot(ctx, p)
	if err != nil {
		return nil, err
	}
	key := in.Key()
	item, published := snap.Live.Item(key)
	draft := snap.Draft(key)
	d := &Description{ItemRef: in.ItemRef, State: StatePublished, Path: in.Path}
	switch builtIn, isBuiltIn := s.drafts.BuiltIn(snap.Live, key); {
	case isBuiltIn:
		item = builtIn
	case draft != nil && in.State != StatePublished:
		d.State, d.Op, d.Revision, item = StateDraft, authoring.OpOf(item.Raw, draft.Raw), snap.Revision(key), draft.Item
	case in.State == StateDraft || !published && draft == nil:
		return nil, s.drafts.NoDraft(snap, key)
	case !published:
		return nil, problem.Refuse(problem.NotFound, "state", "the %s %s is only drafted; leave out state to read the draft", key.Type, key.Name)
	}
	if d.PackageID = item.PackageID; d.State == StatePublished {
		d.Revision = snap.PublishedRevision(key)
	}
	if in.State == StatePublished {
		d.addRelations(snap.Live)
	} else {
		d.addRelations(snap.DraftView())
	}
	if item.Raw == nil {
		d.Warnings = append(d.Warnings, `its deletion is drafted; "state": "published" gives the live definition`)
		return d, nil
	}
	part, err := pick(gjson.ParseBytes(item.Raw), in.Path)
	if err != nil {
		return nil, err
	}
	return d, d.addPart(part, in.PageInput)
}

func (d *Description) addRelations(c *catalog.Catalog) {
	var usedBy []authoring.ItemRef
	for key := range c.Dependents(d.Key()) {
		usedBy = append(usedBy, authoring.Ref(key))
	}
	d.UsedBy = authoring.Fitting(usedBy, 2*authoring.ListBudget, func(r authoring.ItemRef) int { return len(`{"type":"","name":""},`) + len(r.Type) + len(r.Name) })
	if left := len(usedBy) - len(d.UsedBy); left > 0 {
		d.Warnings = append(d.Warnings, "usedBy: "+strconv.Itoa(left)+" more are not shown; the item's page in the console lists all")
	}
	if entry := c.Get(d.Key()); entry != nil {
		d.Errors = authoring.Briefly(entry.Errors)
	}
}

// addPart adds a part of the definition whole, or else a page of its outline or text.
func (d *Description) addPart(part gjson.Result, page authoring.PageInput) error {
	room := shape.MaxAnswerBytes - shape.EncodedSize(d) - 256
	if len(part.Raw) <= room {
		d.Definition = jsontext.Value(part.Raw)
		return nil
	}
	if part.Type == gjson.String {
		start, err := offset(page, len(part.Str))
		if err != nil || !utf8.RuneStart(part.Str[start]) {
			return shape.ErrBadCursor
		}
		end := min(start+room/len(`\u0000`), len(part.Str))
		for end < len(part.Str) && !utf8.RuneStart(part.Str[end]) {
			end--
		}
		d.Text, d.NextCursor = part.Str[start:end], cursorAt(end, len(part.Str))
		d.Warnings = append(d.Warnings, "this string is too long for one answer; text holds a piece, and cursor gives the next")
		return nil
	}
	var paths []string
	for name := range members(part) {
		paths = append(paths, string(problem.Path(dotted(d.Path)).Key(name)))
	}
	start, err := offset(page, len(paths))
	if err != nil {
		return err
	}
	d.Outline = authoring.Fitting(paths[start:], room, shape.EncodedSize)
	d.NextCursor = cursorAt(start+len(d.Outline), len(paths))
	d.Warnings = append(d.Warnings, "this is too large for one answer; ask for its parts by giving path one of those in outline")
	return nil
}

// offset reads the cursor as a position in a list of some length.
func offset(in authoring.PageInput, length int) (int, error) {
	if in.Cursor == "" {
		return 0, nil
	}
	n, err := strconv.Atoi(in.Cursor)
	if err != nil || n < 0 || n >= length {
		return 0, shape.ErrBadCursor
	}
	return n, nil
}

func cursorAt(position, length int) string {
	if position >= length {
		return ""
	}
	return strconv.Itoa(position)
}

// dotted converts a JSON pointer, as used in patches, to a dotted path. It returns any other path unchanged.
func dotted(path string) string {
	if pointer, ok := strings.CutPrefix(path, "/"); ok {
		return strings.NewReplacer("/", ".", "~1", "/", "~0", "~").Replace(pointer)
	}
	return path
}

// members yields an object's members by key, and an array's elements by their
// own name where that is unambiguous, else by index.
func members(v gjson.Result) iter.Seq2[string, gjson.Result] {
	return func(yield func(string, gjson.Result) bool) {
		if v.IsObject() {
			v.ForEach(func(key, member gjson.Result) bool { return yield(key.Str, member) })
		}
		if !v.IsArray() {
			return
		}
		elements := v.Array()
		names, uses := make([]string, len(elements)), map[string]int{}
		for i, element := range elements {
			names[i] = shape.ElementName([]byte(element.Raw))
			uses[names[i]]++
		}
		for i, name := range names {
			if _, err := strconv.Atoi(name); name == "" || uses[name] > 1 || err == nil {
				name = strconv.Itoa(i)
			}
			if !yield(name, elements[i]) {
				return
			}
		}
	}
}

// pick follows a path. Keys may themselves hold dots, so the longest that fits is taken.
func pick(v gjson.Result, path string) (gjson.Result, error) {
	for rest := dotted(path); rest != ""; {
		var (
			names []string
			taken string
			next  gjson.Result
		)
		for name, member := range members(v) {
			spellings := []string{name}
			if v.IsArray() {
				spellings = append(spellings, strconv.Itoa(len(names)))
			}
			for _, spelling := range spellings {
				if len(spelling) > len(taken) && (rest == spelling || strings.HasPrefix(rest, spelling+".")) {
					taken, next = spelling, member
				}
			}
			names = append(names, name)
		}
		if taken == "" {
			missing, _, _ := strings.Cut(rest, ".")
			return v, problem.Refuse(problem.NotFound, "path", "the definition has no %s there; %s", problem.Quote(missing), problem.Suggest(missing, slices.Values(names)))
		}
		v, rest = next, strings.TrimPrefix(rest[len(taken):], ".")
	}
	return v, nil
}
