package web

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// ReachableFromCloud reports whether a vendor's servers could call the origin,
// which takes HTTPS and a public host.
func ReachableFromCloud(origin string) bool {
	address, err := url.Parse(origin)
	if err != nil || address.Scheme != "https" {
		return false
	}
	host := address.Hostname()
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsGlobalUnicast() && !ip.IsPrivate()
	}
	dot := strings.LastIndexByte(host, '.')
	return dot > 0 && !slices.Contains([]string{"localhost", "local", "internal", "lan", "arpa", "test"}, host[dot+1:])
}
