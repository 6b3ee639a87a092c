package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/authoring/pack"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

type importCommand struct {
	Path            string `arg:"" help:"A folder of <name>.<type>.json files, a compiled ObjectStack package, or the answer of GET /api/v1/export."`
	Server          remote `embed:""`
	PackageID       string `help:"The package for new items. By default the key's, else the one that each was exported from."`
	DryRun          bool   `help:"Show how the files differ from the server, and draft nothing."`
	SkipUnsupported bool   `help:"Leave out and list what this server cannot take, and draft the rest."`
}

func (c importCommand) Run(ctx context.Context) error {
	pkg, err := pack.Read(c.Path)
	if err != nil {
		return err
	}
	fmt.Fprint(os.Stderr, findingLines(pkg, "warning", pkg.Warnings))
	var skipped []draft.SkippedItem
	unread := slices.DeleteFunc(slices.Clone(pkg.Problems), func(p problem.Problem) bool {
		skip := c.SkipUnsupported && p.Code == problem.Unsupported
		if skip {
			skipped = append(skipped, draft.Skipped(metadata.Key{Type: metadata.Type(p.Type), Name: p.Name}, problem.List{{Code: p.Code, Message: p.Message}}))
		}
		return skip
	})

	// With unreadable files the server is still asked, so that one run lists every error.
	answer, err := c.send(ctx, pkg, c.DryRun || len(unread) > 0)
	errs := unread
	if refused, ok := errors.AsType[*refusedError](err); ok && len(refused.Problems) > 0 {
		errs = append(errs, slices.DeleteFunc(refused.Problems, func(p problem.Problem) bool { return missesOneOf(p, unread) })...)
	} else if err != nil {
		return err
	}
	if len(errs) > 0 {
		fmt.Fprint(os.Stderr, findingLines(pkg, "error", errs))
		return fmt.Errorf("%s, so nothing was drafted%s", counted(len(errs), "error"), advice(errs))
	}
	if answer.Status == draft.GitOps {
		return errors.New("the files are valid, but nothing was drafted: the package is in gitops mode, so commit them to its repository and serve that with --package")
	}
	answer.Skipped = append(skipped, answer.Skipped...)
	_, err = os.Stdout.WriteString(importReport(answer))
	return err
}

func (c importCommand) send(ctx context.Context, pkg *pack.Package, dryRun bool) (*draft.Imported, error) {
	in := draft.ImportInput{DryRun: dryRun, SkipUnsupported: c.SkipUnsupported}
	in.PackageID = c.PackageID
	for _, item := range pkg.Items {
		in.Items = append(in.Items, authoring.Item{ItemRef: authoring.Ref(item.Key), Definition: shape.Object(item.Raw), PackageID: pkg.PackageOf(item.Key)})
	}
	body, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	answer := new(draft.Imported)
	return answer, waiting("Checking "+counted(len(in.Items), "item")+" on the server", func() error {
		return c.Server.call(ctx, http.MethodPost, "/import", body, answer)
	})
}

// missesOneOf reports whether p only follows from an item's file being unreadable.
func missesOneOf(p problem.Problem, unread problem.List) bool {
	return slices.ContainsFunc(unread, func(u problem.Problem) bool {
		return strings.Contains(p.Message, "there is no "+u.Type+" "+problem.Quote(u.Name))
	})
}

func advice(errs problem.List) string {
	switch {
	case slices.ContainsFunc(errs, func(p problem.Problem) bool { return p.Code == problem.Unsupported }):
		return "; --skip-unsupported leaves those items out and drafts the rest"
	case problem.CodeOf(errs.Err()) == problem.Conflict:
		return "; publish or discard the other writer's drafts first"
	}
	return ""
}

func importReport(answer *draft.Imported) string {
	var out strings.Builder
	line := func(format string, args ...any) {
		out.WriteString(strings.Map(printable, fmt.Sprintf(format, args...)) + "\n")
	}
	changed := 0
	for _, item := range answer.Items {
		if item.Status == draft.Unchanged {
			continue
		}
		changed++
		if keys := problem.Choices(item.ChangedKeys); keys != "" {
			line("%-7s %s: %s", cmp.Or(item.Op, "revert"), item.Key(), keys)
		} else {
			line("%-7s %s", cmp.Or(item.Op, "revert"), item.Key())
		}
	}
	mistaken := 0
	for _, item := range answer.Skipped {
		if item.Code == problem.Invalid {
			mistaken++
		}
		line("skipped %s: %s", item.Key(), strings.Join(item.Reasons, " | "))
	}
	for _, item := range answer.ServerOnly {
		line("%-7s %s: only on the server; an import deletes nothing", "extra", item.Key())
	}
	for _, warning := range answer.Warnings {
		line("warning: %s", warning)
	}
	counts := fmt.Sprintf("%d unchanged, %d skipped", len(answer.Items)-changed, len(answer.Skipped))
	if mistaken > 0 {
		counts += fmt.Sprintf(" (%d for mistakes, which you can mend and import again)", mistaken)
	}
	switch {
	case slices.ContainsFunc(answer.Items, func(item draft.ImportedItem) bool { return item.Status == draft.GitOps }):
		line("Dry run: %s changed, %s. The package is in gitops mode, so an import would draft nothing.", counted(changed, "item"), counts)
	case answer.Status == draft.DryRun:
		line("Dry run: %s would be drafted, %s.", counted(changed, "item"), counts)
	case answer.Status == draft.Unchanged:
		line("Nothing to draft: %s.", counts)
	default:
		line("Drafted %s, %s. Nothing is live until a person publishes at %s", counted(changed, "item"), counts, answer.ReviewURL)
	}
	return out.String()
}
