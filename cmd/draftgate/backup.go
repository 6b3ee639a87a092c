package main

import (
	"context"
	"fmt"

	"github.com/draftgate/draftgate/internal/storage"
	"github.com/draftgate/draftgate/store/archive"
)

type backupCommand struct {
	File     string           `arg:"" help:"The new file to write."`
	Location storage.Location `embed:""`
}

func (c *backupCommand) Run(ctx context.Context) error {
	return reportCopy(c.Location.Backup(ctx, c.File))
}

type restoreCommand struct {
	File     string           `arg:"" help:"A file that backup wrote."`
	Location storage.Location `embed:""`
}

func (c *restoreCommand) Run(ctx context.Context) error {
	return reportCopy(c.Location.Restore(ctx, c.File))
}

type migrateCommand struct {
	Location storage.Location `embed:""`
}

func (c *migrateCommand) Run(ctx context.Context) error {
	return reportCopy(c.Location.Migrate(ctx))
}

func reportCopy(summary archive.Summary, err error) error {
	if err == nil {
		_, err = fmt.Printf("Copied and verified %d keys (SHA-256 %x).\n", summary.Keys, summary.Digest)
	}
	return err
}
