package main

import (
	"context"
	"os"

	"github.com/draftgate/draftgate/internal/client/bridge"
)

type stdioCommand struct {
	Server remote `embed:""`
}

func (c *stdioCommand) Run(ctx context.Context) error {
	endpoint, err := bridge.Endpoint(c.Server.URL)
	if err != nil {
		return err
	}
	// A read of standard input cannot be interrupted, so it is left behind.
	ended := make(chan error, 1)
	go func() { ended <- bridge.Run(ctx, endpoint, string(c.Server.Key), os.Stdin, os.Stdout, os.Stderr) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return nil
	}
}
