package main

import (
	"context"
	"os"

	"github.com/draftgate/draftgate/internal/bridge"
)

type stdioCommand struct {
	URL string `default:"http://127.0.0.1:8787" help:"The server's address, or that of one of its MCP endpoints."`
	Key string `required:"" help:"An API key. Prefer the environment variable, since other users of a machine can read flags."`
}

func (c *stdioCommand) Run(ctx context.Context) error {
	endpoint, err := bridge.Endpoint(c.URL)
	if err != nil {
		return err
	}
	// A read of standard input cannot be interrupted, so it is left behind.
	ended := make(chan error, 1)
	go func() { ended <- bridge.Run(ctx, endpoint, c.Key, os.Stdin, os.Stdout, os.Stderr) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return nil
	}
}
