package doctor

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"ralph/internal/ui"
	"ralph/policy"
)

func (c Checker) privileges(ctx context.Context) (Finding, error) {
	got, err := c.try(ctx, `
		has() { grep -Eq "^$1:[[:space:]]*$2\$" /proc/self/status; }
		has CapEff '0+' || { echo it has capabilities; exit; }
		has NoNewPrivs 1 || { echo it can gain privileges; exit; }
		has Seccomp 2 || { echo it has no seccomp filter; exit; }
		grep -Eq '^[^ ]+ / [^ ]+ ro[, ]' /proc/self/mounts || echo its root is writable`, 0)
	return finding("Privileges", got.OK() && got.last == "",
		"no capabilities and no way to gain any, seccomp, a read-only root", got.last), err
}

func (c Checker) files(ctx context.Context) (Finding, error) {
	got, err := c.try(ctx, "for path in "+ui.Command(c.Private...)+`; do [ ! -e "$path" ] || echo "$path"; done`, 0)
	return finding("Host files", got.OK() && got.last == "",
		"your repository and ralph's state are out of sight", "the sandbox sees "+got.last), err
}

// network tries to reach a listener on the host's loopback, directly and through the gateway. Both must fail.
func (c Checker) network(ctx context.Context) (Finding, error) {
	if c.OpenNetwork != nil {
		return Finding{"Network", NotInForce, c.OpenNetwork.Error()}, nil
	}
	closed, interfaces := "a port of the host was refused", `
		for device in /sys/class/net/*; do
			case $device in */lo) ;; *) ! grep -q up "$device/operstate" || echo "it has the interface ${device##*/}" ;; esac
		done`
	if c.Probed {
		closed, interfaces = "a sandbox could neither reach another pod nor be reached, while two other pods could talk", ""
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return Finding{}, err
	}
	var reached atomic.Bool
	handler := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) })
	server := http.Server{ReadHeaderTimeout: time.Minute, Handler: handler}
	go server.Serve(listener) //nolint:errcheck // it ends with Close
	defer server.Close()

	got, err := c.try(ctx, fmt.Sprintf(`
		git ls-remote http://%[1]s/
		no_proxy= NO_PROXY= git ls-remote http://%[1]s/ 2>&1 | grep -q 403 || echo the gateway did not refuse a request`,
		listener.Addr())+interfaces, 0)
	if reached.Load() {
		got.last = "it reached a port of the host"
	}
	reach := map[policy.Level]string{
		policy.Minimal:  "the model and any public host",
		policy.Moderate: "the model, your package registries and safety.allow_hosts",
		policy.Strict:   "the model and safety.allow_hosts, and the registries for setup",
	}
	return finding("Network", got.OK() && got.last == "", closed+"; the gateway allows "+reach[c.Policy.Level], got.last), err
}

// commands runs a refused program by its full path. That bypasses the stubs on PATH, and so tests the kernel's rule.
func (c Checker) commands(ctx context.Context) (Finding, error) {
	const subject = "Commands"
	rules := c.Policy.Commands(c.Programs)
	if !rules.Restricts() {
		return off(subject), nil
	} else if !c.Confined {
		return Finding{subject, NotInForce, "that needs Linux 5.19 or later, with Landlock on"}, nil
	}
	list, names := "the deny list", rules.Deny
	if allow := rules.Allow; allow != nil {
		unlisted := slices.DeleteFunc([]string{"curl", "wget", "perl"}, func(name string) bool { return slices.Contains(allow, name) })
		list, names = "the allow list", append(unlisted, names...)
	}
	got, err := c.try(ctx, "for name in "+ui.Command(names...)+`; do
			for program in "/usr/bin/$name" "/bin/$name"; do
				[ -f "$program" ] || continue
				"$program" --version >/dev/null </dev/null
				code=$?; echo "$program"; exit $code
			done
		done`, 0)
	if got.OK() && got.last == "" {
		return Finding{subject, InForce, list + "; the image has none of the programs that were to be tried"}, err
	}
	const cannotExecute = 126
	return finding(subject, got.Code == cannotExecute,
		list+"; the kernel refused "+got.last, got.last+" ran, and is refused only by name"), err
}
