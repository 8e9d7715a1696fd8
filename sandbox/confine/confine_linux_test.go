package confine

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil/need"
	"ralph/policy"
)

// machine is a folder of made-up programs before the real PATH, and a free folder.
type machine struct {
	t          *testing.T
	root, work string
}

func newMachine(t *testing.T) machine {
	if !Supported() {
		need.Missing(t, ErrUnsupported.Error())
	}
	m := machine{t: t, root: t.TempDir(), work: t.TempDir()}
	m.prepare(`mkdir bin lib alternatives shims
		for name in bin/tool bin/other lib/tool.real lib/helper; do cp /bin/sh $name; done
		ln bin/tool bin/hard
		ln -s tool bin/soft
		ln -s ../lib/tool.real alternatives/chosen
		ln -s ../alternatives/chosen bin/chosen
		ln -s "$(command -v sh)" bin/applet
		printf '#!/usr/bin/env other\necho interpreted\n' >bin/script
		chmod +x bin/script`)
	return m
}

func (m machine) prepare(script string) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = m.root
	output, err := cmd.CombinedOutput()
	require.NoError(m.t, err, "%s", output)
}

func (m machine) jail(rules policy.Commands) *Jail {
	path := strings.Join([]string{m.work + "/bin", m.root + "/shims", m.root + "/bin", os.Getenv("PATH")}, ":")
	jail, err := New(rules, path, m.t.TempDir(), []string{m.work})
	require.NoError(m.t, err)
	return jail
}

func (m machine) run(jail *Jail, script string) (output string, code int) {
	var out strings.Builder
	cmd := exec.Command("/bin/sh", "-c", script)
	cmd.Dir, cmd.Stdout, cmd.Stderr = m.work, &out, &out
	cmd.Env = append(os.Environ(), "PATH="+jail.Path(), "ROOT="+m.root, "TMPDIR="+m.work)
	require.NoError(m.t, jail.Start(cmd))
	if _, exited := errors.AsType[*exec.ExitError](cmd.Wait()); !exited {
		require.True(m.t, cmd.ProcessState.Success())
	}
	return out.String(), cmd.ProcessState.ExitCode()
}

func strict(t testing.TB, named ...string) policy.Commands {
	return commandsAt(t, policy.Strict, named...)
}

func commandsAt(t testing.TB, level policy.Level, named ...string) policy.Commands {
	p, err := policy.New(policy.Settings{Level: level})
	require.NoError(t, err)
	return p.Commands(named)
}

func TestRefusedProgramIsOutOfReachByAnyName(t *testing.T) {
	m := newMachine(t)
	loaders, err := filepath.Glob("/lib*/ld-*.so.*")
	require.NoError(t, err)
	require.NotEmpty(t, loaders)
	ways := map[string]string{
		"name":    "$(basename PROGRAM) -c :",
		"path":    "$ROOT/PROGRAM -c :",
		"loader":  loaders[len(loaders)-1] + " $ROOT/PROGRAM -c :",
		"copy":    "rm -f mine; cp $ROOT/PROGRAM mine",
		"link":    "rm -f mine; ln -L $ROOT/PROGRAM mine && ./mine -c :",
		"symlink": "ln -sf $ROOT/PROGRAM mine; ./mine -c :",
	}
	for list, rules := range map[string]policy.Commands{"deny": {Deny: []string{"tool", "chosen"}}, "allow": strict(t, "other")} {
		jail := m.jail(rules)
		for way, script := range ways {
			for _, program := range []string{"bin/tool", "bin/hard", "bin/soft", "bin/chosen", "lib/tool.real"} {
				output, code := m.run(jail, strings.ReplaceAll(script, "PROGRAM", program))
				assert.NotZero(t, code, "%s list, %s by %s: %s", list, program, way, output)
			}
			// The made-up folder is as closed to new hard links as a read-only mount.
			if way != "link" {
				output, code := m.run(jail, strings.ReplaceAll(script, "PROGRAM", "bin/other"))
				assert.Zero(t, code, "%s list, control by %s: %s", list, way, output)
			}
		}
	}
	_, err = os.ReadFile(m.root + "/bin/tool")
	assert.NoError(t, err, "the caller stays free")
}

func TestOrdinaryWorkGoesOn(t *testing.T) {
	m := newMachine(t)
	for _, rules := range []policy.Commands{{Deny: []string{"tool", "chosen", "applet"}}, strict(t, "script")} {
		jail := m.jail(rules)
		for _, script := range []string{
			"echo one | tail -n 1 >/dev/null",
			"mkdir -p a b && touch a/f && ln -f a/f b/linked",
			"git init -q . && echo $$ >f && git add f && git -c user.name=n -c user.email=n@example.test commit -qm m && git gc -q",
			"script",
			"$ROOT/lib/helper -c :",
			"mkdir -p bin && cp /bin/sh bin/tool && tool -c : && rm bin/tool",
			"ls $ROOT/bin && cat /etc/passwd /proc/self/status",
		} {
			output, code := m.run(jail, script)
			assert.Zero(t, code, "%s: %s", script, output)
		}
		assert.Empty(t, jail.Denied())
	}
}

