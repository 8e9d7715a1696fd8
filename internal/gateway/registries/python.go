package registries

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

var python = ecosystem{
	discover:  discoverPython,
	addLogins: addPythonLogins,
	programs:  []string{"pip3", "pip", "uv"},
	prefixes:  []string{"PIP_", "UV_", "PYENV_"},
	files: func(m machine) []string {
		return append(uvFiles(m),
			m.getenv("PIP_CONFIG_FILE"), m.inConfigHome("pip/pip.conf"), m.inHome(".pip/pip.conf"),
			m.inHome("Library/Application Support/pip/pip.conf"), m.besideProgram("pip3", "pip.conf"),
			"/etc/pip.conf", "/etc/xdg/pip/pip.conf",
		)
	},
}

const publicPyPI = "https://pypi.org/simple"

// indexes is what pip or uv is set to.
type indexes struct {
	main   string
	extras []string
	// trusted are the hosts that may be used without TLS.
	trusted []string
	// named has the addresses of those indexes that uv's settings give a name.
	named map[string]string
}

// discoverPython gives pip the index of uv, or the reverse, when only one is installed on the host, since an image may have either. An
// installed client keeps its own index, because its lock files name it.
func discoverPython(ctx context.Context, m machine, set *Set) {
	pip, err := askPip(ctx, m)
	set.warn(err)
	uv, err := readUV(m)
	set.warn(err)
	if m.find("pip3", "pip") == "" {
		pip = pip.or(uv)
	}
	if m.find("uv") == "" {
		uv = uv.or(pip)
	}

	pip.export(set, "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST")
	uv.export(set, "UV_DEFAULT_INDEX", "UV_INDEX", "UV_INSECURE_HOST")
}

func (i indexes) or(other indexes) indexes {
	if i.main == "" && len(i.extras) == 0 {
		return other
	}
	return i
}

func (i indexes) export(set *Set, main, extras, trusted string) {
	address := set.allow(Python, i.main)
	if address == "" {
		set.allow(Python, publicPyPI)
	}
	set.export(main, address)
	set.export(extras, strings.Join(set.allowAll(Python, i.extras), " "))
	set.export(trusted, strings.Join(i.trusted, " "))
}

var pipSetting = regexp.MustCompile(`(?m)^([^=\s]+)='(.*)'$`)

func askPip(ctx context.Context, m machine) (indexes, error) {
	answer, err := m.ask(ctx, m.find("pip3", "pip"), "config", "list")
	settings := pipSetting.FindAllStringSubmatch(string(answer), -1)
	get := func(option, variable string) string {
		var value string
		for _, section := range []string{"global.", "install."} {
			if at := slices.IndexFunc(settings, func(s []string) bool { return s[1] == section+option }); at >= 0 {
				value = strings.ReplaceAll(settings[at][2], `\n`, " ")
			}
		}
		return cmp.Or(m.getenv(variable), value)
	}
	return indexes{
		main:    get("index-url", "PIP_INDEX_URL"),
		extras:  strings.Fields(get("extra-index-url", "PIP_EXTRA_INDEX_URL")),
		trusted: strings.Fields(get("trusted-host", "PIP_TRUSTED_HOST")),
	}, err
}

func uvFiles(m machine) []string {
	return []string{m.getenv("UV_CONFIG_FILE"), m.inConfigHome("uv/uv.toml"), "/etc/xdg/uv/uv.toml", "/etc/uv/uv.toml"}
}

// indexName matches the "name=" that may precede an address in uv's variables.
var indexName = regexp.MustCompile(`^[\w.-]+=`)

// readUV reads uv's settings itself, as uv has no command that prints them.
func readUV(m machine) (indexes, error) {
	var file struct {
		IndexURL string   `toml:"index-url"`
		Extras   []string `toml:"extra-index-url"`
		Insecure []string `toml:"allow-insecure-host"`
		Index    []struct {
			Name    string `toml:"name"`
			URL     string `toml:"url"`
			Default bool   `toml:"default"`
		} `toml:"index"`
	}
	err := readSettings(uvFiles(m), func(data []byte) error { return toml.Unmarshal(data, &file) })

	found := indexes{trusted: append(strings.Fields(m.getenv("UV_INSECURE_HOST")), file.Insecure...), named: map[string]string{}}
	withoutName := func(entry string) string {
		name := indexName.FindString(entry)
		found.named[strings.TrimSuffix(name, "=")] = entry[len(name):]
		return entry[len(name):]
	}
	for entry := range strings.FieldsSeq(m.getenv("UV_INDEX") + " " + m.getenv("UV_EXTRA_INDEX_URL")) {
		found.extras = append(found.extras, withoutName(entry))
	}
	for _, index := range file.Index {
		found.named[index.Name] = index.URL
		if index.Default {
			file.IndexURL = index.URL
		} else {
			found.extras = append(found.extras, index.URL)
		}
	}
	found.extras = append(found.extras, file.Extras...)
	found.main = withoutName(cmp.Or(m.getenv("UV_DEFAULT_INDEX"), m.getenv("UV_INDEX_URL"), file.IndexURL))
	return found, err
}

func addPythonLogins(m machine, set *Set) {
	uv, _ := readUV(m) // Discovery has warned of a failure.
	for name, address := range uv.named {
		variable := "UV_INDEX_" + variablePart(name)
		set.addLogins(Python, func(r Registry) Login {
			if r.Address != address {
				return Login{}
			}
			return Basic(m.getenv(variable+"_USERNAME"), m.getenv(variable+"_PASSWORD"))
		})
	}
	addNetrcLogins(m, set, Python)
}
