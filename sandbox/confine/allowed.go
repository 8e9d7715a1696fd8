package confine

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// helpers are the programs that another one finds on PATH, and cannot work without.
var helpers = map[string]string{
	"cc":      "gcc clang cpp as ld ld.bfd ld.gold ld.lld ar ranlib nm objcopy objdump strip pkg-config",
	"gcc":     "cc",
	"clang":   "cc",
	"c++":     "cc g++ clang++",
	"g++":     "c++",
	"clang++": "c++",
	"go":      "gofmt c++",
	"cargo":   "rustc rustdoc rustfmt cargo-fmt cargo-clippy clippy-driver",
	"rustc":   "rustup c++",
	"npm":     "node",
	"pnpm":    "node pnpm.cjs",
	"yarn":    "node yarn.js",
	"python3": "python3.8 python3.9 python3.10 python3.11 python3.12 python3.13 python3.14 python3.15",
	"pip":     "lsb_release",
	"node":    "nodejs",
	"mvn":     "java javac",
	"gradle":  "java javac",
}

// versionManagers are what a shim may run.
const versionManagers = "pyenv rbenv nodenv goenv asdf mise"

// allowed is an allow list with all that its programs need.
type allowed struct {
	installed installed
	free      []string
	names     map[string]bool
	files     map[fileID]bool
	// forTargets has the longer names under which a toolchain installs a program, by its plain name.
	forTargets map[string][]string
}

// targetName matches names such as x86_64-conda-linux-gnu-gcc, which the gcc on PATH may be a script for.
var targetName = regexp.MustCompile(`^\w+-(?:\w+-)?linux-(?:gnu|musl)\w*-(.+?)(?:-\d+)?$`)

func newAllowed(programs []string, all installed, free []string) allowed {
	a := allowed{installed: all, free: free, names: map[string]bool{}, files: map[fileID]bool{}, forTargets: map[string][]string{}}
	for name := range all {
		if !strings.Contains(name, "-linux-") {
			continue
		} else if match := targetName.FindStringSubmatch(name); match != nil {
			a.forTargets[match[1]] = append(a.forTargets[match[1]], name)
		}
	}
	a.add(programs...)
	return a
}

func (a allowed) add(programs ...string) {
	for _, program := range programs {
		if a.names[program] {
			continue
		}
		a.names[program] = true
		a.add(strings.Fields(helpers[filepath.Base(program)])...)
		switch {
		case !strings.Contains(program, "/"):
			for _, e := range a.installed[program] {
				a.addFile(e.path())
			}
			a.add(a.forTargets[program]...)
		case !isFree(filepath.Clean(program), a.free):
			// A symlink in a free folder could lead to any program.
			a.addFile(program)
		}
	}
}

func (a allowed) addFile(path string) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || a.files[idOf(info)] {
		return
	}
	a.files[idOf(info)] = true
	a.add(interpreters(path)...)
	if filepath.Base(filepath.Dir(path)) == "shims" {
		a.add(strings.Fields(versionManagers)...)
	}
}

// interpreters reads a script's first line.
func interpreters(path string) []string {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	var start [256]byte
	n, _ := file.Read(start[:])
	line, isScript := bytes.CutPrefix(start[:n], []byte("#!"))
	line, _, _ = bytes.Cut(line, []byte("\n"))
	if !isScript {
		return nil
	}
	var programs []string
	for word := range strings.FieldsSeq(string(line)) {
		if word[0] == '-' || strings.Contains(word, "=") {
			continue
		}
		if programs = append(programs, word); filepath.Base(word) != "env" {
			break
		}
	}
	return programs
}
