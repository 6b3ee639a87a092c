package people

import "testing"

func TestOnlyLocalAddressesAreFollowed(t *testing.T) {
	for next, want := range map[string]string{
		"/console/review?a=https://b/c": "/console/review?a=https://b/c",
		"":                              "/console/", "https://example.com/": "/console/", "//example.com": "/console/", `/\example.com`: "/console/",
		"/\t/example.com": "/console/", `/./\example.com`: "/console/", "/a/..//example.com": "/console/", "javascript:alert(1)": "/console/",
	} {
		if got := localAddress(next); got != want {
			t.Errorf("%q leads to %q", next, got)
		}
	}
}
