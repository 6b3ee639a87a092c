package main

import (
	"context"
	"fmt"

	"github.com/draftgate/draftgate/internal/server/backup"
	"github.com/draftgate/draftgate/internal/server/storage"
	"github.com/draftgate/draftgate/store/archive"
)

type backupCommand struct {
	File     string           `arg:"" help:"The new file to write."`
	Location storage.Location `embed:""`
}

func (c *backupCommand) Run(ctx context.Context) error {
	summary, err := backup.Write(ctx, c.Location, c.File)
	return reportCopy("Backed up to "+c.File, summary, err)
}

type restoreCommand struct {
	File     string           `arg:"" help:"A file that backup wrote."`
	Location storage.Location `embed:""`
}

func (c *restoreCommand) Run(ctx context.Context) error {
	summary, err := backup.Restore(ctx, c.Location, c.File)
	return reportLoad(c.Location, "Restored "+c.File, summary, err)
}

type migrateCommand struct {
	Location storage.Location `embed:""`
}

func (c *migrateCommand) Run(ctx context.Context) error {
	summary, err := backup.Migrate(ctx, c.Location)
	return reportLoad(c.Location, "Copied "+c.Location.Data+" to the database", summary, err)
}

// reportLoad is reportCopy for a deployment that has been filled, whose generated key came along.
func reportLoad(into storage.Location, done string, summary archive.Summary, err error) error {
	if err = reportCopy(done, summary, err); err == nil && into.DatabaseURL != "" {
		_, err = fmt.Println("Start every node with the same --secret-key. Until then no new secret can be stored, and a key that was generated lies in the database.")
	}
	return err
}

func reportCopy(done string, summary archive.Summary, err error) error {
	if err == nil {
		_, err = fmt.Printf("%s, and verified %d entries with the digest %x.\n", done, summary.Keys, summary.Digest)
	}
	return err
}
