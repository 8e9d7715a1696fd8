package registries

import (
	"cmp"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

func bunFiles(m machine) []string {
	return []string{m.inConfigHome(".bunfig.toml"), m.inHome(".bunfig.toml")}
}

// readBun reads Bun's own settings. Bun reads .npmrc too, which is how a sandbox's Bun is told of them.
func readBun(m machine) nodeSettings {
	var file struct {
		Install struct {
			// Each registry is an address, or a table with an address and a login.
			Registry any            `toml:"registry"`
			Scopes   map[string]any `toml:"scopes"`
		} `toml:"install"`
	}
	settings := newNodeSettings()
	settings.err = readSettings(bunFiles(m), func(data []byte) error { return toml.Unmarshal(data, &file) })
	add := func(key string, registry any) {
		table, isTable := registry.(map[string]any)
		if !isTable {
			table = map[string]any{"url": registry}
		}
		get := func(name string) string {
			value, _ := table[name].(string)
			if variable, isVariable := strings.CutPrefix(value, "$"); isVariable {
				return m.getenv(strings.Trim(variable, "{}"))
			}
			return value
		}
		settings.set(key, get("url"))
		settings.logins.add(cmp.Or(get("url"), settings.registry, publicNpm), Bearer(get("token")).or(Basic(get("username"), get("password"))))
	}
	add("registry", file.Install.Registry)
	for scope, registry := range file.Install.Scopes {
		add("@"+strings.TrimPrefix(scope, "@")+":registry", registry)
	}
	return settings
}
