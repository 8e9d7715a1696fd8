package images

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/sandbox"
)

var someone = sandbox.User{UID: 501, GID: 20}

// makeHome makes a home with the given entries, in which ~ stands for it. An
// entry is "a -> b" for a symlink, "a = text" for a plain file, or else a program.
func makeHome(t *testing.T, entries ...string) (expand func(string) string) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	expand = strings.NewReplacer("~", home).Replace
	t.Setenv("HOME", home)
	for _, name := range []string{"XDG_DATA_HOME", "XDG_CONFIG_HOME", "GOROOT", "JAVA_HOME", "CONDA_PREFIX", "MISE_GLOBAL_CONFIG_FILE"} {
		t.Setenv(name, "")
	}
	for _, m := range managers {
		t.Setenv(m.variable, "")
	}
	for _, entry := range entries {
		path, rest, _ := strings.Cut(expand(entry), " ")
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(rest, "-> "); ok {
			require.NoError(t, os.Symlink(target, path))
		} else if text, ok := strings.CutPrefix(rest, "= "); ok {
			require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
		} else {
			require.NoError(t, os.WriteFile(path, []byte("program"), 0o755))
		}
	}
	return expand
}

// read returns what a container on the image would find in a file, or "".
func read(image sandbox.Image, path string) string {
	onHost := func(path string) string {
		source, depth := filepath.Join(image.Ref, path), 0
		for _, mount := range image.Mounts {
			if within(path, mount.Target) && len(mount.Target) > depth {
				source, depth = filepath.Join(mount.Source, path[len(mount.Target):]), len(mount.Target)
			}
		}
		return source
	}
	at := "/"
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if target, err := os.Readlink(onHost(filepath.Join(at, name))); err != nil {
			at = filepath.Join(at, name)
		} else if rest = target + "/" + rest; filepath.IsAbs(target) {
			at = "/"
		}
	}
	content, _ := os.ReadFile(onHost(at))
	return string(content)
}

