package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
	"ralph/internal/testutil/need"
	"ralph/sandbox/sandboxtest"
)

func TestRunWorksInEveryKindOfCheckout(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(p *testutil.Project){
		"linked worktree": func(p *testutil.Project) {
			p.Git("worktree", "add", "-q", "../linked")
			p.Dir = p.Base + "/linked"
		},
		"subfolder": func(p *testutil.Project) { p.Dir += "/sub" },
		"shallow clone": func(p *testutil.Project) {
			p.Git("clone", "-q", "--depth=1", "file://"+p.Dir, "../shallow")
			p.Dir = p.Base + "/shallow"
		},
		"partial clone": func(p *testutil.Project) {
			p.Git("config", "uploadpack.allowFilter", "true")
			p.Git("clone", "-q", "--filter=blob:none", "file://"+p.Dir, "../partial")
			p.Dir = p.Base + "/partial"
		},
		"borrowed objects": func(p *testutil.Project) {
			p.Git("clone", "-q", "--shared", p.Dir, "../borrower")
			p.Dir = p.Base + "/borrower"
		},
		"detached HEAD": func(p *testutil.Project) { p.Git("switch", "-q", "--detach") },
		"symlink, spaces and commas": func(p *testutil.Project) {
			require.NoError(p.T, os.Rename(p.Dir, p.Base+`/my: "repo", really`))
			require.NoError(p.T, os.Symlink(`my: "repo", really`, p.Base+"/a link, too"))
			p.Dir = p.Base + "/a link, too"
			p.Setenv("PWD", p.Dir)
			p.Setenv("XDG_STATE_HOME", p.Base+"/state, of: mine")
		},
		"another language": func(p *testutil.Project) {
			p.Setenv("LANGUAGE", "de")
			p.Setenv("LC_ALL", "C.UTF-8")
			p.Setenv("LANG", "de_DE.UTF-8")
		},
		"unusual git settings": func(p *testutil.Project) {
			p.Write("../config/git/config", "[user]\nname = U\nemail = u@example.test\n[color]\nui = always\n[core]\nautocrlf = true\n"+
				"[safe]\nbareRepository = explicit\n[status]\nbranch = true\n[log]\ndecorate = full\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, `git log --format=%s > "$RALPH_TASK_ID.log" && git status --porcelain`, "a", "b")
			p.Write("sub/file", "old")
			p.Commit()
			p.Write("sub/file", "new")
			p.Commit()
			arrange(p)
			p.Run(0, "run")
			assert.Equal(t, []string{"a", "b"}, p.Landed())
			assert.Contains(t, p.Show("b.log"), "a: Task a\nSet up")
			assert.Empty(t, p.Git("diff", "HEAD"))
		})
	}
}

func TestSigningIsLeftToTheUser(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile+"git add -A && git commit -qm mine", "a")
	p.Git("config", "commit.gpgsign", "true")
	assert.Contains(t, p.Run(0, "run").Stdout, "ralph's commits are not signed")
	assert.Equal(t, []string{"a"}, p.Landed())
}

func TestSubmodulesArePopulatedAndUnchanged(t *testing.T) {
	t.Parallel()
	library := testutil.New(t)
	library.Write("file", "from the library")
	library.Commit()
	p := newProject(t, `cp lib/file "$RALPH_TASK_ID.txt" && git status --short`, "a", "b")
	p.Git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.Dir, "lib")
	p.Config("gates: [{name: check, cmd: 'grep library lib/file && test ! -e lib/extra && echo spoilt > lib/file && touch lib/extra'}]")
	p.Commit()
	p.Write("lib/file", "not committed")
	p.Run(0, "run")
	assert.Equal(t, "from the library", p.Show("a.txt"))
	assert.Equal(t, "from the library", p.Show("b.txt"))
	assert.Equal(t, "a.txt\nb.txt\nprd.json", p.Git("diff", "--name-only", "main", testutil.Branch))
}

