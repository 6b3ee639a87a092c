package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/pack"
)

type exportCommand struct {
	Dir       string `arg:"" help:"The folder to write to."`
	Server    remote `embed:""`
	PackageID string `help:"Export one package alone."`
	Prune     bool   `help:"Delete the folder's files of items that are not in the export."`
}

func (c exportCommand) Run(ctx context.Context) error {
	route := "/export"
	if c.PackageID != "" {
		route += "?packageId=" + url.QueryEscape(c.PackageID)
	}
	var bundle authoring.Bundle
	err := waiting("Fetching the published items", func() error { return c.Server.call(ctx, http.MethodGet, route, nil, &bundle) })
	if err != nil {
		return err
	}
	folder, err := pack.OpenFolder(c.Dir)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()

	bar, written := progress(max(len(bundle.Items), 1), "Writing "+counted(len(bundle.Items), "item")), 0
	for _, item := range bundle.Items {
		changed, err := folder.Write(item.Key(), jsontext.Value(item.Definition))
		if err != nil {
			return err
		}
		folder.SetPackage(item.Key(), item.PackageID)
		if changed {
			written++
		}
		_ = bar.Add(1) // the work does not depend on being shown
	}
	_ = bar.Finish()

	var out strings.Builder
	for _, file := range folder.Others() {
		verdict := "is not in the export; --prune deletes it"
		if c.Prune {
			if err := folder.Prune(file); err != nil {
				return err
			}
			verdict = "is deleted"
		}
		out.WriteString(strings.Map(printable, file+" "+verdict) + "\n")
	}
	if err := folder.SavePackages(); err != nil {
		return err
	}
	_, err = fmt.Printf("%sExported %s to %s: %d written, %d unchanged.\n", &out, counted(len(bundle.Items), "item"), c.Dir, written, len(bundle.Items)-written)
	return err
}
