// Package config reads ralph.yml: the defaults, then the user's own file, then
// the repository's, whose keys may loosen the sandbox only with the user's trust.
//
// A key is one struct field. Its yaml tag names it, its check tag picks one of
// the checks in values.go, and its trust tag one of the comparisons in loosen.go.
// A test keeps the schema and the documentation in step with the fields.
package config

import (
	"time"

	"ralph/internal/project"
	"ralph/policy"
	"ralph/sandbox"
)

// Config is the whole configuration, with defaults filled in.
type Config struct {
	Agent   Agent   `yaml:"agent"`
	Roles   Roles   `yaml:"roles"`
	Sandbox Sandbox `yaml:"sandbox"`
	Safety  Safety  `yaml:"safety"`
	// Setup and Gates are nil when absent, and empty when they were set to [].
	Setup     []string          `yaml:"setup"`
	Gates     []project.Gate    `yaml:"gates"`
	Verify    Verify            `yaml:"verify"`
	Services  []project.Service `yaml:"services"`
	Skills    []Skill           `yaml:"skills"`
	UI        UI                `yaml:"ui"`
	Limits    Limits            `yaml:"limits"`
	Git       Git               `yaml:"git"`
	PR        PR                `yaml:"pr"`
	Hooks     Hooks             `yaml:"hooks"`
	Notify    Notify            `yaml:"notify"`
	Autopilot Autopilot         `yaml:"autopilot"`
}

// Agent chooses the coding agent.
type Agent struct {
	// Backend is empty if ralph is to choose one.
	Backend string `yaml:"backend"`
	// Model is empty for the backend's own default.
	Model   string   `yaml:"model"`
	Command []string `yaml:"command" check:"argument"`
	// Fallback takes over while the provider's usage limit holds an agent up.
	Fallback    Role          `yaml:"fallback"`
	Timeout     time.Duration `yaml:"timeout"`
	IdleTimeout time.Duration `yaml:"idle_timeout"`
	// Prices are by model name. They need trust because a low one defeats the budget.
	Prices map[string]Price `yaml:"prices" trust:"other"`
}

// Price is in US dollars for a million tokens.
type Price struct {
	Input      float64 `yaml:"input" check:"zero"`
	Output     float64 `yaml:"output" check:"zero"`
	CacheRead  float64 `yaml:"cache_read" check:"zero"`
	CacheWrite float64 `yaml:"cache_write" check:"zero"`
}

// Sandbox chooses the container, and what is carried into it from the host.
type Sandbox struct {
	Engine string `yaml:"engine" trust:"cluster"`
	// Runtime is empty for the engine's default. On Kubernetes it names a RuntimeClass.
	Runtime string          `yaml:"runtime" trust:"changed"`
	Image   string          `yaml:"image" trust:"other"`
	Mounts  []sandbox.Mount `yaml:"mounts" trust:"other"`
	Env     Env             `yaml:"env" check:"env" trust:"other"`
	// SetupEnv is seen by setup alone.
	SetupEnv Env `yaml:"setup_env" check:"env" trust:"other"`
	// Copy holds clean paths from the repository's root.
	Copy       []string   `yaml:"copy" check:"path" trust:"other"`
	Forward    []int      `yaml:"forward" check:"port" trust:"other"`
	Kubernetes Kubernetes `yaml:"kubernetes"`
}

// Kubernetes says where on a cluster the pods go. Each key needs trust even to
// be emptied, as that too moves the user's code to another place.
type Kubernetes struct {
	Context      string            `yaml:"context" trust:"changed"`
	Namespace    string            `yaml:"namespace" check:"object" trust:"changed"`
	NodeSelector map[string]string `yaml:"node_selector" trust:"changed"`
	Tolerations  []string          `yaml:"tolerations" trust:"changed"`
	PullSecrets  []string          `yaml:"pull_secrets" check:"object" trust:"changed"`
	StorageClass string            `yaml:"storage_class" check:"object" trust:"changed"`
	// StorageSize is in bytes.
	StorageSize int64 `yaml:"storage_size" check:"size" trust:"changed"`
	// RequestPercent is zero for the engine's own small share.
	RequestPercent int `yaml:"request_percent" check:"percent" trust:"changed"`
}

// Safety is the level and its adjustments. A zero limit means the level's own.
type Safety struct {
	Level         policy.Level `yaml:"level" trust:"lower"`
	AllowHosts    []string     `yaml:"allow_hosts" check:"host" trust:"other"`
	AllowCommands []string     `yaml:"allow_commands" check:"program" trust:"other"`
	AllowPaths    []string     `yaml:"allow_paths" check:"glob" trust:"other"`
	// Memory and Disk are in bytes.
	Memory int64   `yaml:"memory" check:"size" trust:"higher"`
	CPUs   float64 `yaml:"cpus" trust:"higher"`
	Pids   int64   `yaml:"pids" trust:"higher"`
	Disk   int64   `yaml:"disk" check:"size" trust:"higher"`
}

// Limits make every run end.
type Limits struct {
	MaxIterations   int `yaml:"max_iterations" trust:"higher"`
	AttemptsPerTask int `yaml:"attempts_per_task" trust:"higher"`
	CallsPerHour    int `yaml:"calls_per_hour" trust:"higher"`
	// BudgetUSD is zero for no budget.
	BudgetUSD           float64       `yaml:"budget_usd" check:"zero" trust:"higher"`
	MaxDuration         time.Duration `yaml:"max_duration" trust:"higher"`
	RetryDelay          time.Duration `yaml:"retry_delay" check:"zero"`
	NoProgressThreshold int           `yaml:"no_progress_threshold" trust:"higher"`
	SameErrorThreshold  int           `yaml:"same_error_threshold" trust:"higher"`
}

// Git describes the user's repository.
type Git struct {
	// BaseBranch is empty unless a file names it.
	BaseBranch string `yaml:"base_branch" check:"branch"`
	// Remote is a name, never an address.
	Remote string `yaml:"remote" trust:"override"`
}

// Hooks are shell commands that run on the host.
type Hooks struct {
	SessionInit string `yaml:"session_init" trust:"other"`
	Iteration   string `yaml:"iteration" trust:"other"`
	Stop        string `yaml:"stop" trust:"other"`
}

// Notify says where to send word of a run.
type Notify struct {
	// Webhook is an address, and a secret.
	Webhook string `yaml:"webhook" check:"webhook" trust:"other"`
}

func defaults(level policy.Level) Config {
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
