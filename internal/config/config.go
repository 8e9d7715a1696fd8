// Package config reads ralph.yml: the defaults, then the user's own file, then
// the repository's, whose keys may loosen the sandbox only with the user's trust.
//
// A key is one struct field. Its yaml tag names it, its check tag picks one of
// the checks in values.go, and its trust tag one of the comparisons in loosen.go.
// The comment above it is written for users: `make docs` copies it into the JSON schema (see schemagen).
// Notes for programmers go at the end of the field's line.
package config

import (
	"time"

	"ralph/internal/project"
	"ralph/policy"
	"ralph/sandbox"
)

// Config is the whole configuration, with defaults filled in.
type Config struct {
	// The coding agent.
	Agent Agent `yaml:"agent"`
	// An agent for each kind of job.
	Roles Roles `yaml:"roles"`
	// The container, and what is carried into it.
	Sandbox Sandbox `yaml:"sandbox"`
	// The safety level and its adjustments.
	Safety Safety `yaml:"safety"`
	// Shell commands that install the dependencies. Detected when absent.
	Setup []string `yaml:"setup"` // Nil when absent, and empty when set to [].
	// Shell commands that a task must pass. Detected when absent; [] runs unverified.
	Gates []project.Gate `yaml:"gates"` // Likewise.
	// Extra roles for every task.
	Verify Verify `yaml:"verify"`
	// Programs that run beside agents and gates, by name, started in this order.
	Services []project.Service `yaml:"services"`
	// Extra instructions for the tasks that match.
	Skills []Skill `yaml:"skills"`
	// Checks in a browser.
	UI UI `yaml:"ui"`
	// What makes a run end.
	Limits Limits `yaml:"limits"`
	// The repository.
	Git Git `yaml:"git"`
	// Pull requests.
	PR PR `yaml:"pr"`
	// Shell commands that run on the host, with the event on stdin.
	Hooks Hooks `yaml:"hooks"`
	// Where to send word of a run.
	Notify Notify `yaml:"notify"`
	// From reports to pull requests.
	Autopilot Autopilot `yaml:"autopilot"`
}

// Agent chooses the coding agent.
type Agent struct {
	// The agent. The default is command when agent.command is set, and otherwise the first that is installed and has a key.
	Backend string `yaml:"backend"`
	// The model. The default is the backend's own.
	Model string `yaml:"model"`
	// The program and arguments of the command backend, or one shell command.
	Command []string `yaml:"command" check:"argument"`
	// Takes over during a usage limit.
	Fallback Role `yaml:"fallback"`
	// Takes over a task after a rejected attempt.
	Escalate Role `yaml:"escalate"`
	// The longest that one attempt may take.
	Timeout time.Duration `yaml:"timeout"`
	// The longest that an agent may be silent and idle.
	IdleTimeout time.Duration `yaml:"idle_timeout"`
	// US dollars for a million tokens, by model.
	Prices map[string]Price `yaml:"prices" trust:"other"` // A low price would defeat the budget.
}

// Price is in US dollars for a million tokens.
type Price struct {
	// Input tokens.
	Input float64 `yaml:"input" check:"zero"`
	// Output tokens.
	Output float64 `yaml:"output" check:"zero"`
	// Tokens read from the cache. The default is the input price.
	CacheRead float64 `yaml:"cache_read" check:"zero"`
	// Tokens written to the cache. The default is the input price.
	CacheWrite float64 `yaml:"cache_write" check:"zero"`
}

// Sandbox chooses the container, and what is carried into it from the host.
type Sandbox struct {
	// The container engine. kubernetes needs trust.
	Engine string `yaml:"engine" trust:"cluster"`
	// The runtime for Docker or containerd, or a RuntimeClass on Kubernetes.
	Runtime string `yaml:"runtime" trust:"changed"`
	// host, or an OCI image with git and a shell.
	Image string `yaml:"image" trust:"other"`
	// Host paths, as host[:target][:ro|rw]. Read-only by default.
	Mounts []sandbox.Mount `yaml:"mounts" trust:"other"`
	// Variables for every step, as NAME or NAME=value.
	Env Env `yaml:"env" check:"env" trust:"other"`
	// Variables for setup alone, such as registry tokens.
	SetupEnv Env `yaml:"setup_env" check:"env" trust:"other"`
	// Ignored files of the checkout to carry in. They are never committed.
	Copy []string `yaml:"copy" check:"path" trust:"other"` // Clean paths from the repository's root.
	// Host ports to offer on the sandbox's loopback.
	Forward []int `yaml:"forward" check:"port" trust:"other"`
	// Where on a cluster the pods go.
	Kubernetes Kubernetes `yaml:"kubernetes"`
}

