package registries

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

var rust = ecosystem{discover: discoverRust, prefixes: []string{"CARGO_"}, files: cargoFiles}

func cargoFiles(m machine) []string {
	home := filepath.Join("/", cmp.Or(m.getenv("CARGO_HOME"), m.inHome(".cargo")))
	return []string{filepath.Join(home, "config"), filepath.Join(home, "config.toml")}
}

type cargoConfig struct {
	Source map[string]struct {
		Registry    string `toml:"registry"`
		ReplaceWith string `toml:"replace-with"`
	} `toml:"source"`
	Registries map[string]struct {
		Index string `toml:"index"`
	} `toml:"registries"`
}

var cargoIndexVariable = regexp.MustCompile(`^(CARGO_REGISTRIES_\w+_INDEX)=(.*)$`)

// discoverRust reads Cargo's settings itself, as `cargo config` is not stable.
func discoverRust(_ context.Context, m machine, set *Set) {
	var config cargoConfig
	set.warn(readSettings(cargoFiles(m), func(data []byte) error { return toml.Unmarshal(data, &config) }))

	var file strings.Builder
	if mirror := set.allow(config.mirror()); mirror != "" {
		fmt.Fprintf(&file, "[source.crates-io]\nreplace-with = \"host-mirror\"\n[source.host-mirror]\nregistry = %q\n", mirror)
	} else {
		set.allow("https://index.crates.io")
	}
	for _, name := range slices.Sorted(maps.Keys(config.Registries)) {
		if index := set.allow(config.Registries[name].Index); index != "" {
			fmt.Fprintf(&file, "[registries.%q]\nindex = %q\n", name, index)
		}
	}
	if file.Len() > 0 {
		set.Files = append(set.Files, File{".cargo/config.toml", file.String()})
	}
	for _, entry := range m.environ {
		if match := cargoIndexVariable.FindStringSubmatch(entry); match != nil {
			set.export(match[1], set.allow(match[2]))
		}
	}
}

// mirror follows the replacements of crates.io to their end, even round a cycle.
func (c cargoConfig) mirror() string {
	name := "crates-io"
	for range len(c.Source) {
		name = cmp.Or(c.Source[name].ReplaceWith, name)
	}
	return cmp.Or(c.Source[name].Registry, c.Registries[name].Index)
}
