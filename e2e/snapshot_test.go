package e2e

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
)

// randomEdits is a script of the things that an agent may do to files. Many of its commands fail, in the same way wherever it runs.
func randomEdits(random *rand.Rand, count int) string {
	path := func() string {
		names := []string{"a", "a.b", "b", "b.log", "build", ":(top)*", "é x"}
		parts := []string{"play"}
		for range 1 + random.IntN(3) {
			parts = append(parts, names[random.IntN(len(names))])
		}
		return "'" + strings.Join(parts, "/") + "'"
	}
	edits := []string{
		`mkdir -p "$(dirname A)"; echo N > A`, `mkdir -p "$(dirname A)"; printf 'N\r\n' >> A`, `rm -rf A`, `mv -T A B`,
		`rm -rf A; mkdir -p A; echo N > A/a`, `rm -rf A; echo N > A`, `rm -rf A; ln -s nowhere/N A`, `test -f A && chmod +x A`,
		`test -f A && mkdir -p build && ln -f A build/link && echo N >> build/link`,
	}
	var script strings.Builder
	for range count {
		fill := strings.NewReplacer("A", path(), "B", path(), "N", strconv.Itoa(10+random.IntN(90)))
		fmt.Fprintf(&script, "(%s) 2>/dev/null\n", fill.Replace(edits[random.IntN(len(edits))]))
	}
	return script.String() + "true\n"
}

// The guest works out changes without git where it can.
func TestEachCommitIsWhatGitMakesOfTheSameEdits(t *testing.T) {
	t.Parallel()
	for _, padding := range []int{0, 5000} {
		t.Run(strconv.Itoa(padding), func(t *testing.T) {
			t.Parallel()
			const tasks = 12
			p, random := testutil.New(t), rand.New(rand.NewPCG(uint64(padding), 1))
			for i := range padding {
				p.Write(fmt.Sprintf("padding/%d/%d", i/500, i), "")
			}
			var ids []string
			for i := range tasks {
				ids = append(ids, strconv.Itoa(i))
				script := randomEdits(random, 25) + fmt.Sprintf("mkdir -p play; echo %d > play/step\n", i)
				if i == tasks/2 {
					script += "for i in $(seq 150); do touch play/$i.log; done\n"
				}
				p.Write("edits/"+ids[i], script)
			}
			// A repository in a folder that is tracked already hides nothing there.
			p.Write("lib/old", "")
			p.Write("edits/1", p.Read("edits/1")+"git init -q lib; echo new > lib/new\n")
			p.Write(".gitignore", "*.log\nbuild/\n")
			p.Write(".gitattributes", "a text=auto\n")
			p.Tasks(ids...)
			// Agents and gates both insist that git sees exactly the commit in their workspace.
			const clean = `test -z "$(git status --porcelain)"`
			p.Agent(clean + " || exit\nsh edits/$RALPH_TASK_ID\n")
			p.Config("gates: [{name: clean, cmd: '" + clean + "'}]\n")
			p.Commit()
			p.Run(0, "run")

			commits := strings.Fields(p.Git("rev-list", "--reverse", "main..ralph/test"))
			require.Len(t, commits, tasks)
			for i, commit := range commits {
				edit := exec.Command("sh", "edits/"+ids[i])
				edit.Dir = p.Dir
				require.NoError(t, edit.Run())
				p.Git("add", "-A")
				assert.Empty(t, p.Git("diff", "--cached", "--raw", commit, "--", ".", ":!prd.json"), "task %d", i)
			}
		})
	}
}

func TestGateThatRewritesAFileOfALargeProjectIsNoticed(t *testing.T) {
	t.Parallel()
	p := newProject(t, `echo "$RALPH_TASK_ID" > state`, "keeps", "rewrites")
	for i := range 5000 {
		p.Write(fmt.Sprintf("padding/%d/%d", i/500, i), "")
	}
	p.Config("gates: [{name: format, cmd: 'if grep -s rewrites state; then echo > padding/3/1500; fi'}]\nlimits: {attempts_per_task: 1}\n")
	p.Commit()
	assert.Contains(t, p.Run(3, "run").Stdout, "the gates change tracked files")
	assert.Equal(t, []string{"keeps"}, p.Landed())
}

func TestCachesOfNodeToolsInTheTemporaryFolderOutliveTheContainer(t *testing.T) {
	t.Parallel()
	p := newProject(t, `for dir in /tmp/jest_* /tmp/other; do mkdir -p $dir/; echo $RALPH_TASK_ID >> $dir/seen; cat $dir/seen; done > $RALPH_TASK_ID.saw`, "a", "b")
	p.Write("package.json", "{}")
	p.Config("setup: []\ngates: []\n")
	p.Commit()
	p.Run(0, "run")
	assert.Equal(t, "a\nb\nb", p.Show("b.saw"))
}
