package collect

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// variables has what is put at the start of each variable, so that runners find the hooks, and what separates it from the rest.
var variables = []struct{ name, value, separator string }{
	{"PATH", dir + "/bin", ":"},
	{"PYTHONPATH", dir + "/hooks/python", ":"},
	{"NODE_OPTIONS", "--require=" + dir + "/hooks/node/preload.cjs", " "},
}

// wrapper stands in for a runner on PATH. A version manager may look for its program on PATH and so come back here, in the same process.
const wrapper = `#!/bin/sh
[ "$RALPH_WRAPPED" != $$ ] || PATH=%[4]s
case " $* " in %[1]s) exec %[2]s %[3]s "$@" ;; esac
RALPH_WRAPPED=$$ exec %[3]s "$@"
`

func installHooks(o Options) error {
	err := errors.Join(os.CopyFS(dir, hooks), os.Mkdir(dir+"/bin", 0o755))
	for name, runner := range runners {
		// Only a program that is there gets one, since a gate may ask whether it is.
		if program, missing := exec.LookPath(name); missing == nil {
			self := shellquote.Join(append(slices.Clone(o.Self), Arg, name)...)
			script := fmt.Appendf(nil, wrapper, runner.when, self, shellquote.Join(program), shellquote.Join(os.Getenv("PATH")))
			err = errors.Join(err, os.WriteFile(dir+"/bin/"+name, script, 0o755))
		}
	}
	for _, v := range variables {
		err = errors.Join(err, os.Setenv(v.name, strings.TrimSuffix(v.value+v.separator+os.Getenv(v.name), v.separator)))
	}
	// These task runners would replay an earlier run's output, and start no test.
	return errors.Join(err, os.Setenv("TURBO_FORCE", "true"), os.Setenv("NX_SKIP_NX_CACHE", "true"))
}

// removeHooks is for a runner that has started. Its tests get the usual environment, and
// runners that those start in turn, perhaps on examples that are meant to fail, are not followed.
func removeHooks() {
	os.Unsetenv("RALPH_WRAPPED")
	for _, v := range variables {
		parts := strings.Split(os.Getenv(v.name), v.separator)
		if rest := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == v.value }), v.separator); rest == "" {
			os.Unsetenv(v.name)
		} else {
			os.Setenv(v.name, rest)
		}
	}
}
