// Package bd runs the command line of the Beads issue tracker. It reads all issues in one call and closes many in
// one, since every call has to start a database.
package bd

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ralph/internal/bounded"
)

const (
	callTimeout = 5 * time.Minute
	maxOutput   = 256 << 20
	// writeBatch keeps a call well within callTimeout: each issue takes a transaction of its own.
	writeBatch = 25
)

// Issue is one bead.
type Issue struct {
	ID           string       `json:"id"`
	Title        string       `json:"title"`
	Description  string       `json:"description"`
	Design       string       `json:"design"`
	Criteria     string       `json:"acceptance_criteria"`
	Notes        string       `json:"notes"`
	Spec         string       `json:"spec_id"`
	Status       string       `json:"status"`
	CloseReason  string       `json:"close_reason"`
	Type         string       `json:"issue_type"`
	Assignee     string       `json:"assignee"`
	Priority     int          `json:"priority"`
	Labels       []string     `json:"labels"`
	Comments     []Comment    `json:"comments"`
	Dependencies []Dependency `json:"dependencies"`
	CreatedAt    time.Time    `json:"created_at"`
	DeferUntil   time.Time    `json:"defer_until"`
}

// Closed reports whether the issue needs no more work.
func (i *Issue) Closed() bool { return i.Status == "closed" }

// Comment is a remark on an issue.
type Comment struct {
	Text string `json:"text"`
}

// Dependency links an issue to another. Type is "blocks", "parent-child" or a rarer kind.
type Dependency struct {
	On   string `json:"depends_on_id"`
	Type string `json:"type"`
}

// Client reaches the Beads database of one checkout.
type Client struct{ program, dir, home string }

// Open finds bd and the database that it uses in dir.
func Open(ctx context.Context, dir string) (*Client, error) {
	program, err := exec.LookPath("bd")
	if err != nil {
		return nil, errors.New("bd is not on PATH; install Beads from github.com/steveyegge/beads, or name a task file")
	}
	c := &Client{program: program, dir: dir}
	out, err := c.run(ctx, "where", "--readonly", "--json")
	if err != nil {
		return nil, fmt.Errorf("found no Beads database for %s; run `bd init` there, or name a task file (%w)", dir, err)
	}
	var where struct {
		Path string `json:"path"`
	}
	if err := json.NewDecoder(out).Decode(&where); err != nil {
		return nil, unreadable(err)
	}
	c.home = where.Path
	return c, nil
}

// Issues returns every issue, closed ones too.
func (c *Client) Issues(ctx context.Context) ([]*Issue, error) {
	out, err := c.run(ctx, "export", "--readonly")
	if err != nil {
		return nil, fmt.Errorf("%w; `bd doctor` checks the database", err)
	}
	var issues []*Issue
	for decoder := json.NewDecoder(out); ; {
		issue := new(Issue)
		if err := decoder.Decode(issue); errors.Is(err, io.EOF) {
			return issues, nil
		} else if err != nil {
			return nil, unreadable(err)
		}
		if issue.ID != "" {
			issues = append(issues, issue)
		}
	}
}

// Close closes the issues in order, even those that are assigned to someone or have gained a blocker. The bd program
// reports success when it closed only some of them, so the caller must read them again.
func (c *Client) Close(ctx context.Context, reason string, ids []string) error {
	for batch := range slices.Chunk(ids, writeBatch) {
		if _, err := c.run(ctx, "close", append([]string{"--force", "--reason=" + reason, "--"}, batch...)...); err != nil {
			return err
		}
	}
	return nil
}

// Reopen reopens the issues in order. As after Close, the caller must read them again.
func (c *Client) Reopen(ctx context.Context, ids []string) error {
	for batch := range slices.Chunk(ids, writeBatch) {
		if _, err := c.run(ctx, "reopen", append([]string{"--"}, batch...)...); err != nil {
			return err
		}
	}
	return nil
}

// Stamp returns a text that changes with every write to an embedded database, without starting bd. It is empty where
// the database is on a server.
func (c *Client) Stamp() string {
	databases, _ := os.ReadDir(filepath.Join(c.home, "embeddeddolt"))
	var stamp []byte
	for _, database := range databases {
		// The manifest names the hash of the database's content. File times are no use: reading changes them.
		manifest, _ := os.ReadFile(filepath.Join(c.home, "embeddeddolt", database.Name(), ".dolt", "noms", "manifest"))
		stamp = append(stamp, manifest...)
	}
	return string(stamp)
}

func (c *Client) run(ctx context.Context, command string, args ...string) (io.Reader, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, c.program, append([]string{command, "--sandbox"}, args...)...)
	cmd.Dir = c.dir
	// A repository's Beads settings can run its scripts, and rewrite, stage and push its files.
	cmd.Env = append(cmd.Environ(), "BD_NO_HOOKS=1", "BD_EXPORT_AUTO=false", "BD_EXPORT_GIT_ADD=false",
		"BD_BACKUP_ENABLED=false", "BD_DISABLE_METRICS=1")
	cmd.WaitDelay = time.Second
	stdout, stderr := bounded.Head{Limit: maxOutput, Strict: true}, bounded.Head{Limit: maxOutput}
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		if ctx.Err() != nil {
			err = ctx.Err()
		} else if stdout.Cut() {
			err = fmt.Errorf("more than %d bytes of output", maxOutput)
		}
		said := strings.Join(strings.Fields(stderr.String()), " ")
		return nil, fmt.Errorf("bd %s: %w: %.500s", command, err, said)
	}
	return bytes.NewReader(stdout.Bytes()), nil
}

func unreadable(err error) error {
	return fmt.Errorf("cannot read what bd printed: %w; ralph is known to work with Beads 1.3", err)
}
