package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/testutil"
)

func TestAgentsCannotReadTheSubmodulesAndLFSFilesOfAnotherBranch(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "git-lfs")
	p := newProject(t, `{ git cat-file --batch-all-objects --batch; find /.ralph/store/lfs -type f | xargs -r cat; } | grep -a -c '^private$' > count
cat shared.bin > copy`, "a")
	p.Git("lfs", "install", "--local")
	p.Git("lfs", "track", "*.bin")
	p.Write("shared.bin", "shared\n")
	p.Commit()
	p.Write("../module/secret", "private\n")
	for _, args := range [][]string{{"init", "-q"}, {"add", "-A"}, {"commit", "-qm", "Add a secret"}} {
		p.Git(append([]string{"-C", "../module"}, args...)...)
	}
	p.Git("switch", "-qc", "private")
	p.Git("-c", "protocol.file.allow=always", "submodule", "-q", "add", p.Base+"/module")
	p.Write("secret.bin", "private\n")
	p.Commit()
	p.Run(0, "run", "--branch=other")
	assert.Equal(t, "2", p.Git("show", "other:count"), "control")

	p.Git("switch", "-q", "main")
	p.Run(0, "run")
	assert.Equal(t, "0", p.Show("count"))
	assert.Equal(t, "shared", p.Show("copy"))
}
