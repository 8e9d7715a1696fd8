package policy

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/sandbox"
)

func mustNew(t testing.TB, settings Settings) Policy {
	p, err := New(settings)
	require.NoError(t, err)
	return p
}

func throughJSON[T any](t *testing.T, value T) (back T) {
	data, err := json.Marshal(value)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &back))
	return back
}

func TestLevelText(t *testing.T) {
	for _, level := range []Level{Minimal, Moderate, Strict} {
		parsed, err := ParseLevel(level.String())
		require.NoError(t, err)
		assert.Equal(t, level, parsed)
	}
	_, err := ParseLevel("paranoid")
	assert.ErrorContains(t, err, "minimal, moderate or strict")
}

func TestLevelSwitches(t *testing.T) {
	for level, want := range map[Level][3]bool{
		Minimal:  {true, false, false},
		Moderate: {false, true, false},
		Strict:   {false, true, true},
	} {
		p := mustNew(t, Settings{Level: level})
		assert.Equal(t, want, [3]bool{p.ProviderTools, p.Breaker, p.MustLimit}, level)
	}
}

func TestLimits(t *testing.T) {
	assert.Equal(t, sandbox.Limits{Pids: 8192}, mustNew(t, Settings{Level: Minimal}).Limits)
	adjusted := mustNew(t, Settings{Level: Strict, Memory: 8 * gib, Disk: gib})
	assert.Equal(t, sandbox.Limits{Memory: 8 * gib, CPUs: 2, Pids: 2048, FileSize: gib}, adjusted.Limits)
	assert.EqualValues(t, gib, adjusted.Disk)
}

func TestNewRefuses(t *testing.T) {
	for want, settings := range map[string]Settings{
		"no safety level":    {},
		"negative":           {Level: Strict, CPUs: -1},
		"safety.allow_hosts": {Level: Strict, AllowHosts: []string{"*"}},
		"safety.allow_paths": {Level: Strict, AllowPaths: []string{"../x"}},
	} {
		_, err := New(settings)
		assert.ErrorContains(t, err, want)
	}
}

func TestNetworkOfAStep(t *testing.T) {
	for _, c := range []struct {
		level                       Level
		step                        Step
		other                       HostVerdict
		registries, common, bounded bool
	}{
		{Minimal, StepAgent, HostPublicOnly, true, false, false},
		{Moderate, StepSetup, HostDenied, true, true, false},
		{Moderate, StepInstall, HostDenied, true, true, true},
		{Moderate, StepAgent, HostDenied, true, false, true},
		{Moderate, StepGate, HostDenied, true, false, true},
		{Strict, StepSetup, HostDenied, true, false, false},
		{Strict, StepInstall, HostDenied, false, false, true},
		{Strict, StepAgent, HostDenied, false, false, true},
		{Strict, StepGate, HostDenied, false, false, true},
	} {
		p := mustNew(t, Settings{Level: c.level, AllowHosts: []string{"allowed.test"}})
		assert.Equal(t, HostNamed, p.Hosts().Check("allowed.test", 443), c)
		assert.Equal(t, c.other, p.Hosts().Check("other.test", 443), c)
		assert.True(t, p.Hosts().Lists("allowed.test", 443), c)
		assert.False(t, p.Hosts().Lists("other.test", 443), c)
		assert.Equal(t, c.registries, p.Registries(c.step), c)
		assert.Equal(t, c.common, p.CommonDownloads(c.step), c)
		assert.Equal(t, c.bounded, p.BoundsDownloads(c.step), c)
	}
}

func TestCommands(t *testing.T) {
	at := func(level Level) Commands {
		p := mustNew(t, Settings{Level: level, AllowCommands: []string{"nc", "curl"}})
		return throughJSON(t, p.Commands([]string{"go", "ssh", "/usr/bin/sudo"}))
	}
	assert.False(t, at(Minimal).Restricts())

	moderate := at(Moderate)
	assert.Nil(t, moderate.Allow)
	assert.Subset(t, moderate.Deny, []string{"ssh", "sudo", "docker"})
	assert.NotContains(t, moderate.Deny, "netcat", "it is the same file as nc")

	strict := at(Strict)
	assert.Equal(t, moderate.Deny, strict.Deny)
	assert.Subset(t, strict.Allow, []string{"sh", "git", "tail", "go", "nc", "curl"})
	for _, program := range []string{"ssh", "/usr/bin/sudo", "wget", "python3"} {
		assert.NotContains(t, strict.Allow, program)
	}
}
