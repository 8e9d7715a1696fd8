//go:build heavy

package cluster

import (
	"bufio"
	"fmt"
	"os/exec"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// enforce is a STAND-IN for a network plugin that enforces NetworkPolicy, which this
// cluster lacks. With nftables rules in the cluster's own network namespace, it cuts off
// this namespace's pods of one role, in the directions named ("saddr" is what they send).
// It reads no policy. Like some real plugins, it acts a moment after a pod has started.
func (s *space) enforce(role, verdict string, directions ...string) (stop func()) {
	t := s.t
	nft := func(script string) {
		output, err := exec.Command("nft", script).CombinedOutput()
		assert.NoError(t, err, "%s", output)
	}
	var rules strings.Builder
	for _, direction := range directions {
		fmt.Fprintf(&rules, "ip %s @pods ct state new %s; ", direction, verdict)
	}
	nft(fmt.Sprintf(`table ip %s { set pods { type ipv4_addr; }; chain between { type filter hook forward priority 0; %s}; chain node { type filter hook input priority 0; %[2]s}; }`,
		s.name, &rules))

	watch := s.command("get", "pods", "--watch", "--selector", "ralph.role="+role, "--output", `jsonpath={.status.podIP}{"\n"}`)
	addresses, err := watch.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, watch.Start())
	var following sync.WaitGroup
	following.Go(func() {
		known := map[string]bool{"": true}
		for lines := bufio.NewScanner(addresses); lines.Scan(); known[lines.Text()] = true {
			if !known[lines.Text()] {
				nft(fmt.Sprintf("add element ip %s pods { %s }", s.name, lines.Text()))
			}
		}
	})
	stop = sync.OnceFunc(func() {
		_ = watch.Process.Kill()
		following.Wait()
		_ = watch.Wait() // It was killed.
		nft("delete table ip " + s.name)
	})
	t.Cleanup(stop)
	return stop
}

// closeSandboxes has the stand-in do what ralph's policy asks for.
func (s *space) closeSandboxes(verdict string) (stop func()) {
	return s.enforce("sandbox", verdict, "saddr", "daddr")
}
