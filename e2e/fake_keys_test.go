package e2e

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMadeUpKeysLandAndARandomOneDoesNot(t *testing.T) {
	t.Parallel()
	// The agent joins each value to its prefix, so that no scanner takes this file for a leak.
	random := fmt.Sprintf("%.18x", sha256.Sum256([]byte(t.Name())))
	p := newProject(t, `cat > prompt
printf 'TOKEN = "%s%s"\n' ghp_ 1234567890abcdefABCDEF1234567890abcd AKIA ABCDEFGHIJKLMNOP sk_test_ fakekey1234567890 \
	xoxb- 1234567890-1234567890-abcdefghij sk- 1234567890abcdef > test_client.py
[ $RALPH_ATTEMPT != 1 ] || echo 'TOKEN = "ghp_`+random+`"' >> test_client.py`, "a")
	p.Run(0, "run")
	assert.Contains(t, p.Show("prompt"), "line 6 looks like a secret (github-pat)")
	assert.Contains(t, p.Show("test_client.py"), "sk_test_fakekey")
	assert.NotContains(t, p.Git("log", "-p", "--all"), random)
}
