package faults

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestAnUpgradedStoreKeepsUTCUntilAnAdminChooses(t *testing.T) {
	t.Parallel()
	folders, err := os.ReadDir(storesDir)
	must(t, err)
	oldest := filepath.Join(storesDir, folders[0].Name())
	s := harness.Launch(t, &harness.Server{Data: unpack(t, oldest), Env: []string{"TZ=Asia/Tokyo"}})
	admin := s.SignIn(harness.AdminEmail)
	state := func() (zone string, asks bool) {
		return admin.NewKey().MustTool("get_context", nil).Get("timezone").Str, strings.Contains(admin.Do("GET", "/console/connect", nil).Body, "Choose a time zone")
	}
	if zone, asks := state(); zone != "UTC" || !asks {
		t.Errorf("the zone is %s, and the console asks: %v", zone, asks)
	}
	if answer := admin.PostForm("/console/admin/timezone", url.Values{"timezone": {"UTC"}}); answer.Status >= http.StatusBadRequest {
		t.Fatalf("%v", answer)
	}
	s.Restart()
	if zone, asks := state(); zone != "UTC" || asks {
		t.Errorf("after the choice the zone is %s, and the console asks: %v", zone, asks)
	}
}
