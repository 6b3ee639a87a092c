package faults

import (
	"syscall"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestAPausedOrLostDatabaseOnlyDelaysARun(t *testing.T) {
	t.Parallel()
	db := startPostgres(t)
	lookUp := `"type":"get_record","config":{"objectName":"note","filter":{"text":"go"},"outputVariable":"found"}`
	agent, _ := withAccounts(harness.StartWith(t, &harness.Server{DatabaseURL: db.url()}), onCreate("interest", "note", getAccounts, bodyNode(lookUp, addOne)))
	startLongWork(t, agent)
	db.signal(syscall.SIGSTOP)
	time.Sleep(3 * time.Second)
	db.signal(syscall.SIGCONT)
	awaitRuns(t, agent)
	wantAccounts(t, agent, `{"bal":101}`, *accounts)

	startLongWork(t, agent)
	db.control("stop", "-m", "immediate")
	db.start()
	harness.Eventually(t, "the server answers", func() bool { return !agent.Tool("list_flow_runs", `{}`).IsError })
	awaitRuns(t, agent)
	wantAccounts(t, agent, `{"bal":102}`, *accounts)
}
