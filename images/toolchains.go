package images

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ralph/internal/textfile"
)

// Latest is the version of a toolchain that a project uses without naming a version.
const Latest = "latest"

// Toolchains are versions such as "22" or "3.12.4", Latest, or "" for a toolchain that is not used.
type Toolchains struct{ Go, Node, Python, Rust string }

// detector finds a version in one file of a project. It returns "" if there is none.
type detector struct {
	file string
	read func(content string) string
}

var (
	versionNumber = regexp.MustCompile(`^\d{1,4}(\.\d{1,4}){0,2}$`)
	firstNumber   = regexp.MustCompile(`\d+(\.\d+){0,2}`)
	firstLine     = matching(`^\s*(?:v|python-?|cpython[-@])?([^\s#]+)`)
	rustChannel   = matching(`^\s*channel\s*=\s*["']([^"']+)`)
	nodeCodenames = map[string]string{"lts/gallium": "16", "lts/hydrogen": "18", "lts/iron": "20", "lts/jod": "22", "lts/krypton": "24"}
)

// DetectToolchains reads the files at the top of a project. The first file that names a version decides.
func DetectToolchains(dir string) (Toolchains, error) {
	var found Toolchains
	var goErr, nodeErr, pythonErr, rustErr error
	// go.mod names a minimum, so the newest release of that series is right.
	found.Go, goErr = detect(dir,
		toolVersions("golang|go"), detector{"go.mod", matching(`^toolchain\s+go(\d+\.\d+)`)},
		detector{"go.mod", matching(`^go\s+(\d+\.\d+)`)}, usedIf("go.mod"))
	found.Node, nodeErr = detect(dir,
		detector{".nvmrc", firstLine}, detector{".node-version", firstLine},
		toolVersions("nodejs|node"), detector{"package.json", nodeEngine})
	found.Python, pythonErr = detect(dir,
		detector{".python-version", firstLine}, toolVersions("python"), usedIf("pyproject.toml"),
		usedIf("requirements.txt"), usedIf("setup.py"))
	found.Rust, rustErr = detect(dir,
		detector{"rust-toolchain.toml", rustChannel}, detector{"rust-toolchain", rustToolchain},
		toolVersions("rust"), usedIf("Cargo.toml"))
	return found, cmp.Or(goErr, nodeErr, pythonErr, rustErr)
}

func detect(dir string, clues ...detector) (string, error) {
	for _, c := range clues {
		content, err := textfile.Read(filepath.Join(dir, c.file), maxSettingsSize)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return "", fmt.Errorf("look for toolchain versions: %w", err)
		}
		version := c.read(content)
		switch version = cmp.Or(nodeCodenames[version], version); {
		case version == "":
		case slices.Contains([]string{Latest, "stable", "system", "node", "lts", "lts/*"}, version):
			return Latest, nil
		case versionNumber.MatchString(version):
			return version, nil
		default:
			return "", fmt.Errorf("%s asks for version %.40q, which ralph cannot install: name a release by its number, "+
				"or pass your own image to --image", c.file, version)
		}
	}
	return "", nil
}

// matching returns the group of the first line that matches.
func matching(pattern string) func(string) string {
	return func(content string) string {
		if groups := regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(content); groups != nil {
			return groups[1]
		}
		return ""
	}
}

func toolVersions(names string) detector {
	return detector{".tool-versions", matching(`^(?:` + names + `)[ \t]+([^\s#]+)`)}
}

func usedIf(file string) detector {
	return detector{file, func(string) string { return Latest }}
}

// rustToolchain reads a file that is either TOML or a bare version.
func rustToolchain(content string) string {
	if strings.Contains(content, "[toolchain]") {
		return rustChannel(content)
	}
	return firstLine(content)
}

// nodeEngine picks a version within the last alternative of the range in engines.node.
func nodeEngine(content string) string {
	var manifest struct{ Engines struct{ Node string } }
	_ = json.Unmarshal([]byte(content), &manifest) // npm reports a broken file better
	wanted := strings.TrimSpace(manifest.Engines.Node[strings.LastIndex(manifest.Engines.Node, "|")+1:])
	number := firstNumber.FindString(wanted)
	parts := strings.Split(number, ".")
	switch {
	case number == "" || strings.HasPrefix(wanted, ">") && !strings.Contains(wanted, "<"):
		return Latest
	case strings.HasPrefix(wanted, "~"):
		return strings.Join(parts[:min(len(parts), 2)], ".")
	case strings.HasPrefix(wanted, "<") && !strings.HasPrefix(wanted, "<="):
		major, _ := strconv.Atoi(parts[0])
		return strconv.Itoa(major - 1)
	case strings.ContainsAny(wanted, "^<> "):
		return parts[0]
	}
	return number
}
