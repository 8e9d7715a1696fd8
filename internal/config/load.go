package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"ralph/internal/textfile"
	"ralph/policy"
)

const (
	fileName    = "ralph.yml"
	maxFileSize = 256 << 10
)

// Request says whose configuration to read.
type Request struct {
	// Root is the root of the user's checkout.
	Root   string
	Getenv func(string) string
	// DefaultLevel is the command's own. Zero means moderate.
	DefaultLevel policy.Level
	// Trust accepts the repository's file for this once, and records nothing.
	Trust bool
}

// Path is where a checkout keeps its configuration.
func Path(root string) string { return filepath.Join(root, ".ralph", fileName) }

// Load reads the configuration, and writes nothing. Both files are optional.
func Load(request Request) (*Config, error) {
	config, loosened, err := readFiles(request)
	if err != nil {
		return nil, err
	}
	if !request.Trust {
		if err := requireTrust(request, loosened); err != nil {
			return nil, err
		}
	}
	err = errors.Join(
		readThreshold(request.Getenv, "CB_NO_PROGRESS_THRESHOLD", &config.Limits.NoProgressThreshold),
		readThreshold(request.Getenv, "CB_SAME_ERROR_THRESHOLD", &config.Limits.SameErrorThreshold),
		readWebhook(request.Getenv, &config.Notify.Webhook),
	)
	if err != nil {
		return nil, err
	}
	if config.Agent.Backend == "" && len(config.Agent.Command) > 0 {
		config.Agent.Backend = "command"
	}
	return config, nil
}

// readFiles lays the repository's file over the user's, and lists what it loosens.
func readFiles(request Request) (*Config, []loosening, error) {
	root, err := realRoot(request.Root)
	if err != nil {
		return nil, nil, err
	}
	file := Path(request.Root)
	request.Root = root
	own := layer{Config: Defaults(cmp.Or(request.DefaultLevel, policy.Moderate))}
	// Without a home there is no file of the user's to miss.
	if dir, err := UserDir(request.Getenv); err == nil {
		if own, err = own.overlay(filepath.Join(dir, fileName), request); err != nil {
			return nil, nil, err
		}
	}
	merged, err := own.overlay(file, request)
	if err != nil {
		return nil, nil, err
	}
	merged.followBackend(own.Agent)
	return &merged.Config, loosenings(own, merged), nil
}

// layer is the configuration after one more file.
type layer struct {
	Config
	// lines has the line of each key that this file set.
	lines map[string]int
}

func (l layer) overlay(path string, request Request) (layer, error) {
	if err := refuseMisnamed(path); err != nil {
		return layer{}, err
	}
	text, err := textfile.Read(path, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return layer{Config: l.Config}, nil
	}
	if err != nil {
		return layer{}, err
	}
	d := newDecoder(path, request)
	if err := d.document(text, &l.Config); err != nil {
		return layer{}, err
	}
	return layer{Config: l.Config, lines: d.lines}, nil
}

// followBackend resets the backend or model inherited from the previous file, when this file chooses a different agent.
func (l *layer) followBackend(before Agent) {
	if l.lines["agent.backend"] == 0 && l.lines["agent.command"] > 0 && len(l.Agent.Command) > 0 {
		l.Agent.Backend = "command"
	}
	if l.lines["agent.model"] == 0 && before.Backend != "" && l.Agent.Backend != before.Backend {
		l.Agent.Model = ""
	}
}

// refuseMisnamed fails if there is a ralph.yaml. ralph reads only ralph.yml, so stricter settings there would be silently ignored.
func refuseMisnamed(path string) error {
	misnamed := strings.TrimSuffix(path, ".yml") + ".yaml"
	if _, err := os.Lstat(misnamed); err == nil {
		return fmt.Errorf("%s is not read: ralph's file is %s, so rename it or move its keys there", misnamed, fileName)
	}
	return nil
}

func readThreshold(getenv func(string) string, name string, threshold *int) error {
	text := getenv(name)
	if text == "" {
		return nil
	}
	number, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || number < 1 {
		return fmt.Errorf("%s is %q: set it to a whole number above zero, or unset it", name, text)
	}
	*threshold = number
	return nil
}
