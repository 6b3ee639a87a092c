// Command bench times the real binary through the interfaces that users call.
// All load stays on loopback, and every answer is checked.
package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

type commands struct {
	Duration time.Duration  `default:"2s" help:"How long each run lasts."`
	Rounds   int            `default:"3" help:"Runs of each scenario; the median is reported."`
	Only     *regexp.Regexp `help:"Run only the scenarios whose names match."`
	Shrink   int            `default:"1" help:"Divide the large sizes by this, for a quick trial."`
	Profile  string         `placeholder:"ADDR" help:"Give the server this --metrics-addr, to profile it."`

	Compare    compareCommand    `cmd:"" default:"withargs" help:"Measure Draftgate beside ObjectStack."`
	PocketBase pocketBaseCommand `cmd:"" name:"pocketbase" help:"Measure Draftgate beside PocketBase, over REST."`
	SQL        sqlCommand        `cmd:"" name:"sql" help:"Measure Draftgate on the PostgreSQL of TEST_DATABASE_URL, beside plain SQL."`
	Wide       wideCommand       `cmd:"" help:"Time every interface on a small and on a large deployment."`
	Growth     growthCommand     `cmd:"" help:"Show how costs compare and grow, against their targets."`
	Changes    changesCommand    `cmd:"" help:"Draft and apply a change to many records, and time those who read and write meanwhile."`
	Sheets     sheetsCommand     `cmd:"" help:"Import and export large CSV and XLSX files."`
	Builds     buildsCommand     `cmd:"" help:"Publish indexes and a summary over many records, and time those who read and write meanwhile."`
	Evidence   evidenceCommand   `cmd:"" help:"Replay a draft on many past changes, and time those who read and write meanwhile."`
	Fairness   fairnessCommand   `cmd:"" help:"Time a person's saves and pages while agents load the server."`
	Files      filesCommand      `cmd:"" help:"Send a large file in and out, and watch the memory."`
}

// bench is a run's settings, and the harness's stand-in for a test.
type bench struct {
	commands
	cleanups []func()
}

func main() {
	b := new(bench)
	command := kong.Parse(&b.commands, kong.Name("bench"))
	b.check(harness.Build(b.TempDir()))
	map[string]func(*bench){"compare": b.Compare.run, "pocketbase": b.PocketBase.run, "sql": b.SQL.run, "wide": b.Wide.run, "growth": b.Growth.run, "builds": b.Builds.run, "files": b.Files.run, "fairness": b.Fairness.run, "sheets": b.Sheets.run, "changes": b.Changes.run, "evidence": b.Evidence.run}[command.Command()](b)
	b.cleanUp()
}

func (b *bench) Helper()           {}
func (b *bench) Cleanup(fn func()) { b.cleanups = append(b.cleanups, fn) }

func (b *bench) Fatalf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "bench: "+format+"\n", args...)
	b.cleanUp()
	os.Exit(1)
}

func (b *bench) TempDir() string {
	dir, err := os.MkdirTemp("", "draftgate-bench")
	b.check(err)
	b.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (b *bench) cleanUp() {
	cleanups := b.cleanups
	b.cleanups = nil
	for _, fn := range slices.Backward(cleanups) {
		fn()
	}
}

func (b *bench) check(err error) {
	if err != nil {
		b.Fatalf("%v", err)
	}
}

func (b *bench) wants(scenario string) bool { return b.Only == nil || b.Only.MatchString(scenario) }

// run is one run of a scenario, which ends the benchmark if any answer is wrong.
func (b *bench) run(name string, server target, connections int, op operation) result {
	r, err := load(server, connections, b.Duration, op)
	if err != nil {
		b.Fatalf("%s: %v", name, err)
	}
	return r
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

// printHeader begins a Markdown table whose first column is text and the rest numbers.
func printHeader(columns ...any) {
	fmt.Println()
	printRow(columns...)
	fmt.Println("|---|" + strings.Repeat("--:|", len(columns)-1))
}

func printRow(cells ...any) {
	for _, cell := range cells {
		switch v := cell.(type) {
		case time.Duration:
			cell = figure(float64(v) / float64(time.Millisecond))
		case float64:
			cell = figure(v)
		}
		fmt.Printf("| %v ", cell)
	}
	fmt.Println("|")
}

func figure(v float64) string {
	switch {
	case v >= 100:
		return fmt.Sprintf("%.0f", v)
	case v >= 10:
		return fmt.Sprintf("%.1f", v)
	}
	return fmt.Sprintf("%.2f", v)
}
