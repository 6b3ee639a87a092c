package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/draftgate/draftgate/internal/client/bridge"
	"github.com/draftgate/draftgate/internal/client/install"
)

type bundleCommand struct {
	URL string `default:"http://127.0.0.1:8787" help:"The server's address."`
	Out string `default:"draftgate.mcpb" type:"path" help:"The file to write."`
}

func (c *bundleCommand) Run() error {
	endpoint, err := bridge.Endpoint(c.URL)
	if err != nil {
		return err
	}
	file, err := os.Create(c.Out)
	if err != nil {
		return err
	}
	if err := errors.Join(install.Server{Endpoint: endpoint.String(), Version: version()}.WriteBundle(file), file.Close()); err != nil {
		return err
	}
	_, err = fmt.Printf("Wrote %s. Open it to install it in Claude Desktop.\n", c.Out)
	return err
}
