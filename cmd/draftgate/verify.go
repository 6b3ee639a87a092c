package main

import (
	"context"
	"fmt"

	"github.com/draftgate/draftgate/internal/server/backup"
	"github.com/draftgate/draftgate/internal/server/storage"
)

type verifyCommand struct {
	Location storage.Location `embed:""`
}

func (c *verifyCommand) Run(ctx context.Context) error {
	err := backup.Verify(ctx, c.Location)
	if err == nil {
		_, err = fmt.Println("The indexes and summaries agree with the records.")
	}
	return err
}
