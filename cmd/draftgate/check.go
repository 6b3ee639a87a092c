package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/authoring/pack"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/services/settings"
)

type checkCommand struct {
	Path     string `arg:"" help:"A folder of <name>.<type>.json files, or a compiled ObjectStack package."`
	JSON     bool   `help:"Print {items, errors, warnings} as JSON."`
	Timezone string `default:"UTC" placeholder:"ZONE" help:"The time zone of the deployment, in which flow tests and seeds run. UTC by default."`
}

func (c checkCommand) Run(ctx context.Context) error {
	zone, err := settings.ParseZone(c.Timezone)
	if err != nil {
		return err
	}
	pkg, err := pack.Read(c.Path)
	if err != nil {
		return err
	}
	report, built := pkg.Check()
	if err := report.AddTrials(ctx, built.InZone(zone)); err != nil {
		return err
	}
	summary := fmt.Sprintf("%s, %s, %s", counted(report.Items, "item"), counted(len(report.Errors), "error"), counted(len(report.Warnings), "warning"))
	var out strings.Builder
	if c.JSON {
		if err := json.MarshalWrite(&out, report, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true)); err != nil {
			return err
		}
		out.WriteString("\n")
	} else {
		out.WriteString(findingLines(pkg, "error", report.Errors) + findingLines(pkg, "warning", report.Warnings))
		if len(report.Errors) == 0 {
			out.WriteString(summary + "\n")
		}
	}
	if _, err := os.Stdout.WriteString(out.String()); err != nil || len(report.Errors) == 0 {
		return err
	}
	return errors.New(summary)
}

// findingLines writes each finding as "file: severity: path: message".
func findingLines(pkg *pack.Package, severity string, findings problem.List) string {
	var lines strings.Builder
	for _, finding := range findings {
		label := severity
		if finding.Code == problem.Unsupported {
			label = string(finding.Code)
		}
		if file := pkg.FileOf(finding); file != "" {
			label = file + ": " + label
			finding.Type, finding.Name, finding.Message = "", "", strings.TrimPrefix(finding.Message, file+": ")
		}
		lines.WriteString(strings.Map(printable, label+": "+finding.String()) + "\n")
	}
	return lines.String()
}

// printable keeps a definition's text from steering the terminal.
func printable(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
