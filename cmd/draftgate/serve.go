package main

import (
	"context"
	"os"

	"github.com/draftgate/draftgate/internal/server"
)

type serveCommand struct {
	Config server.Config `embed:""`
}

func (c *serveCommand) Run(ctx context.Context) error {
	c.Config.Version = version()
	return server.Run(ctx, c.Config, os.Stdout)
}
