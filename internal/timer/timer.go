// Package timer generates the files for a daily job of systemd, launchd or cron. It writes and starts nothing.
package timer

import (
	"fmt"
	"html"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
	"unicode"

	"ralph/internal/ui"
)

// Job is a command to run every day.
type Job struct {
	// Name has only letters, digits and hyphens.
	Name string
	// At gives the hour and the minute, in local time.
	At      time.Time
	Dir     string
	Command []string
	// Env is written into the job, so it holds nothing secret. EnvFile is read by the shell at each start.
	Env     []string
	EnvFile string
	// Log takes the output, where the scheduler does not keep it.
	Log string
	// Home and ConfigDir are the user's, and StateDir is for a file that has no other place.
	Home, ConfigDir, StateDir string
}

// File is one file of a Setup.
type File struct{ Path, Text string }

// Setup is a job for one scheduler, and the shell commands that manage it.
type Setup struct {
	Files                   []File
	Enable, Disable, Output string
}

var formats = map[string]func(Job) (Setup, error){"systemd": systemd, "launchd": launchd, "cron": cron}

// Formats names the schedulers.
func Formats() []string { return slices.Sorted(maps.Keys(formats)) }

// Native names this machine's scheduler.
func Native() string {
	if runtime.GOOS == "darwin" {
		return "launchd"
	} else if _, err := os.Stat("/run/systemd/system"); err == nil {
		return "systemd"
	}
	return "cron"
}

// Write generates a job's setup for a scheduler.
func Write(format string, job Job) (Setup, error) {
	write, known := formats[format]
	if !known {
		return Setup{}, fmt.Errorf("there is no format %q: choose one of %s", format, strings.Join(Formats(), ", "))
	}
	for _, word := range append(job.argv(), job.Log) {
		if strings.ContainsFunc(word, unicode.IsControl) {
			return Setup{}, fmt.Errorf("%q has a control character, which a scheduler's file cannot hold: rename it", word)
		}
	}
	return write(job)
}

// argv loads the keys and runs the command. Paths are the script's arguments, and never part of it.
func (j Job) argv() []string {
	const script = `set -ae; . "$1"; cd "$2"; shift 2; exec "$@"`
	return slices.Concat([]string{"/usr/bin/env"}, j.Env, []string{"/bin/sh", "-c", script, "sh", j.EnvFile, j.Dir}, j.Command)
}

func systemd(j Job) (Setup, error) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "$", "$$")
	words := j.argv()
	for i, word := range words {
		words[i] = `"` + escape.Replace(word) + `"`
	}
	// systemd takes only ASCII in a unit's name.
	name := strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return -1
		}
		return r
	}, j.Name)
	unit := filepath.Join(j.ConfigDir, "systemd", "user", name)
	return Setup{
		Files: []File{
			{
				unit + ".service", "[Unit]\nDescription=ralph autopilot\n\n[Service]\nType=oneshot\nDelegate=yes\nKillMode=mixed\nExecStart=" +
					strings.Join(words, " ") + "\n",
			},
			{
				unit + ".timer", "[Unit]\nDescription=ralph autopilot, daily\n\n[Timer]\nOnCalendar=*-*-* " +
					j.At.Format("15:04:00") + "\nPersistent=true\n\n[Install]\nWantedBy=timers.target\n",
			},
		},
		Enable:  "systemctl --user daemon-reload && systemctl --user enable --now " + name + ".timer && loginctl enable-linger",
		Disable: "systemctl --user disable --now " + name + ".timer",
		Output:  "journalctl --user -u " + name,
	}, nil
}

const plist = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>%s</string>
  <key>ProgramArguments</key>
  <array>
%s  </array>
  <key>StartCalendarInterval</key>
  <dict><key>Hour</key><integer>%d</integer><key>Minute</key><integer>%d</integer></dict>
  <key>StandardOutPath</key><string>%s</string>
  <key>StandardErrorPath</key><string>%[5]s</string>
</dict>
</plist>
`

func launchd(j Job) (Setup, error) {
	var words strings.Builder
	for _, word := range j.argv() {
		words.WriteString("    <string>" + html.EscapeString(word) + "</string>\n")
	}
	path := filepath.Join(j.Home, "Library", "LaunchAgents", j.Name+".plist")
	return Setup{
		Files:   []File{{path, fmt.Sprintf(plist, j.Name, words.String(), j.At.Hour(), j.At.Minute(), html.EscapeString(j.Log))}},
		Enable:  "launchctl bootstrap gui/$(id -u) " + ui.Command(path),
		Disable: "launchctl bootout gui/$(id -u) " + ui.Command(path),
		Output:  j.Log,
	}, nil
}

func cron(j Job) (Setup, error) {
	const longest = 990
	// cron takes a % for a line break, and eats a backslash before one. Outside quotes, \% is a % to cron and the shell alike.
	quote := func(words ...string) string {
		quoted := make([]string, len(words))
		for i, word := range words {
			if quoted[i] = ui.Command(word); strings.HasPrefix(quoted[i], "'") {
				quoted[i] = strings.ReplaceAll(quoted[i], "%", `'\%'`)
			} else {
				quoted[i] = strings.ReplaceAll(quoted[i], "%", `\%`)
			}
		}
		return strings.Join(quoted, " ")
	}
	command := fmt.Sprintf("mkdir -p %s && %s >>%s 2>&1 # %s", quote(filepath.Dir(j.Log)), quote(j.argv()...), quote(j.Log), j.Name)
	if len(command) > longest {
		return Setup{}, fmt.Errorf("the command is longer than the %d bytes that cron takes: run this with a shorter PATH, "+
			"and set the whole one in %s", longest, j.EnvFile)
	}
	path := filepath.Join(j.StateDir, "crontab")
	others := "crontab -l 2>/dev/null | grep -vF " + ui.Command("# "+j.Name)
	return Setup{
		Files:   []File{{path, fmt.Sprintf("%d %d * * * %s\n", j.At.Minute(), j.At.Hour(), command)}},
		Enable:  "{ " + others + "; cat " + ui.Command(path) + "; } | crontab -",
		Disable: others + " | crontab -",
		Output:  j.Log,
	}, nil
}
