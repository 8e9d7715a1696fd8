package registries

import (
	"cmp"
	"context"
	"regexp"
	"strings"
)

var golang = ecosystem{
	discover:  discoverGo,
	addLogins: func(m machine, set *Set) { addNetrcLogins(m, set, GoProxy, GoSums) },
	programs:  []string{"go"},
	prefixes:  []string{"GO"},
	files: func(m machine) []string {
		return []string{
			m.getenv("GOENV"), m.inConfigHome("go/env"), m.inHome("Library/Application Support/go/env"),
			m.besideProgram("go", "go.env"),
		}
	},
}

// goProxyEntry matches one entry of GOPROXY with the separator after it.
var goProxyEntry = regexp.MustCompile(`([^,|]+)([,|]?)`)

func discoverGo(ctx context.Context, m machine, set *Set) {
	names := []string{"GOPROXY", "GOSUMDB", "GOPRIVATE", "GONOPROXY", "GONOSUMDB"}
	answer, err := m.ask(ctx, m.find("go"), append([]string{"env"}, names...)...)
	set.warn(err)
	values := append(strings.Split(string(answer), "\n"), make([]string, len(names))...)
	for i, name := range names {
		switch value := cmp.Or(values[i], m.getenv(name)); name {
		case "GOPROXY":
			set.export(name, allowGoProxies(set, cmp.Or(value, "https://proxy.golang.org,direct")))
		case "GOSUMDB":
			set.export(name, allowSumDB(set, cmp.Or(value, "sum.golang.org")))
		default:
			set.export(name, value)
		}
	}
}

func allowGoProxies(set *Set, list string) string {
	var clean strings.Builder
	for _, match := range goProxyEntry.FindAllStringSubmatch(list, -1) {
		entry, separator := strings.TrimSpace(match[1]), match[2]
		if entry != "direct" && entry != "off" {
			entry = set.allow(GoProxy, withScheme(entry))
		}
		if entry != "" {
			clean.WriteString(entry + separator)
		}
	}
	return strings.TrimRight(clean.String(), ",|")
}

// allowSumDB takes "off", "name", "name+key" or "name+key address".
func allowSumDB(set *Set, setting string) string {
	database, address, _ := strings.Cut(setting, " ")
	if address != "" {
		return strings.TrimSpace(database + " " + set.allow(GoSums, withScheme(address)))
	}
	if name, _, _ := strings.Cut(database, "+"); name != "off" {
		set.allow(GoSums, withScheme(name))
	}
	return database
}

func withScheme(address string) string {
	if strings.Contains(address, "://") {
		return address
	}
	return "https://" + address
}
