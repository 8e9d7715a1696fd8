package registries

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"ralph/internal/certificates"
)

var maven = ecosystem{discover: discoverMaven, addLogins: addMavenLogins, files: mavenFiles}

const mavenCentral = "https://repo.maven.apache.org/maven2"

func mavenFiles(m machine) []string { return []string{m.inHome(".m2/settings.xml")} }

// mavenSettings is the part of settings.xml that says where downloads come from. It is both read and written.
type mavenSettings struct {
	XMLName        xml.Name          `xml:"settings"`
	Proxies        []mavenProxy      `xml:"proxies>proxy"`
	Mirrors        []mavenRepository `xml:"mirrors>mirror"`
	Profiles       []mavenProfile    `xml:"profiles>profile"`
	ActiveProfiles []string          `xml:"activeProfiles>activeProfile"`
}

type mavenProxy struct {
	ID       string `xml:"id"`
	Protocol string `xml:"protocol"`
	Host     string `xml:"host"`
	Port     string `xml:"port"`
	Bypass   string `xml:"nonProxyHosts"`
}

type mavenProfile struct {
	ID           string            `xml:"id"`
	Default      string            `xml:"activation>activeByDefault,omitempty"`
	Repositories []mavenRepository `xml:"repositories>repository"`
	Plugins      []mavenRepository `xml:"pluginRepositories>pluginRepository"`
}

type mavenRepository struct {
	ID       string `xml:"id"`
	URL      string `xml:"url"`
	MirrorOf string `xml:"mirrorOf,omitempty"`
}

func readMaven(m machine, into any) error {
	return readSettings(mavenFiles(m), func(data []byte) error {
		decoder := xml.NewDecoder(bytes.NewReader(data))
		// The text is UTF-8 by now, whatever its first line says.
		decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
		return decoder.Decode(into)
	})
}

// mavenValue replaces each ${env.NAME}.
func mavenValue(m machine, text string) string {
	return m.expand(strings.ReplaceAll(strings.TrimSpace(text), "${env.", "${"))
}

// discoverMaven reads Maven's settings itself, as asking Maven would take seconds and download a plugin.
func discoverMaven(_ context.Context, m machine, set *Set) {
	var settings mavenSettings
	set.warn(readMaven(m, &settings))
	allowAll := func(repositories []mavenRepository) (allowed []mavenRepository) {
		for _, repository := range repositories {
			if repository.URL = set.allowNamed(Maven, strings.TrimSpace(repository.ID), mavenValue(m, repository.URL)); repository.URL != "" {
				allowed = append(allowed, repository)
			}
		}
		return allowed
	}
	settings.XMLName, settings.Mirrors = xml.Name{}, allowAll(settings.Mirrors)
	for i, profile := range settings.Profiles {
		settings.Profiles[i].Repositories, settings.Profiles[i].Plugins = allowAll(profile.Repositories), allowAll(profile.Plugins)
	}
	if !slices.ContainsFunc(settings.Mirrors, mirrorsCentral) {
		set.allow(Maven, mavenCentral)
	}
	// Java ignores the proxy variables, and a JDK that did not come with the system has a trust store of its own.
	settings.Proxies = nil
	for _, protocol := range []string{"http", "https"} {
		settings.Proxies = append(settings.Proxies,
			mavenProxy{"ralph-" + protocol, protocol, "127.0.0.1", strconv.Itoa(ProxyPort), "localhost|127.0.0.1"})
	}
	text, _ := xml.MarshalIndent(settings, "", "  ") // Strings always encode.
	set.Files = append(set.Files, File{".m2/settings.xml", string(text) + "\n"},
		File{".mavenrc", `MAVEN_OPTS="-Djavax.net.ssl.trustStore=` + certificates.JavaStore + ` $MAVEN_OPTS"` + "\n"})
}

func mirrorsCentral(mirror mavenRepository) bool {
	names := strings.Split(strings.Join(strings.Fields(mirror.MirrorOf), ""), ",")
	return !slices.Contains(names, "!central") &&
		slices.ContainsFunc(names, func(name string) bool { return name == "central" || name == "*" || name == "external:*" })
}

func addMavenLogins(m machine, set *Set) {
	var settings struct {
		Servers []struct {
			ID       string `xml:"id"`
			User     string `xml:"username"`
			Password string `xml:"password"`
		} `xml:"servers>server"`
	}
	_ = readMaven(m, &settings) // Discovery has warned of a failure.
	for _, server := range settings.Servers {
		set.addLogins(Maven, func(r Registry) Login {
			password := mavenValue(m, server.Password)
			if r.Name == "" || r.Name != strings.TrimSpace(server.ID) || password == "" {
				return Login{}
			} else if strings.HasPrefix(password, "{") && strings.HasSuffix(password, "}") {
				set.warnOfLogins(fmt.Errorf("the password of %q in settings.xml is encrypted (write it as ${env.NAME} instead)", r.Name))
				return Login{}
			}
			return Basic(mavenValue(m, server.User), password)
		})
	}
}
