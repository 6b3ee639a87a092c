package web

import "testing"

func TestReachableFromCloud(t *testing.T) {
	for origin, want := range map[string]bool{
		"https://apps.example.com": true, "https://203.0.113.7:8443": true,
		"http://apps.example.com": false, "https://localhost": false, "https://intranet": false, "https://apps.internal": false,
		"https://127.0.0.1": false, "https://10.1.2.3": false, "https://[::1]": false,
	} {
		if got := ReachableFromCloud(origin); got != want {
			t.Errorf("%s: got %v", origin, got)
		}
	}
}
