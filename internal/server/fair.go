package server

import (
	"cmp"
	"hash/maphash"
	"net/http"
	"runtime"
	"time"

	"github.com/draftgate/draftgate/store"
)

// sharesOf says how much long work may run beside people's requests.
func sharesOf(cfg Config) store.Shares {
	cores := runtime.GOMAXPROCS(0)
	if cfg.Storage.DatabaseURL == "" {
		return store.Shares{Long: 4 * time.Millisecond, Readers: cores, Writers: 1, Alone: true}
	}
	// Transactions here also wait for the network, and long ones must leave some of the 16 connections free.
	return store.Shares{Long: 25 * time.Millisecond, Readers: min(cores+1, 8), Writers: min(cores, 4)}
}

var callerSeed = maphash.MakeSeed()

// callerOf tells callers apart by the credential that they send. It need not be checked, since a false one starts no long work.
func callerOf(r *http.Request) store.Caller {
	agent := cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("Authorization"))
	return store.Caller{ID: maphash.String(callerSeed, cmp.Or(agent, r.Header.Get("Cookie"))), IsPerson: agent == ""}
}
