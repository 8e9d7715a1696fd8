package registries

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gopkg.in/ini.v1"
)

// nodeLogins holds logins by the address that they are for, written as npm does: "//host/path/".
type nodeLogins map[string]Login

// add keeps the first login for an address.
func (n nodeLogins) add(address string, login Login) {
	if _, rest, found := strings.Cut(address, "//"); found && login.Authorization() != "" {
		key := "//" + strings.TrimSuffix(rest, "/") + "/"
		n[key] = n[key].or(login)
	}
}

// find returns the login with the longest address that a registry lies under, as npm does.
func (n nodeLogins) find(r Registry) Login {
	address := r.URL()
	key := "//" + address.Host + strings.TrimSuffix(address.EscapedPath(), "/")
	if address.Host == yarnMirror {
		key = "//" + publicNpmHost
	}
	for ; len(key) > len("//"); key = key[:strings.LastIndexByte(key, '/')] {
		if login, found := n[key+"/"]; found {
			return login
		}
	}
	return Login{}
}

func addNodeLogins(m machine, set *Set) {
	logins := nodeLogins{}
	for _, path := range npmrcFiles(m) {
		set.warnOfLogins(readSettings([]string{path}, func(data []byte) error { return logins.readNpmrc(m, data) }))
	}
	// Discovery has warned already if these files cannot be read.
	for _, client := range []nodeSettings{readYarn(m), readBun(m)} {
		for address, login := range client.logins {
			logins.add(address, login)
		}
	}
	set.addLogins(Npm, logins.find)

	// Often the user's settings have only the login, and the repository's .npmrc says which scope it is for.
	for _, key := range slices.Sorted(maps.Keys(logins)) {
		if !slices.ContainsFunc(set.Registries, func(r Registry) bool { return r.Kind == Npm && strings.HasPrefix(loginKey(r), key) }) {
			if address := set.allow(NpmScopes, schemeFor(set, key)+key); address != "" {
				set.addLogins(NpmScopes, logins.find)
			}
		}
	}
}

func loginKey(r Registry) string {
	return "//" + r.URL().Host + strings.TrimSuffix(r.URL().EscapedPath(), "/") + "/"
}

// schemeFor is "https:", unless the user has set a registry on the same host to do without TLS.
func schemeFor(set *Set, key string) string {
	plain := func(r Registry) bool {
		return r.URL().Scheme == "http" && strings.HasPrefix(key, "//"+r.URL().Host+"/")
	}
	if slices.ContainsFunc(set.Registries, plain) {
		return "http:"
	}
	return "https:"
}

// npmrcFiles lists the files in npm's format, with the one that wins first.
func npmrcFiles(m machine) []string {
	return []string{
		cmp.Or(m.getenv("NPM_CONFIG_USERCONFIG"), m.getenv("npm_config_userconfig"), m.inHome(".npmrc")),
		m.inConfigHome("pnpm/auth.ini"), m.inConfigHome("pnpm/rc"),
		m.inHome("Library/Preferences/pnpm/auth.ini"), m.inHome("Library/Preferences/pnpm/rc"),
		cmp.Or(m.getenv("NPM_CONFIG_GLOBALCONFIG"), m.getenv("npm_config_globalconfig"), m.besideProgram("node", "etc/npmrc")),
		"/etc/npmrc",
	}
}

// readNpmrc reads the file itself because `npm config` hides logins.
func (n nodeLogins) readNpmrc(m machine, data []byte) error {
	file, err := ini.LoadSources(ini.LoadOptions{KeyValueDelimiters: "=", SkipUnrecognizableLines: true, IgnoreContinuation: true}, data)
	if err != nil {
		return err
	}
	settings := map[string]string{}
	for _, key := range file.Section("").Keys() {
		settings[m.expand(key.Name())] = m.expand(key.Value())
	}
	for key := range settings {
		if at := strings.LastIndex(key, ":_"); at > 0 {
			get := func(name string) string { return settings[key[:at]+":"+name] }
			login := Bearer(get("_authToken")).or(basicFromPair(get("_auth")))
			if password := decode(get("_password")); password != "" {
				login = login.or(Basic(get("username"), password))
			}
			n.add(key[:at], login)
		}
	}
	return nil
}