// Kubernetes says where on a cluster the pods go. Each key needs trust even to
// be emptied, as that too moves the user's code to another place.
type Kubernetes struct {
	// The kubeconfig context.
	Context string `yaml:"context" trust:"changed"`
	// The pods' namespace.
	Namespace string `yaml:"namespace" check:"object" trust:"changed"`
	// Labels that a node must have.
	NodeSelector map[string]string `yaml:"node_selector" trust:"changed"`
	// Keys of the taints that the pods tolerate.
	Tolerations []string `yaml:"tolerations" trust:"changed"`
	// Secrets with which nodes pull the image.
	PullSecrets []string `yaml:"pull_secrets" check:"object" trust:"changed"`
	// Gives each worktree a volume claim of this class.
	StorageClass string `yaml:"storage_class" check:"object" trust:"changed"`
	// The size of each claim.
	StorageSize int64 `yaml:"storage_size" check:"size" trust:"changed"` // In bytes.
	// How much of its limits each container requests.
	RequestPercent int `yaml:"request_percent" check:"percent" trust:"changed"` // Zero for the engine's default.
}

// Safety is the level and its adjustments. A zero limit means the level's own.
type Safety struct {
	// To lower the level needs trust.
	Level policy.Level `yaml:"level" trust:"lower"`
	// More hosts, as host, *.domain or host:port.
	AllowHosts []string `yaml:"allow_hosts" check:"host" trust:"other"`
	// More programs, by name or absolute path.
	AllowCommands []string `yaml:"allow_commands" check:"program" trust:"other"`
	// Files, folders and globs for which the path rules are lifted.
	AllowPaths []string `yaml:"allow_paths" check:"glob" trust:"other"`
	// Memory for each container.
	Memory int64 `yaml:"memory" check:"size" trust:"higher"` // In bytes.
	// CPUs for each container.
	CPUs float64 `yaml:"cpus" trust:"higher"`
	// Processes and threads in each container.
	Pids int64 `yaml:"pids" trust:"higher"`
	// The size of each temporary folder, and the cap on a file and on a snapshot.
	Disk int64 `yaml:"disk" check:"size" trust:"higher"` // In bytes.
}

// Limits make every run end.
type Limits struct {
	// Iterations in a run.
	MaxIterations int `yaml:"max_iterations" trust:"higher"`
	// Attempts before a task fails.
	AttemptsPerTask int `yaml:"attempts_per_task" trust:"higher"`
	// Agent starts in an hour.
	CallsPerHour int `yaml:"calls_per_hour" trust:"higher"`
	// US dollars for a run. 0 means no budget.
	BudgetUSD float64 `yaml:"budget_usd" check:"zero" trust:"higher"`
	// The length of a run.
	MaxDuration time.Duration `yaml:"max_duration" trust:"higher"`
	// The first wait after a passing fault.
	RetryDelay time.Duration `yaml:"retry_delay" check:"zero"`
	// Attempts in a row without progress that open the breaker.
	NoProgressThreshold int `yaml:"no_progress_threshold" trust:"higher"`
	// Attempts in a row with the same error that open the breaker.
	SameErrorThreshold int `yaml:"same_error_threshold" trust:"higher"`
}

// Git describes the user's repository.
type Git struct {
	// The branch that work is meant for. It is never used as a run branch.
	BaseBranch string `yaml:"base_branch" check:"branch"` // Empty unless a file names it.
	// The name of the remote to fetch from and push to.
	Remote string `yaml:"remote" trust:"override"` // Never an address.
}

// Hooks are shell commands that run on the host.
type Hooks struct {
	// Runs when a run starts.
	SessionInit string `yaml:"session_init" trust:"other"`
	// Runs after each iteration.
	Iteration string `yaml:"iteration" trust:"other"`
	// Runs when a run ends.
	Stop string `yaml:"stop" trust:"other"`
}

// Notify says where to send word of a run.
type Notify struct {
	// A Slack, Discord or ntfy address to tell when a run ends, stalls or needs a person.
	Webhook string `yaml:"webhook" check:"webhook" trust:"other"` // The address is a secret.
}

// Defaults is the configuration before any file is read.
func Defaults(level policy.Level) Config {
	return Config{
		Agent:   Agent{Timeout: time.Hour, IdleTimeout: 15 * time.Minute},
		Sandbox: Sandbox{Engine: "auto", Image: sandbox.HostImage, Kubernetes: Kubernetes{StorageSize: 10 << 30}},
		Safety:  Safety{Level: level},
		Limits: Limits{
			MaxIterations:       50,
			AttemptsPerTask:     4,
			CallsPerHour:        100,
			MaxDuration:         12 * time.Hour,
			RetryDelay:          time.Second,
			NoProgressThreshold: 3,
			SameErrorThreshold:  5,
		},
		Git:       Git{Remote: "origin"},
		PR:        PR{TitleTemplate: "Ralph: {priority_item}"},
		Autopilot: defaultAutopilot,
	}
}

// Policy is the safety level with the configuration's adjustments.
func (c *Config) Policy() (policy.Policy, error) {
	return policy.New(policy.Settings{
		Level:         c.Safety.Level,
		AllowHosts:    c.Safety.AllowHosts,
		AllowCommands: c.Safety.AllowCommands,
		AllowPaths:    c.Safety.AllowPaths,
		Copied:        c.Sandbox.Copy,
		Memory:        c.Safety.Memory,
		Disk:          c.Safety.Disk,
		CPUs:          c.Safety.CPUs,
		Pids:          c.Safety.Pids,
	})
}
