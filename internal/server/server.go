// Package server wires the surfaces to the services, and runs them.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"

	"github.com/draftgate/draftgate/internal/api"
	"github.com/draftgate/draftgate/internal/app"
	"github.com/draftgate/draftgate/internal/console"
	"github.com/draftgate/draftgate/internal/storage"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/mcp"
	"github.com/draftgate/draftgate/oauth"
	"github.com/draftgate/draftgate/store"
)

const (
	shutdownGrace = 10 * time.Second
	expireEvery   = 10 * time.Minute
)

// Run serves until ctx ends, then finishes the requests in progress. What the
// operator must read goes to out, and everything else to the default logger.
func Run(ctx context.Context, cfg Config, out io.Writer) (err error) {
	ballast := make([]byte, ballastBytes) // made first, from pages that are never touched and so take no memory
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

	if cfg.Storage.DatabaseURL != "" && cfg.App.Records.SecretKey == "" {
		if cfg.App.Records.SecretKey, err = storage.SharedSecretKey(ctx, db); err != nil {
			return err
		}
		slog.Warn("the key that encrypts secrets is kept in the database beside them; to keep it apart, give every node --secret-key from the first start")
	}

	a := app.New(db, time.Now, cfg.App)
	auth := oauth.New(a, cfg.OAuth)
	if err := a.Start(ctx); err != nil {
		return err
	}
	if err := auth.Start(ctx); err != nil {
		return err
	}
	setupLink, err := a.Access.Bootstrap(ctx)
	if err != nil {
		return err
	}

	background, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	workers.Go(func() { a.Run(background) })
	workers.Go(func() { expireRegularly(background, a.Expire, auth.Expire) })
	workers.Go(func() { cfg.Storage.ServeBackups(background, db) })
	workers.Go(func() { manageMemory(background, ballast) })
	defer workers.Wait()
	defer stopBackground()

	var handler http.Handler
	if metricsListener == nil {
		handler = Routes(a, auth, cfg)
	} else {
		m := newMetrics(db)
		cfg.MCP.ObserveTool = m.observeTool
		handler = m.observe(Routes(a, auth, cfg))
		slog.Info("serving metrics", "addr", metricsListener.Addr().String())
		workers.Go(func() {
			if err := serve(background, metricsListener, m.handler()); err != nil {
				slog.Error("metrics are no longer served", "error", err)
			}
		})
	}

	printWelcome(out, cfg, setupLink)
	slog.Info("listening", "addr", listener.Addr().String(), "url", cfg.PublicURL, "version", cfg.Version)
	return serve(ctx, listener, guard(cfg, rationStrangers(a, auth, handler)))
}

// Routes returns every route of the server.
func Routes(a *app.App, auth *oauth.Server, cfg Config) *web.Mux {
	mux := new(web.Mux)
	mux.HandleFunc("GET "+healthPath, func(w http.ResponseWriter, r *http.Request) {
		err := a.DB.View(r.Context(), func(tx store.Reader) error {
			_, err := store.CheckFormat(tx)
			return err
		})
		if err != nil {
			web.WriteError(w, r, store.Unavailable("the store cannot be read", err))
			return
		}
		web.WriteJSON(w, http.StatusOK, []byte(`{"ok":true}`))
	})
	auth.Routes(mux)
	mcp.New(a, auth, cfg.MCP).Routes(mux)
	api.New(a, auth).Routes(mux)
	console.New(a, console.Config{PublicURL: cfg.PublicURL, MCPDisabled: !cfg.MCP.Enabled}).Routes(mux)
	return mux
}

func listen(cfg Config) (net.Listener, error) {
	var secure *tls.Config
	if cfg.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(cfg.TLSCert, cfg.TLSKey)
		if err != nil {
			return nil, fmt.Errorf("cannot load --tls-cert and --tls-key: %w", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}
	}
	listener, err := net.Listen("tcp", cfg.Addr)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("cannot listen on %s: the port is already in use; stop what uses it, or choose another with --addr", cfg.Addr)
	case err != nil:
		return nil, fmt.Errorf("cannot listen on %s: %w", cfg.Addr, err)
	case secure != nil:
		return tls.NewListener(listener, secure), nil
	}
	return listener, nil
}

func serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       2 * time.Minute,
		WriteTimeout:      10 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	slog.Info("shutting down", "addr", listener.Addr().String())
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		slog.Warn("closing connections that are still busy")
		return server.Close()
	}
	return nil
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

func printWelcome(out io.Writer, cfg Config, setupLink string) {
	text := "Draftgate is running at " + cfg.PublicURL + "\n"
	if setupLink != "" {
		text += "\nCreate the first admin with this one-time link:\n  " + setupLink + "\n"
	}
	if cfg.MCP.Enabled {
		text += "\nConnect Claude Code:\n  claude mcp add --transport http draftgate " + cfg.PublicURL + mcp.Path + "\n  claude mcp login draftgate\n"
	}
	_, _ = io.WriteString(out, text+"\n") // a closed terminal is no reason to stop serving
}
