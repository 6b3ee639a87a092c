package typedocs

import (
	"cmp"
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Answer is one page, or for a request with Topics several.
type Answer struct {
	*Page
	Pages []*Page `json:"pages,omitzero"`
	// Remaining names the pages that did not fit.
	Remaining []string `json:"remaining,omitzero"`
}

// Describe returns the pages that are asked for. A topic is found whatever type is given with it.
func Describe(request Request) (*Answer, error) {
	if problems := request.check(); problems != nil {
		return nil, problems.Err()
	}
	first := cmp.Or(request.Topic, request.Type)
	if len(request.Topics) == 0 {
		return &Answer{Page: request.page(first)}, nil
	}
	answer, said, room := &Answer{}, map[string]bool{}, shape.MaxAnswerBytes-2<<10 // the rest is for Remaining
	names := append([]string{first}, request.Topics...)
	for i, name := range names {
		if name == "" || slices.Index(names, name) < i {
			continue
		}
		page := request.page(name)
		page.Rules = slices.DeleteFunc(slices.Clone(page.Rules), func(rule string) bool { return said[rule] })
		if room -= shape.EncodedSize(page); room < 0 {
			answer.Remaining = append(answer.Remaining, name)
			continue
		}
		for _, rule := range page.Rules {
			said[rule] = true
		}
		answer.Pages = append(answer.Pages, page)
	}
	return answer, nil
}

// page returns a copy of a page that exists.
func (r Request) page(name string) *Page {
	page := *pages()[name]()
	if r.Schema && page.schema != nil {
		page.Schema = page.schema()
	}
	return &page
}

func (r Request) check() (problems problem.List) {
	need := func(at problem.Path, name string) {
		if pages()[name] != nil {
			return
		}
		if asType := metadata.Type(name).Check(at); at == "type" || problem.CodeOf(asType.Err()) == problem.Unsupported {
			problems = append(problems, asType...)
		} else {
			problems.Add(problem.Invalid, at, "unknown topic %s; %s", problem.Quote(name), problem.Suggest(name, slices.Values(slices.Sorted(maps.Keys(pages()))[1:])))
		}
	}
	need("type", r.Type)
	need("topic", r.Topic)
	for i, name := range r.Topics {
		need(problem.Path("topics").Index(i), name)
	}
	return problems
}
