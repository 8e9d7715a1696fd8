package registries

import (
	"net"
	"net/url"
	"strconv"
	"strings"
)

// Origin is a server, and whether it is spoken to in TLS.
type Origin struct {
	TLS  bool
	Host string
	Port int
}

// OriginOf returns the origin of an http or https address.
func OriginOf(address *url.URL) Origin {
	o := Origin{TLS: strings.HasSuffix(address.Scheme, "https"), Host: strings.ToLower(address.Hostname())}
	var err error
	if o.Port, err = strconv.Atoi(address.Port()); err != nil {
		o.Port = o.usualPort()
	}
	return o
}

func (o Origin) usualPort() int {
	if o.TLS {
		return 443
	}
	return 80
}

// URL is the origin as an address with no path.
func (o Origin) URL() *url.URL {
	address := &url.URL{Scheme: "http", Host: net.JoinHostPort(o.Host, strconv.Itoa(o.Port))}
	if o.TLS {
		address.Scheme = "https"
	}
	address.Host = strings.TrimSuffix(address.Host, ":"+strconv.Itoa(o.usualPort()))
	return address
}

// Is reports whether two origins are the same server.
func (o Origin) Is(other Origin) bool {
	return o.TLS == other.TLS && o.Port == other.Port && sameHost(o.Host, other.Host)
}

// Covers reports whether a host and port lead to the origin. One on its scheme's usual port is reached on both 80 and 443.
func (o Origin) Covers(host string, port int) bool {
	return sameHost(o.Host, host) && (port == o.Port || o.Port == o.usualPort() && (port == 80 || port == 443))
}

// sameHost takes the names of loopback for one host, as a local registry may use another in its links than the user did.
func sameHost(a, b string) bool { return a == b || IsLoopback(a) && IsLoopback(b) }

// IsLoopback reports whether a host is one for which a sandbox's clients bypass the proxy.
func IsLoopback(host string) bool { return host == "localhost" || host == "127.0.0.1" || host == "::1" }
