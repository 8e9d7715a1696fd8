package timer

import (
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const awkward = `it's 50% "$HOME" <&> \ ;`

// awkwardJob prints its key, its folder and its argument.
func awkwardJob(t *testing.T) (job Job, output string) {
	base, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	job = Job{
		Name: "ralph-app", At: time.Date(0, 1, 1, 3, 5, 0, 0, time.UTC), Dir: filepath.Join(base, awkward), EnvFile: filepath.Join(base, "env"), Log: filepath.Join(base, "logs", "out"),
		Command: []string{"/bin/sh", "-c", `printf '%s\n' "$KEY" "$PWD" "$0"`, awkward},
	}
	require.NoError(t, os.Mkdir(job.Dir, 0o755))
	require.NoError(t, os.WriteFile(job.EnvFile, []byte("KEY=dummy-key\n"), 0o600))
	return job, "dummy-key\n" + job.Dir + "\n" + awkward + "\n"
}

func TestCronLineRuns(t *testing.T) {
	job, want := awkwardJob(t)
	setup, err := Write("cron", job)
	require.NoError(t, err)
	command, found := strings.CutPrefix(setup.Files[0].Text, "5 3 * * * ")
	require.True(t, found)
	assert.NotRegexp(t, `[^\\]%|dummy-key`, command)
	require.NoError(t, exec.Command("sh", "-c", strings.ReplaceAll(command, `\%`, "%")).Run())
	output, err := os.ReadFile(job.Log)
	require.NoError(t, err)
	assert.Equal(t, want, string(output))
}

func TestLaunchdJobRuns(t *testing.T) {
	job, want := awkwardJob(t)
	setup, err := Write("launchd", job)
	require.NoError(t, err)
	var plist struct {
		Args []string `xml:"dict>array>string"`
		Time []int    `xml:"dict>dict>integer"`
	}
	require.NoError(t, xml.Unmarshal([]byte(setup.Files[0].Text), &plist))
	assert.Equal(t, []int{3, 5}, plist.Time)
	output, err := exec.Command(plist.Args[0], plist.Args[1:]...).Output()
	require.NoError(t, err)
	assert.Equal(t, want, string(output))
}

func TestSystemdExpandsNothing(t *testing.T) {
	job, _ := awkwardJob(t)
	setup, err := Write("systemd", job)
	require.NoError(t, err)
	assert.Contains(t, setup.Files[0].Text, `"it's 50%% \"$$HOME\" <&> \\ ;"`+"\n")
	assert.Contains(t, setup.Files[1].Text, "OnCalendar=*-*-* 03:05:00\n")
	job.Dir += "\nExecStart=/bin/false"
	_, err = Write("systemd", job)
	assert.ErrorContains(t, err, "control character")
}
