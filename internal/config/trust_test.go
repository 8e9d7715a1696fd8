package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/policy"
)

func TestWhatNeedsTrust(t *testing.T) {
	for _, c := range []struct{ key, own, loose, harmless string }{
		{"notify.webhook", "", "notify: {webhook: 'https://a.test'}", `notify: {webhook: ""}`},
		{"hooks.stop", "", "hooks: {stop: ./x}", `hooks: {stop: ""}`},
		{"sandbox.image", "", "sandbox: {image: other}", "sandbox: {image: host, engine: runc}"},
		{"sandbox.image", "sandbox: {image: mine}", "sandbox: {image: host}", "sandbox: {image: mine}"},
		{"sandbox.mounts", "sandbox: {mounts: [/a]}", "sandbox: {mounts: ['/a:rw']}", "sandbox: {mounts: ['/a:ro']}"},
		{"sandbox.engine", "", "sandbox: {engine: kubernetes}", "sandbox: {engine: docker}"},
		{"sandbox.engine", "sandbox: {engine: kubernetes}", "sandbox: {engine: auto}", "sandbox: {engine: kubernetes}"},
		{"sandbox.runtime", "sandbox: {runtime: runsc}", `sandbox: {runtime: ""}`, "sandbox: {runtime: runsc}"},
		{"sandbox.kubernetes.namespace", "", "sandbox: {kubernetes: {namespace: kube-system}}", "sandbox: {kubernetes: {pull_secrets: []}}"},
		{"sandbox.kubernetes.node_selector", "sandbox: {kubernetes: {node_selector: {a: b}}}", "sandbox: {kubernetes: {node_selector: {}}}", "sandbox: {kubernetes: {node_selector: {a: b}}}"},
		{"sandbox.env", "", "sandbox: {env: [A]}", "sandbox: {env: []}"},
		{"sandbox.setup_env", "", "sandbox: {setup_env: [A]}", "setup: [a]"},
		{"sandbox.copy", "", "sandbox: {copy: [a]}", "gates: []"},
		{"sandbox.forward", "", "sandbox: {forward: [22]}", "agent: {command: [a]}"},
		{"safety.allow_hosts", "safety: {allow_hosts: [a, b]}", "safety: {allow_hosts: [a, c]}", "safety: {allow_hosts: [b]}"},
		{"safety.allow_commands", "", "safety: {allow_commands: [ssh]}", "safety: {allow_commands: []}"},
		{"safety.allow_paths", "", "safety: {allow_paths: [a]}", "safety: {allow_paths: []}"},
		{"safety.level", "", "safety: {level: minimal}", "safety: {level: moderate}"},
		{"safety.level", "safety: {level: strict}", "safety: {level: moderate}", "safety: {level: strict}"},
		{"safety.memory", "safety: {memory: 2g}", "safety: {memory: 3g}", "safety: {memory: 1g, cpus: 64}"},
		{"limits.budget_usd", "limits: {budget_usd: 5}", "limits: {budget_usd: 0}", "limits: {budget_usd: 4, max_iterations: 500}"},
		{"limits.max_duration", "limits: {max_duration: 1h}", "limits: {max_duration: 2h}", "limits: {max_duration: 60m}"},
		{"autopilot.enabled", "autopilot: {enabled: false}", "autopilot: {enabled: true}", "autopilot: {create_pr: true}"},
		{"autopilot.create_pr", "autopilot: {create_pr: false, enabled: true}", "autopilot: {create_pr: true}", "autopilot: {enabled: false}\ngit: {remote: other}"},
		{"git.remote", "git: {remote: fork}", "git: {remote: origin}", "git: {remote: fork}"},
		{"agent.prices", "agent: {prices: {m: {input: 1, output: 1}}}", "agent: {prices: {m: {input: 0, output: 0}}}", "agent: {prices: {}}"},
	} {
		u := newUser(t).own(c.own)
		assert.NoError(t, u.repo(c.harmless).loadError(), c.harmless)
		assert.NoError(t, newUser(t).own(c.loose).loadError(), "the user's own %s", c.loose)

		err := u.repo(c.loose).loadError()
		assert.ErrorContains(t, err, c.key+" (line 1)")
		assert.ErrorContains(t, err, "`ralph trust`, or pass --trust")

		keys, err := Trust(u.Request)
		require.NoError(t, err)
		assert.Equal(t, []string{c.key}, keys)
		assert.NoError(t, u.loadError(), c.loose)
	}
}

func TestTrustCoversOneCheckoutAndItsValues(t *testing.T) {
	const trusted = "hooks: {stop: ./x}\nsandbox: {mounts: ['a:/a']}\n"
	u := newUser(t).repo(trusted)
	_, err := Trust(u.Request)
	require.NoError(t, err)

	assert.NoError(t, u.repo("# A comment.\nsetup: [a]\nhooks:\n  stop: './x'").loadError())
	assert.ErrorContains(t, u.repo("hooks: {stop: ./y}").loadError(), "hooks.stop")
	assert.ErrorContains(t, u.repo("hooks: {iteration: ./x}").loadError(), "hooks.iteration")

	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(u.Root, link))
	u.Root = link
	assert.NoError(t, u.repo(trusted).loadError())
	u.Root = t.TempDir()
	assert.ErrorContains(t, u.repo("hooks: {stop: ./x}").loadError(), "hooks.stop")
}

func TestTrustFlagRecordsNothing(t *testing.T) {
	u := newUser(t).repo("hooks: {stop: ./x}")
	u.Trust = true
	assert.Equal(t, "./x", u.load().Hooks.Stop)
	u.Trust = false
	assert.Error(t, u.loadError())
	assert.NoDirExists(t, u.env["HOME"]+"/.local")
}

func TestTrustServesAStricterCommand(t *testing.T) {
	u := newUser(t).repo("safety: {level: moderate}")
	stricter := u.Request
	stricter.DefaultLevel = policy.Strict
	_, err := Load(stricter)
	require.ErrorContains(t, err, "safety.level")

	_, err = Trust(u.Request)
	require.NoError(t, err)
	_, err = Load(stricter)
	assert.NoError(t, err)
}

func TestAFolderInsideLoadsButIsVouchedForOnlyByTheUser(t *testing.T) {
	const text = "autopilot: {reports_dir: .}"
	vouched := func(u *user) bool {
		require.NoError(t, u.loadError())
		ok, err := Vouched(u.Request, "autopilot.reports_dir")
		require.NoError(t, err)
		return ok
	}
	assert.True(t, vouched(newUser(t).own(text)))
	u := newUser(t).repo(text)
	assert.False(t, vouched(u))
	_, err := Trust(u.Request)
	require.NoError(t, err)
	assert.True(t, vouched(u))
	assert.False(t, vouched(u.repo("autopilot: {reports_dir: other}")))
}
