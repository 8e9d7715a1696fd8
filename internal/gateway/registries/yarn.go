package registries

import (
	"cmp"
	"regexp"

	"go.yaml.in/yaml/v4"
)

// yarnMirror is Yarn's name for the public npm registry.
const yarnMirror = "registry.yarnpkg.com"

var yarnrcLine = regexp.MustCompile(`(?m)^"?([^\s"]+)"?[ \t]+"?([^\s"]+)`)

// yarnRegistry has the keys that .yarnrc.yml takes at its top, for a scope and for a registry.
type yarnRegistry struct {
	Address string `yaml:"npmRegistryServer"`
	Token   string `yaml:"npmAuthToken"`
	Ident   string `yaml:"npmAuthIdent"`
}

func (y yarnRegistry) login(m machine) Login {
	return Bearer(m.expand(y.Token)).or(basicFromPair(m.expand(y.Ident)))
}

// readYarn reads the files of both Yarn 1 and later versions, since outside a
// project the program itself is always Yarn 1.
func readYarn(m machine) nodeSettings {
	settings := newNodeSettings()
	classic := readSettings([]string{m.inHome(".yarnrc")}, func(data []byte) error {
		for _, line := range yarnrcLine.FindAllStringSubmatch(string(data), -1) {
			settings.set(line[1], line[2])
		}
		return nil
	})
	var rc struct {
		Main       yarnRegistry            `yaml:",inline"`
		Scopes     map[string]yarnRegistry `yaml:"npmScopes"`
		Registries map[string]yarnRegistry `yaml:"npmRegistries"`
	}
	modern := readSettings([]string{m.inHome(".yarnrc.yml")}, func(data []byte) error { return yaml.Unmarshal(data, &rc) })
	main := cmp.Or(m.getenv("YARN_NPM_REGISTRY_SERVER"), m.getenv("YARN_REGISTRY"), m.expand(rc.Main.Address))
	settings.set("registry", main)
	for name, scope := range rc.Scopes {
		settings.set("@"+name+":registry", m.expand(scope.Address))
		settings.logins.add(cmp.Or(m.expand(scope.Address), main, publicNpm), scope.login(m))
	}
	for address, registry := range rc.Registries {
		settings.logins.add(address, registry.login(m))
	}
	settings.logins.add(cmp.Or(main, publicNpm), Bearer(m.getenv("YARN_NPM_AUTH_TOKEN")).or(rc.Main.login(m)))
	settings.err = cmp.Or(classic, modern)
	return settings
}
