package registries

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var node = ecosystem{
	discover:  discoverNode,
	addLogins: addNodeLogins,
	programs:  []string{"npm", "pnpm"},
	prefixes:  []string{"NPM_CONFIG_", "PNPM_CONFIG_", "YARN_", "COREPACK_"},
	files: func(m machine) []string {
		return slices.Concat(npmrcFiles(m), bunFiles(m), []string{
			m.inConfigHome("pnpm/config.yaml"), m.inHome("Library/Preferences/pnpm/config.yaml"),
			m.inHome(".yarnrc"), m.inHome(".yarnrc.yml"),
		})
	},
}

const (
	publicNpmHost = "registry.npmjs.org"
	publicNpm     = "https://" + publicNpmHost + "/"
)

// nodeSettings is what one of npm, pnpm, Yarn and Bun is set to.
type nodeSettings struct {
	registry string
	// scopes are the registries of scopes such as "@acme".
	scopes map[string]string
	logins nodeLogins
	err    error
}

func newNodeSettings() nodeSettings {
	return nodeSettings{scopes: map[string]string{}, logins: nodeLogins{}}
}

var scopeName = regexp.MustCompile(`^@[\w.-]+$`)

func (n *nodeSettings) set(key, address string) {
	if scope, ok := strings.CutSuffix(key, ":registry"); ok && scopeName.MatchString(scope) {
		n.scopes[scope] = address
	} else if key == "registry" && address != publicNpm && address != "" {
		n.registry = address
	}
}

// discoverNode sets all of Node's clients to the same registries, as they share
// .npmrc. Where they differ, npm's setting wins, then pnpm's.
func discoverNode(ctx context.Context, m machine, set *Set) {
	var npm, pnpm nodeSettings
	var asking sync.WaitGroup
	asking.Go(func() { npm = askNodeClient(ctx, m, "npm") })
	asking.Go(func() { pnpm = askNodeClient(ctx, m, "pnpm") })
	asking.Wait()

	var registry string
	scopes := map[string]string{}
	// pnpm's failure is not worth a warning: it is often a Corepack shim with
	// nothing behind it, and npm has answered for the files that both read.
	pnpm.err = nil
	for _, client := range []nodeSettings{readBun(m), readYarn(m), pnpm, npm} {
		set.warn(client.err)
		registry = cmp.Or(set.allow(Npm, client.registry), registry)
		maps.Copy(scopes, client.scopes)
	}

	if registry == "" {
		set.allow(Npm, publicNpm)
	}
	for _, name := range []string{"npm_config_registry", "pnpm_config_registry", "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY"} {
		set.export(name, strings.TrimSuffix(registry, "/"))
	}
	writeScopes(set, registry, scopes)
}

// writeScopes uses files because shells drop a variable with "@" in its name.
func writeScopes(set *Set, registry string, scopes map[string]string) {
	var npmrc, yarnrc strings.Builder
	for _, scope := range slices.Sorted(maps.Keys(scopes)) {
		if address := set.allow(Npm, scopes[scope]); address != "" {
			fmt.Fprintf(&npmrc, "%s:registry=%s\n", scope, address)
			fmt.Fprintf(&yarnrc, "  %q: {npmRegistryServer: %q}\n", scope[1:], address)
		}
	}
	if yarnrc.Len() > 0 {
		set.Files = append(set.Files, File{".yarnrc.yml", "npmScopes:\n" + yarnrc.String()})
	}
	if registry != "" {
		fmt.Fprintf(&npmrc, "registry=%s\n", registry)
		// Yarn 1 prefers its own default to npm's setting.
		set.Files = append(set.Files, File{".yarnrc", fmt.Sprintf("registry %q\n", registry)})
	}
	if npmrc.Len() > 0 {
		set.Files = append(set.Files, File{".npmrc", npmrc.String()})
	}
}

func askNodeClient(ctx context.Context, m machine, program string) nodeSettings {
	settings := newNodeSettings()
	settings.set("registry", cmp.Or(m.getenv("npm_config_registry"), m.getenv("NPM_CONFIG_REGISTRY")))
	var answer []byte
	if answer, settings.err = m.ask(ctx, m.find(program), "config", "list", "--json"); len(answer) == 0 {
		return settings
	}
	var all map[string]json.RawMessage
	if json.Unmarshal(answer, &all) != nil {
		settings.err = fmt.Errorf("`%s config list --json` printed no JSON", program)
	}
	for key, raw := range all {
		var address string
		if json.Unmarshal(raw, &address) == nil {
			settings.set(key, address)
		}
	}
	return settings
}
