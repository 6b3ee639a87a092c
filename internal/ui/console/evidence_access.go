package console

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/draftgate/draftgate/internal/authoring/impact"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/ui/page"
)

const (
	maxPeopleListed = 200
	maxShifted      = 100
)

// rightNames are in the order of impact.Shifted.Records.
var rightNames = [3]string{"read", "edit", "delete"}

// accessEvidence is who gains and loses what in one object.
type accessEvidence struct {
	Sentences []phrase
	People    []personsAccess
	Omitted   int
}

type personsAccess struct {
	Name, Changes, Which, Preview string
}

// shift is one kind of gain or loss, of one user or several.
type shift struct {
	gained bool
	// right is one of rightNames. field is the label of a field, or empty for records.
	right, field string
}

func shiftsOf(change *records.AccessChange, next, live *catalog.Catalog) (shifts []shift, counts []int) {
	for i, count := range []records.Shift[int]{change.Read, change.Edit, change.Delete} {
		for side, n := range []int{count.Gained, count.Lost} {
			if n > 0 {
				shifts, counts = append(shifts, shift{side == 0, rightNames[i], ""}), append(counts, n)
			}
		}
	}
	object := cmp.Or(next.Objects().Object(change.Object), live.Objects().Object(change.Object))
	for i, fields := range []records.Shift[[]string]{change.Fields, change.EditedFields} {
		for side, names := range [][]string{fields.Gained, fields.Lost} {
			for _, name := range names {
				shifts, counts = append(shifts, shift{side == 0, rightNames[i], object.Field(name).Label.Or(plain.Name(name))}), append(counts, 0)
			}
		}
	}
	return shifts, counts
}

// inWords says what is gained or lost, given the least and the most records among the users.
func (s shift) inWords(object *metadata.Object, least, most int) phrase {
	label := object.Label.Or(plain.Name(object.Name))
	words := phrase{Before: cmp.Or(when(s.gained, "could newly "), "could no longer ") + s.right + " "}
	if s.field != "" {
		words.Before, words.Figure, words.After = words.Before+"the field ", s.field, " of "+label
	} else {
		words.Figure = when(least < most, "up to ") + many(most, label, object.PluralLabel.Or(label+" records"))
	}
	return words
}

func accessInEvidence(r *page.Request, data *records.Session, e *impact.Evidence) (shown []accessEvidence, err error) {
	for rest := e.Access; len(rest) > 0; {
		end := slices.IndexFunc(rest, func(c *records.AccessChange) bool { return c.Object != rest[0].Object })
		if end < 0 {
			end = len(rest)
		}
		one, err := accessToObject(r, data, e, rest[:end])
		if err != nil {
			return nil, err
		}
		shown, rest = append(shown, one), rest[end:]
	}
	return shown, nil
}

func accessToObject(r *page.Request, data *records.Session, e *impact.Evidence, changes []*records.AccessChange) (accessEvidence, error) {
	name := changes[0].Object
	object := cmp.Or(e.Next.Objects().Object(name), e.Live.Objects().Object(name))
	shown := accessEvidence{Omitted: max(len(changes)-maxPeopleListed, 0)}
	var kinds []shift
	countsOf := map[shift][]int{}
	for _, change := range changes {
		var own []string
		shifts, counts := shiftsOf(change, e.Next, e.Live)
		for i, s := range shifts {
			if countsOf[s] == nil {
				kinds = append(kinds, s)
			}
			words := s.inWords(object, counts[i], counts[i])
			countsOf[s], own = append(countsOf[s], counts[i]), append(own, words.Before+words.Figure)
		}
		if len(shown.People) == maxPeopleListed {
			continue
		}
		user, err := auth.UserByID(data.Tx, change.UserID)
		if err != nil {
			return shown, err
		}
		shown.People = append(shown.People, personsAccess{
			Name: user.DisplayName(), Changes: list(own...), Preview: when(r.Principal.IsAdmin(), "/console/preview/as/"+user.ID+"/"),
			Which: when(slices.Max(counts) > 0, about(r, "/access/"+name+"/"+user.ID, url.Values{})),
		})
	}
	for _, s := range kinds {
		words := s.inWords(object, slices.Min(countsOf[s]), slices.Max(countsOf[s]))
		words.Before = many(len(countsOf[s]), "person ", "people ") + words.Before
		shown.Sentences = append(shown.Sentences, words)
	}
	return shown, nil
}

type shiftedList struct {
	Heading string
	Records []shownSample
	IsCut   bool
}

// shiftedPage lists the records that one user would gain and lose.
func (c *Console) shiftedPage(r *page.Request) error {
	shifted, err := c.app.Impact.ShiftedRecords(r.Context(), r.Principal, evidenceInput(r), r.PathValue("user"), r.PathValue("object"), maxShifted+1)
	if err != nil {
		return err
	}
	var lists []shiftedList
	for i, both := range shifted.Records {
		for side, found := range [][]*records.Record{both.Gained, both.Lost} {
			l := shiftedList{Heading: cmp.Or(when(side == 0, "Could newly "), "Could no longer ") + rightNames[i], IsCut: len(found) > maxShifted}
			for _, record := range found[:min(len(found), maxShifted)] {
				title, address := linkTo(shifted.Object, record)
				l.Records = append(l.Records, shownSample{Title: title, URL: address})
			}
			if l.Records != nil {
				lists = append(lists, l)
			}
		}
	}
	return pages.Render(r, page.Page{Template: "evidence_access", Title: "Access", Section: reviewPath, Data: struct {
		Name  string
		Lists []shiftedList
	}{shifted.User.DisplayName(), lists}})
}
