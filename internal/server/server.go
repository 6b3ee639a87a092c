// Package server wires the surfaces to the services, and runs them.
package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"runtime"
	"sync"
	"time"

	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/server/backup"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/internal/web/receipt"
	"github.com/draftgate/draftgate/oauth"
	"github.com/draftgate/draftgate/store"
)

const expireEvery = 10 * time.Minute

// Run serves until ctx ends, then finishes the requests in progress. What the
// operator must read goes to out, and everything else to the default logger.
func Run(ctx context.Context, cfg Config, out io.Writer) (err error) {
	if err := cfg.check(); err != nil {
		return err
	}
	// Listening comes first, so that a taken port leaves no new data folder behind.
	listener, err := listen(cfg)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }() // already closed after a clean shutdown
	if err := cfg.resolve(listener.Addr()); err != nil {
		return err
	}
	var metricsListener net.Listener
	if cfg.MetricsAddr != "" {
		if metricsListener, err = net.Listen("tcp", cfg.MetricsAddr); err != nil {
			return fmt.Errorf("cannot listen on --metrics-addr: %w", err)
		}
		defer func() { _ = metricsListener.Close() }()
	}
	db, err := cfg.Storage.Open(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()

	a, tokens, err := startServices(ctx, cfg, db)
	if err != nil {
		return err
	}
	setupLink, err := a.Access.Bootstrap(ctx)
	if err != nil {
		return err
	}
	codes, err := a.Access.Passkeys.FirstCodes(ctx)
	if err != nil {
		return err
	}

	background, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	workers.Go(func() { a.Run(background) })
	workers.Go(func() { expireRegularly(background, a.Expire, tokens.Expire, receipt.New(a.DB, a.Now).Expire) })
	workers.Go(func() { backup.Serve(background, cfg.Storage, db) })
	defer workers.Wait()
	defer stopBackground()

	var handler http.Handler
	if metricsListener == nil {
		runtime.MemProfileRate = 0 // nobody can fetch the profile, whose table takes memory
		handler = Routes(a, tokens, cfg)
	} else {
		m := newMetrics(db)
		cfg.MCP.ObserveTool = m.observeTool
		handler = m.observe(Routes(a, tokens, cfg))
		slog.Info("serving metrics", "addr", metricsListener.Addr().String())
		workers.Go(func() {
			if err := serve(background, metricsListener, m.handler()); err != nil {
				slog.Error("metrics are no longer served", "error", err)
			}
		})
	}

	printWelcome(out, cfg, setupLink, codes)
	slog.Info("listening", "addr", listener.Addr().String(), "url", cfg.PublicURL, "version", cfg.Version)
	return serve(ctx, listener, guard(cfg, rationStrangers(a, tokens, handler)))
}

func startServices(ctx context.Context, cfg Config, db store.Store) (a *services.App, tokens *oauth.Server, err error) {
	if cfg.App.Records.Box, err = cfg.Storage.SecretBox(ctx, db, cfg.App.Records.SecretKey); err != nil {
		return nil, nil, err
	}
	if cfg.App.Files.Place, err = cfg.Storage.OpenFiles(ctx, db); err != nil {
		return nil, nil, err
	}
	a = services.New(store.NewFair(db, sharesOf(cfg)), time.Now, cfg.App)
	if err := a.Start(ctx); err != nil {
		return nil, nil, err
	}
	tokens = oauth.New(a, cfg.OAuth)
	return a, tokens, tokens.Start(ctx)
}

func expireRegularly(ctx context.Context, sweeps ...func(context.Context) error) {
	// The first sweep waits a little, to keep out of the way of start-up.
	for wait := time.Minute; ; wait = expireEvery {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		for _, sweep := range sweeps {
			if err := sweep(ctx); err != nil && ctx.Err() == nil {
				slog.Error("could not delete expired data", "error", err)
			}
		}
	}
}

func printWelcome(out io.Writer, cfg Config, setupLink string, codes []*auth.PasskeyCode) {
	text := "Draftgate is running at " + cfg.PublicURL + "\n"
	if setupLink != "" {
		text += "\nCreate the first admin with this one-time link:\n  " + setupLink + "\n"
	}
	for _, code := range codes {
		text += "\n" + code.Email + " can add a first passkey, on the page Your account, with this code:\n  " + code.Code + "\n"
	}
	if cfg.MCP.Enabled {
		text += "\nConnect Claude Code:\n  claude mcp add --transport http draftgate " + cfg.PublicURL + web.MCPPath + "\n  claude mcp login draftgate\n"
	}
	_, _ = io.WriteString(out, text+"\n") // a closed terminal is no reason to stop serving
}
