// Command draftgate runs the server and the tools around it.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"
)

// commands is the command line. A command's Run method may take a context.Context,
// which ends on an interrupt.
type commands struct {
	Serve         serveCommand         `cmd:"" help:"Run the server."`
	Check         checkCommand         `cmd:"" help:"Validate a package and run its flow tests, with no server."`
	Import        importCommand        `cmd:"" help:"Draft a package's items on a server, for a person to publish."`
	Export        exportCommand        `cmd:"" help:"Write a server's published items to a folder."`
	Load          loadCommand          `cmd:"" help:"Draft the rows of a spreadsheet as a data change, for a person to apply."`
	Stdio         stdioCommand         `cmd:"" help:"Bridge an MCP client that speaks stdio to a server."`
	Bundle        bundleCommand        `cmd:"" help:"Write a Claude Desktop bundle that connects to a server."`
	Doctor        doctorCommand        `cmd:"" help:"Walk a client's connection steps, and explain the first that fails."`
	Backup        backupCommand        `cmd:"" help:"Write a deployment to one file, also while it runs."`
	Restore       restoreCommand       `cmd:"" help:"Fill an empty deployment from a backup."`
	Migrate       migrateCommand       `cmd:"" help:"Copy a stopped deployment from its data folder to PostgreSQL, and verify the copy."`
	Verify        verifyCommand        `cmd:"" help:"Compare indexes and summaries with the records, also while the server runs."`
	ResetPassword resetPasswordCommand `cmd:"" help:"Give a user a new password, working on the store itself."`
	Version       versionCommand       `cmd:"" help:"Print the version."`

	ShowVersion kong.VersionFlag `name:"version" env:"-" hidden:""`
}

func main() {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second interrupt ends the process at once
	if len(os.Args) == 1 || os.Args[1] == "help" {
		os.Args = slices.Concat(os.Args[:1], os.Args[min(2, len(os.Args)):], []string{"--help"})
	}
	command := kong.Parse(new(commands),
		kong.Name("draftgate"),
		kong.Description("Your AI drafts an application, a person publishes it, and Draftgate runs it."),
		kong.DefaultEnvars("DRAFTGATE"),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Vars{"version": "draftgate " + version()},
		kong.ShortUsageOnError(),
	)
	if err := command.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "draftgate:", err)
		os.Exit(1)
	}
}

// releaseVersion is set by the linker in a release archive.
var releaseVersion string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && releaseVersion == "" {
		return info.Main.Version
	}
	return releaseVersion
}

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Println("draftgate", version())
	return err
}
