package registries

import (
	"cmp"
	"strings"
)

// addNetrcLogins gives logins to the registries of a kind whose clients read .netrc.
func addNetrcLogins(m machine, set *Set, kinds ...Kind) {
	var logins map[string]Login
	set.warnOfLogins(readSettings([]string{cmp.Or(m.getenv("NETRC"), m.inHome(".netrc"))}, func(data []byte) error {
		logins = parseNetrc(string(data))
		return nil
	}))
	for _, kind := range kinds {
		set.addLogins(kind, func(r Registry) Login { return logins[r.URL().Host].or(logins[r.URL().Hostname()]) })
	}
}

// parseNetrc returns the first login of each machine. It leaves out the "default" entry, which would go to public registries too.
func parseNetrc(text string) map[string]Login {
	var words []string
	inMacro := false
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		// A macro's definition lasts until an empty line.
		if inMacro = len(fields) > 0 && (inMacro || fields[0] == "macdef"); !inMacro && !strings.HasPrefix(strings.TrimSpace(line), "#") {
			words = append(words, fields...)
		}
	}
	logins := map[string]Login{}
	entry := map[string]string{}
	finish := func() {
		if host := strings.ToLower(entry["machine"]); host != "" && entry["password"] != "" {
			logins[host] = logins[host].or(Basic(entry["login"], entry["password"]))
		}
		clear(entry)
	}
	for at := 0; at < len(words); at++ {
		key := words[at]
		if key == "machine" || key == "default" {
			finish()
		}
		if (key == "machine" || key == "login" || key == "password" || key == "account") && at+1 < len(words) {
			at++
			entry[key] = strings.Trim(words[at], `"`)
		}
	}
	finish()
	return logins
}
