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

var rust = ecosystem{discover: discoverRust, addLogins: addCargoLogins, prefixes: []string{"CARGO_"}, files: cargoConfigFiles}

// cargoToken is the placeholder that a sandbox's Cargo sends. Without a token, Cargo does not even ask a registry that requires one.
const cargoToken = "ralph-placeholder"

// cargoFiles lists the two names that one of Cargo's files may have.
func cargoFiles(m machine, name string) []string {
	home := filepath.Join("/", cmp.Or(m.getenv("CARGO_HOME"), m.inHome(".cargo")))
	return []string{filepath.Join(home, name), filepath.Join(home, name+".toml")}
}

func cargoConfigFiles(m machine) []string { return cargoFiles(m, "config") }

type cargoConfig struct {
	Source map[string]struct {
		Registry    string `toml:"registry"`
		ReplaceWith string `toml:"replace-with"`
	} `toml:"source"`
	Registries map[string]struct {
		Index string `toml:"index"`
		Token string `toml:"token"`
	} `toml:"registries"`
}

func readCargo(m machine, name string) (config cargoConfig, err error) {
	err = readSettings(cargoFiles(m, name), func(data []byte) error { return toml.Unmarshal(data, &config) })
	return config, err
}

var cargoIndexVariable = regexp.MustCompile(`^CARGO_REGISTRIES_(\w+)_INDEX=(.*)$`)

// discoverRust reads Cargo's settings itself, as `cargo config` is not stable.
func discoverRust(_ context.Context, m machine, set *Set) {
	config, err := readCargo(m, "config")
	set.warn(err)

	var file strings.Builder
	name := config.mirror()
	if source := allowCargo(set, name, config.Source[name].Registry); source != "" {
		fmt.Fprintf(&file, "[source.crates-io]\nreplace-with = \"host-mirror\"\n[source.host-mirror]\nregistry = %q\n", source)
	} else if allowCargo(set, name, config.Registries[name].Index) != "" {
		fmt.Fprintf(&file, "[source.crates-io]\nreplace-with = %q\n", name)
	} else {
		set.allow(Cargo, "https://index.crates.io")
	}
	for _, name := range slices.Sorted(maps.Keys(config.Registries)) {
		if index := allowCargo(set, name, config.Registries[name].Index); index != "" {
			fmt.Fprintf(&file, "[registries.%q]\nindex = %q\ntoken = %q\ncredential-provider = \"cargo:token\"\n", name, index, cargoToken)
		}
	}
	if file.Len() > 0 {
		set.Files = append(set.Files, File{".cargo/config.toml", file.String()})
	}
	for _, entry := range m.environ {
		if match := cargoIndexVariable.FindStringSubmatch(entry); match != nil {
			if index := allowCargo(set, match[1], match[2]); index != "" {
				prefix := "CARGO_REGISTRIES_" + match[1]
				set.Env = append(set.Env, prefix+"_INDEX="+index, prefix+"_TOKEN="+cargoToken, prefix+"_CREDENTIAL_PROVIDER=cargo:token")
			}
		}
	}
}

func allowCargo(set *Set, name, index string) string {
	if strings.HasPrefix(index, "sparse+") {
		return set.allowNamed(Cargo, name, index)
	}
	return set.allowNamed(CargoGit, name, index)
}

// mirror follows the replacements of crates.io to their end, even round a cycle, and returns the name there.
func (c cargoConfig) mirror() string {
	name := "crates-io"
	for range len(c.Source) {
		name = cmp.Or(c.Source[name].ReplaceWith, name)
	}
	return name
}

func addCargoLogins(m machine, set *Set) {
	credentials, err := readCargo(m, "credentials")
	set.warnOfLogins(err)
	config, _ := readCargo(m, "config") // Discovery has warned of a failure.
	tokens := map[string]string{}
	for _, file := range []cargoConfig{config, credentials} {
		for name, registry := range file.Registries {
			tokens[variablePart(name)] = cmp.Or(registry.Token, tokens[variablePart(name)])
		}
	}
	set.addLogins(Cargo, func(r Registry) Login {
		name := variablePart(r.Name)
		return tokenLogin("", cmp.Or(m.getenv("CARGO_REGISTRIES_"+name+"_TOKEN"), tokens[name]))
	})
}