func TestHostView(t *testing.T) {
	for name, c := range map[string]struct {
		path          string
		hidden        []string
		shown, secret []string
		env           []string
	}{
		"a link to a single program": {
			path:   "~/.local/bin",
			shown:  []string{"~/.local/share/claude/versions/2.1", "~/.local/bin/claude -> ~/.local/share/claude/versions/2.1", "~/.local/lib/python3/site.py"},
			secret: []string{"~/.local/share/claude/token", "~/.local/share/keyrings/login"},
		},
		"a chain of links": {
			path:   "~/bin",
			shown:  []string{"~/tools/1/tool", "~/tools/current -> 1/tool", "~/bin/tool -> ../tools/current"},
			secret: []string{"~/tools/1/.env", "~/lib/notes"},
		},
		"links to what is no program": {
			path: "~/bin",
			secret: []string{
				"~/notes = private", "~/bin/notes -> ../notes", "~/.ssh/key", "~/bin/key -> ../.ssh/key",
				"~/documents/file", "~/bin/documents -> ../documents", "~/bin/home -> ~", "~/bin/root -> /",
			},
		},
		"node_modules/.bin": {
			path:   "~/tools/node_modules/.bin",
			shown:  []string{"~/tools/node_modules/a/cli.js", "~/tools/node_modules/.bin/a -> ../a/cli.js", "~/tools/node_modules/b/index.js"},
			secret: []string{"~/tools/.npmrc"},
		},
		"nvm": {
			path:   "~/.nvm/versions/node/v22/bin",
			shown:  []string{"~/.nvm/versions/node/v22/bin/node", "~/.nvm/versions/node/v22/lib/node_modules/npm/index.js"},
			secret: []string{"~/.nvm/versions/node/v22/etc/npmrc", "~/.npmrc"},
		},
		"Go": {
			path:   "~/sdk/go/bin:~/go/bin",
			shown:  []string{"~/sdk/go/bin/go", "~/sdk/go/pkg/tool/compile", "~/sdk/go/src/fmt/print.go", "~/go/bin/gopls"},
			secret: []string{"~/go/src/private/main.go", "~/go/pkg/mod/private/main.go"},
		},
		"rustup": {
			path:   "~/.cargo/bin",
			shown:  []string{"~/.cargo/bin/rustup", "~/.rustup/toolchains/stable/bin/rustc", "~/.rustup/settings.toml"},
			secret: []string{"~/.cargo/credentials.toml", "~/.cargo/config.toml", "~/.pyenv/versions/unused/bin/python"},
			env:    []string{"RUSTUP_HOME=~/.rustup"},
		},
		"pyenv": {
			path:   "~/.pyenv/shims",
			shown:  []string{"~/.pyenv/shims/python", "~/.pyenv/libexec/pyenv", "~/.pyenv/versions/3.12/bin/python", "~/.pyenv/version"},
			secret: []string{"~/.pyenv/versions/3.12/pip.conf", "~/.pyenv/.git/config"},
			env:    []string{"PYENV_ROOT=~/.pyenv"},
		},
		"uv and one of its tools": {
			path: "~/.local/bin",
			shown: []string{
				"~/.local/bin/uv", "~/.local/share/uv/python/3.13/bin/python", "~/.local/share/uv/tools/ruff/bin/ruff",
				"~/.local/share/uv/tools/ruff/pyvenv.cfg", "~/.local/bin/ruff -> ~/.local/share/uv/tools/ruff/bin/ruff",
			},
			secret: []string{"~/.local/share/uv/credentials/credentials.toml"},
			env:    []string{"UV_PYTHON_INSTALL_DIR=~/.local/share/uv/python"},
		},
		"asdf": {
			path:   "~/.asdf/shims",
			shown:  []string{"~/.asdf/shims/node", "~/.asdf/installs/nodejs/22/bin/node", "~/.asdf/plugins/nodejs/bin/exec-env"},
			secret: []string{"~/.asdf/installs/nodejs/22/etc/npmrc"},
			env:    []string{"ASDF_DATA_DIR=~/.asdf"},
		},
		"volta": {
			path:  "~/.volta/bin",
			shown: []string{"~/.volta/bin/volta-shim", "~/.volta/tools/image/node/22/bin/node"},
			env:   []string{"VOLTA_HOME=~/.volta"},
		},
		"a conda environment": {
			path:   "~/conda/envs/app/bin",
			shown:  []string{"~/conda/envs/app/bin/python", "~/conda/envs/app/lib/libz.so"},
			secret: []string{"~/conda/envs/app/.condarc", "~/conda/envs/app/etc/conda/activate.d/env.sh", "~/conda/envs/other/bin/python"},
		},
		"folders that are too broad": {
			path:   "~:/:~/..:~/.config:~/.local:~/link:/etc:/tmp",
			secret: []string{"~/program", "~/.config/gh/hosts.yml", "~/.local/share/token", "~/link -> ~"},
		},
		"a hidden folder on PATH": {
			path:   "~/project/node_modules/.bin:~/bin:~/alias",
			hidden: []string{"~/project"},
			shown:  []string{"~/bin/other"},
			secret: []string{"~/project/node_modules/.bin/a", "~/project/run", "~/bin/run -> ../project/run", "~/alias -> project"},
		},
		"a hidden folder that links to the outside": {
			path:   "~/project/bin",
			hidden: []string{"~/project"},
			secret: []string{"~/private/program", "~/project/bin -> ../private"},
		},
		"a hidden folder inside a shown one, named through a link": {
			path:   "~/tools",
			hidden: []string{"~/alias", "~/missing"},
			shown:  []string{"~/tools/tool", "~/tools/project-2/file"},
			secret: []string{"~/tools/project/file", "~/alias -> tools/project"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			expand := makeHome(t, append(c.shown, c.secret...)...)
			t.Setenv("PATH", expand(c.path))
			for i := range c.hidden {
				c.hidden[i] = expand(c.hidden[i])
			}
			view, err := Store{Dir: t.TempDir()}.Host(c.hidden, someone)
			require.NoError(t, err)
			for _, entry := range c.shown {
				assert.NotEmpty(t, read(view.Image, expand(strings.Fields(entry)[0])), entry)
			}
			for _, entry := range c.secret {
				assert.Empty(t, read(view.Image, expand(strings.Fields(entry)[0])), entry)
			}
			for _, entry := range c.env {
				assert.Contains(t, view.Image.Env, expand(entry))
			}
			for _, mount := range view.Image.Mounts {
				assert.False(t, mount.Writable || within(expand("~"), mount.Source) || mount.Source == "/etc", mount)
			}
		})
	}
}

