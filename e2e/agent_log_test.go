package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
)

func (a realAgent) logsWholeCommands(t *testing.T) {
	p := modelProject(t, "", "a")
	long := strings.Repeat("long-", 100) + "end"
	// The command holds no key, and prints one.
	a.api.serve(p, doing("echo "+long+" > a.txt\nseq 7001 7100\necho "+providerKeyStart+"$(echo "+providerKeyEnd+")\nexit 3"))

	result := p.Run(0, a.run(p, "--json")...)

	logs := p.Run(0, "logs", "--only", "agent").Stdout
	assert.Regexp(t, `(?s)tool: [^\n]*`+long+` > a.txt\n\[ralph\] +seq 7001 7100\n.*(result|error):\n.* 7001\n.* 7050\n.* 7100\n`, logs)
	assert.Contains(t, logs, " [redacted]\n")
	assert.NotContains(t, logs, providerKey)
	actions := p.Events(result, journal.AgentAction)
	require.Len(t, actions, 3, "results are no events")
	assert.Regexp(t, `^.{150,197}\.\.\.$`, actions[1].Message)
}