// mv would hide the failure, by copying when it cannot rename.
func TestRenameAcrossFolders(t *testing.T) {
	m := newMachine(t)
	jail := m.jail(policy.Commands{Deny: []string{"tool"}})

	output, code := m.run(jail, "mkdir -p a/inner b && ls -di a/inner && mv a/inner b && ls -di b/inner")
	require.Zero(t, code, output)
	fields := strings.Fields(output)
	assert.Equal(t, fields[0], fields[2], "the inode")
}

func TestDenialIsExplainedAndRecorded(t *testing.T) {
	m := newMachine(t)
	jail := m.jail(policy.Commands{Deny: []string{"tool", "applet", "absent"}})

	_, code := m.run(jail, "command -v tool && ! command -v absent")
	assert.Zero(t, code)
	assert.Empty(t, jail.Denied(), "a probe only looks")

	output, code := m.run(jail, "tool; applet; tool")
	assert.Equal(t, 126, code)
	assert.Contains(t, output, "safety.allow_commands")
	assert.Equal(t, []string{"tool", "applet"}, jail.Denied())
	assert.Empty(t, jail.Denied())
}

func TestRecordIsNotTrusted(t *testing.T) {
	m := newMachine(t)
	jail := m.jail(policy.Commands{Deny: []string{"tool"}})
	record := jail.stubs.record
	elsewhere := filepath.Join(m.work, "elsewhere")
	require.NoError(t, os.WriteFile(elsewhere, []byte("tool\n"), 0o600))
	for name, spoil := range map[string]func() error{
		"FIFO":    func() error { return syscall.Mkfifo(record, 0o600) },
		"folder":  func() error { return os.MkdirAll(record+"/inner", 0o700) },
		"symlink": func() error { return os.Symlink(elsewhere, record) },
		"noise":   func() error { return os.WriteFile(record, []byte(strings.Repeat("\x1b[2Jother\n", 1<<16)), 0o600) },
	} {
		require.NoError(t, spoil())
		assert.Empty(t, jail.Denied(), name)
		m.run(jail, "tool")
		assert.Equal(t, []string{"tool"}, jail.Denied(), "after a %s", name)
	}
}

func TestAllowedPathInAFreeFolderAllowsNothingElse(t *testing.T) {
	m := newMachine(t)
	require.NoError(t, os.Symlink(m.root+"/bin/tool", m.work+"/link"))
	jail := m.jail(strict(t, m.work+"/link", m.root+"/bin/other"))

	_, code := m.run(jail, "./link -c :")
	assert.Equal(t, 126, code)
	_, code = m.run(jail, "other -c :")
	assert.Zero(t, code)
}

func TestShimsReachOnlyAllowedPrograms(t *testing.T) {
	m := newMachine(t)
	m.prepare(`mkdir -p versions/1/bin
		printf '#!/bin/sh\nexec "$ROOT/versions/1/bin/$@"\n' >bin/pyenv
		for name in wanted unwanted; do
			cp bin/other versions/1/bin/$name
			printf '#!/bin/sh\nexec pyenv %s "$@"\n' $name >shims/$name
		done
		chmod +x bin/pyenv shims/*`)
	jail := m.jail(strict(t, "wanted"))

	output, code := m.run(jail, "wanted -c :")
	assert.Zero(t, code, output)
	_, code = m.run(jail, "pyenv unwanted -c :")
	assert.Equal(t, 126, code)
}

func TestCompilerKeepsItsHelpers(t *testing.T) {
	if _, err := exec.LookPath("gcc"); err != nil {
		need.Missing(t, "needs gcc")
	}
	m := newMachine(t)
	const build = "echo 'int main(void) { return 0; }' >a.c && gcc a.c && ./a.out"

	output, code := m.run(m.jail(strict(t, "gcc")), build)
	assert.Zero(t, code, output)
	_, code = m.run(m.jail(strict(t)), build)
	assert.Equal(t, 126, code)
}

func TestNoRulesChangeNothing(t *testing.T) {
	m := newMachine(t)
	jail, err := New(policy.Commands{}, m.root+"/bin", t.TempDir(), nil)
	require.NoError(t, err)

	_, code := m.run(jail, "tool -c :")
	assert.Zero(t, code)
	assert.Equal(t, m.root+"/bin", jail.Path())
	assert.Empty(t, jail.Denied())
}

func BenchmarkNew(b *testing.B) {
	for _, level := range []policy.Level{policy.Moderate, policy.Strict} {
		b.Run(level.String(), func(b *testing.B) {
			rules := commandsAt(b, level, "go", "node", "npm")
			for b.Loop() {
				b.StopTimer()
				scratch := b.TempDir()
				b.StartTimer()
				jail, err := New(rules, os.Getenv("PATH"), scratch, nil)
				require.NoError(b, err)
				require.NoError(b, jail.ruleset.Close())
			}
		})
	}
}
