package policy

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func mustHosts(t *testing.T, patterns ...string) Hosts {
	hosts, err := ParseHosts(patterns)
	require.NoError(t, err)
	return hosts
}

func TestHostsCheck(t *testing.T) {
	list := mustHosts(t, "API.test", "*.example.test", "named.example.test", "db.test:5432", "10.0.0.7:8080", "[fd00::1]:81", "fd00::2")
	for _, c := range []struct {
		host string
		port int
		want HostVerdict
	}{
		{"api.test", 443, HostNamed},
		{"Api.Test.", 80, HostNamed},
		{"api.test", 22, HostDenied},
		{"sub.api.test", 443, HostDenied},
		{"api.test\x00.example.test", 443, HostDenied},
		{"a.example.test", 443, HostPublicOnly},
		{"a.b.example.test", 443, HostPublicOnly},
		{"named.example.test", 443, HostNamed},
		{"example.test", 443, HostDenied},
		{".example.test", 443, HostDenied},
		{"evil-example.test", 443, HostDenied},
		{"a.example.test.evil.test", 443, HostDenied},
		{"evil.test/.example.test", 443, HostDenied},
		{"\u212a.example.test", 443, HostDenied},
		{strings.Repeat("a", 64) + ".example.test", 443, HostDenied},
		{"db.test", 5432, HostNamed},
		{"db.test", 443, HostDenied},
		{"10.0.0.7", 8080, HostNamed},
		{"10.0.0.8", 8080, HostDenied},
		{"fd00:0::1", 81, HostNamed},
		{"[fd00::2]", 443, HostNamed},
		{"fd00::2%eth0", 443, HostDenied},
	} {
		assert.Equal(t, c.want, list.Check(c.host, c.port), "%q port %d", c.host, c.port)
		assert.Equal(t, HostDenied, Hosts{}.Check(c.host, c.port), "the empty list")
	}
}

func TestAnyPublicHost(t *testing.T) {
	list := AnyPublicHost().Join(mustHosts(t, "named.test"))
	assert.Equal(t, HostPublicOnly, list.Check("other.test", 22))
	assert.Equal(t, HostNamed, list.Check("named.test", 443))
	assert.Equal(t, HostPublicOnly, list.Check("named.test", 22))
	assert.Equal(t, HostDenied, list.Check("other.test", 0))
	for _, malformed := range []string{"", "a b.test", "2130706433", "127.1"} {
		assert.Equal(t, HostDenied, list.Check(malformed, 443), malformed)
	}
}

func TestParseHostsRefuses(t *testing.T) {
	for _, pattern := range []string{"", "*", "*.", "a.*.test", "*a.test", "https://a.test", "a.test:0", "a.test:65536", "a.test:", "*.10.0.0.1", "bücher.test"} {
		_, err := ParseHosts([]string{"fine.test", pattern})
		assert.ErrorContains(t, err, "write host, *.domain or host:port", pattern)
	}
}

func TestPublicAddr(t *testing.T) {
	for _, public := range []string{"1.1.1.1", "100.128.0.1", "172.32.0.1", "2606:4700::1111"} {
		assert.True(t, PublicAddr(netip.MustParseAddr(public)), public)
	}
	for private := range strings.FieldsSeq(`0.0.0.0 0.1.2.3 127.0.0.2 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1
		192.0.0.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:10.0.0.1 ::ffff:1.1.1.1 64:ff9b::a00:1
		64:ff9b:1::1 2002:a00:1:: 2001::1 2001:db8::1 fd00::1 fe80::1 fec0::1 ff02::1 2606:4700::1111%eth0`) {
		assert.False(t, PublicAddr(netip.MustParseAddr(private)), private)
	}
	assert.False(t, PublicAddr(netip.Addr{}))
}