func TestHostPathKeepsOnlyUsableEntries(t *testing.T) {
	expand := makeHome(t, "~/bin/a", "~/project/bin/a", "~/file")
	t.Chdir(expand("~"))
	t.Setenv("PATH", expand(".::bin:~/missing:~/file:~/project/bin:~/bin/:~/bin:/usr/bin"))
	view, err := Store{Dir: t.TempDir()}.Host([]string{expand("~/project")}, someone)
	require.NoError(t, err)
	assert.Contains(t, view.Image.Env, expand("PATH=~/bin:/usr/bin:/usr/local/bin:/bin"))
}

func TestHostMasksSocketsAndPipes(t *testing.T) {
	expand := makeHome(t, "~/bin/a")
	t.Chdir(expand("~/bin")) // the full path may be too long for a socket
	listener, err := net.Listen("unix", "socket")
	require.NoError(t, err)
	defer listener.Close()
	require.NoError(t, syscall.Mkfifo("pipe", 0o666))
	t.Setenv("PATH", expand("~/bin"))
	view, err := Store{Dir: t.TempDir()}.Host(nil, someone)
	require.NoError(t, err)

	var masked []string
	for _, mount := range view.Image.Mounts {
		if info, err := os.Stat(mount.Source); err == nil && info.Mode().IsRegular() && info.Size() == 0 && within(mount.Target, expand("~")) {
			masked = append(masked, filepath.Base(mount.Target))
		}
	}
	assert.Equal(t, []string{"pipe", "socket"}, masked)
}

func TestHostTakesOnlyVersionsFromMise(t *testing.T) {
	expand := makeHome(t, "~/.local/bin/mise", "~/.local/share/mise/installs/node/22/bin/node", "~/.tool-versions = go 1.26",
		"~/.config/mise/config.toml = [env]\nTOKEN = 'secret'\n[tools]\nnode = '22'\n[settings]\nother = 1\n")
	t.Setenv("PATH", expand("~/.local/bin"))
	view, err := Store{Dir: t.TempDir()}.Host(nil, someone)
	require.NoError(t, err)
	assert.Equal(t, "[tools]\nnode = '22'\n", read(view.Image, "/etc/mise/config.toml"))
	assert.Equal(t, "go 1.26", read(view.Image, sandbox.Home+"/.tool-versions"))
	assert.NotEmpty(t, read(view.Image, expand("~/.local/share/mise/installs/node/22/bin/node")))
	assert.Empty(t, read(view.Image, expand("~/.config/mise/config.toml")))
}

func TestHostDigestFollowsPrograms(t *testing.T) {
	expand := makeHome(t, "~/bin/a")
	require.NoError(t, os.Chtimes(expand("~/bin"), longAgo, longAgo))
	t.Setenv("PATH", expand("~/bin"))
	store := Store{Dir: t.TempDir()}
	digest := func() string {
		view, err := store.Host(nil, someone)
		require.NoError(t, err)
		return view.Image.Digest
	}
	before := digest()
	assert.Equal(t, before, digest())
	require.NoError(t, os.WriteFile(expand("~/bin/b"), nil, 0o755))
	assert.NotEqual(t, before, digest())
}

func TestHostRootIsReadableUnderAnyUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	view, err := Store{Dir: t.TempDir()}.Host(nil, someone)
	require.NoError(t, err)
	for path, want := range map[string]os.FileMode{"": 0o755, "etc": 0o755, "etc/passwd": 0o644} {
		info, err := os.Stat(filepath.Join(view.Image.Ref, path))
		require.NoError(t, err)
		assert.Equal(t, want, info.Mode().Perm(), path)
	}
}

func BenchmarkHost(b *testing.B) {
	store := Store{Dir: b.TempDir()}
	for b.Loop() {
		_, err := store.Host(nil, someone)
		require.NoError(b, err)
	}
}
