package main

import (
	"context"
	"os"

	"github.com/draftgate/draftgate/internal/client/bridge"
	"github.com/draftgate/draftgate/internal/client/doctor"
)

type doctorCommand struct {
	URL string `arg:"" help:"The address that a client is given."`
	Key apiKey `help:"An API key to try as well."`
}

func (c *doctorCommand) Run(ctx context.Context) error {
	endpoint, err := bridge.Endpoint(c.URL)
	if err != nil {
		return err
	}
	return doctor.Run(ctx, endpoint, string(c.Key), os.Stdout)
}