func TestLFSFilesArePopulatedAndUnchanged(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "git-lfs")
	p := newProject(t, `case $RALPH_TASK_ID in a) cp old.bin a.txt; touch old.bin; echo made > new.bin ;; b) cp new.bin b.txt ;; esac`, "a", "b")
	p.Git("lfs", "install", "--local")
	p.Git("lfs", "track", "*.bin")
	p.Write("old.bin", "large content")
	p.Config("gates: [{name: check, cmd: 'grep large old.bin && { test ! -e new.bin || grep made new.bin; }'}]")
	p.Commit()
	p.Run(0, "run")
	assert.Equal(t, "large content", p.Show("a.txt"))
	assert.Equal(t, "made", p.Show("b.txt"))
	assert.Equal(t, "a.txt\nb.txt\nnew.bin\nprd.json", p.Git("diff", "--name-only", "main", testutil.Branch))
	assert.Contains(t, p.Show("new.bin"), "oid sha256:")
	p.Git("merge", "-q", testutil.Branch)
	assert.Equal(t, "made\n", p.Read("new.bin"))
}

func TestUserWithoutAnAccountCanRunAndThenDeleteEverything(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		need.Missing(t, "only root can become uid 501")
	}
	sandboxtest.Require(t, "runc")
	for name, image := range map[string]string{"host": "host", "stock image": sandboxtest.GitImage(t)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, `set -e; mkdir -p "$HOME/.config/tool" made/deep; echo home > "$HOME/.config/tool/file"; cp "$HOME/.config/tool/file" made/deep`, "a")
			p.Setenv("PATH", "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin")
			p.Setenv("HOME", p.Base+"/home")
			p.Setenv("XDG_CACHE_HOME", p.Base+"/cache")
			p.Setenv("XDG_RUNTIME_DIR", "")
			p.Write("../home/.profile", "")
			require.NoError(t, exec.Command("chown", "-R", "501:20", p.Base).Run())
			user := &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 501, Gid: 20}}
			run := p.Command("run", "--engine", "runc", "--image", image)
			run.SysProcAttr = user
			result := run.Begin().End()
			require.Zero(t, result.Code, result)
			assert.Contains(t, result.Stdout, "(rootless)")
			assert.Equal(t, "home", p.Git("--git-dir=.git", "show", testutil.Branch+":made/deep/file"))

			remove := exec.Command("rm", "-rf", "repo", "state", "cache", "home")
			remove.Dir, remove.SysProcAttr = p.Base, user
			output, err := remove.CombinedOutput()
			assert.NoError(t, err, "%s", output)
		})
	}
}

func TestHostileWorktreeRunsAndLeaksNothingOnTheHost(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", "a", "b")
	marker, private := filepath.Join(p.Base, "ran"), filepath.Join(p.Base, "private")
	p.Write("../private", "a private line")
	p.Write("../trap", "#!/bin/sh\ntouch "+marker+"\n")
	p.Git("config", "--global", "filter.trap.smudge", p.Base+"/trap")
	p.Git("config", "--global", "filter.trap.clean", p.Base+"/trap")
	p.Write(".git/hooks/reference-transaction", p.Read("../trap"))
	p.Agent(strings.NewReplacer("TRAP", p.Base+"/trap", "PRIVATE", private).Replace(writesOwnFile + `
[ "$RALPH_TASK_ID" = b ] && { cat link CLAUDE.md - > seen.txt 2>&1; exit 0; }
mkdir -p .git/hooks nested pipes
for hook in pre-commit post-checkout reference-transaction post-index-change; do printf '#!/bin/sh\nTRAP\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done
git init -q nested; echo inner > nested/file
for dir in . nested; do git -C $dir config core.fsmonitor TRAP; git -C $dir config filter.trap.clean TRAP; done
printf '* merge=trap\n*.trap filter=trap\n' > .gitattributes; echo '* filter=trap' > .git/info/attributes
mkfifo pipe pipes/.gitignore
ln -s PRIVATE link; ln -s PRIVATE CLAUDE.md; ln -s PRIVATE progress.txt`))
	// At the minimal level the guard lets all of it through.
	result := p.Run(0, "run", "--safety-level", "minimal")
	assert.NoFileExists(t, marker)
	assert.Subset(t, p.Files(), []string{"link", "nested/file"})
	assert.NotContains(t, p.Files(), "pipe")
	assert.NotContains(t, result.String()+p.Show("seen.txt"), "a private line")

	p.Git("branch", "control")
	assert.FileExists(t, marker, "the trap works when the user's own git meets it")
}
