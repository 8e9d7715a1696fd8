package repo

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
)

// The trailers of ralph's commits.
const (
	TrailerRun      = "Ralph-Run"
	TrailerTask     = "Ralph-Task"
	TrailerEvidence = "Ralph-Evidence"
	TrailerProof    = "Ralph-Proof"
	// TrailerKey, TrailerReopened and TrailerDropped each have a task's key, and say what the commit does to the task.
	TrailerKey      = "Ralph-Task-Hash"
	TrailerReopened = "Ralph-Reopened"
	TrailerDropped  = "Ralph-Dropped"
	// TrailerReason is why a task was reopened.
	TrailerReason = "Ralph-Reason"
)

// logEntry is a commit, and what its message says of tasks.
type logEntry struct {
	hash    Hash
	subject string
	// statements are oldest first. A squashed commit has those of all its parts.
	statements []statement
	// reverts are the commits that it undoes.
	reverts []Hash
}

// statement is one thing that a commit says of the task with a key.
type statement struct {
	key  string
	mark Mark
}

// readLog reads the commits that some revisions give, parents before their children.
func readLog(ctx context.Context, g git, revisions string) (log []logEntry, err error) {
	out, err := g.feed(ctx, revisions, "log", "--stdin", "--topo-order", "--reverse", "--encoding=UTF-8", "-z", "--format=%H%n%B")
	for commit := range strings.SplitSeq(out, "\x00") {
		if hash, message, _ := strings.Cut(commit, "\n"); hash != "" {
			log = append(log, parseMessage(ParseHash(hash), message))
		}
	}
	return log, err
}

var (
	// These match anywhere in a message, since squashing commits joins theirs.
	trailerLine = regexp.MustCompile(`^(Ralph-[\w-]+):(.*)$`)
	revertLine  = regexp.MustCompile(`This reverts commit ([0-9a-f]{40})`)
	// revertOfTask is the subject that git gives to the revert of a task's commit.
	revertOfTask = regexp.MustCompile(`^(?:\* )?(Revert|Reapply) "(.+?): `)
)

func parseMessage(hash Hash, message string) logEntry {
	entry := logEntry{hash: hash}
	entry.subject, _, _ = strings.Cut(message, "\n")
	for _, match := range revertLine.FindAllStringSubmatch(message, -1) {
		entry.reverts = append(entry.reverts, ParseHash(match[1]))
	}
	parts := []string{message}
	// `git merge --squash` lists the newest commit first.
	if strings.HasPrefix(message, "Squashed commit of the following:") {
		parts = strings.Split(message, "\ncommit ")
		slices.Reverse(parts)
	}
	var id string
	landed := map[string]int{}
	for line := range strings.Lines(strings.Join(parts, "\n")) {
		line = strings.TrimSpace(line)
		// A squashed commit may hold both a task and its revert.
		if match := revertOfTask.FindStringSubmatch(line); match != nil {
			if at, found := landed[match[2]]; found && match[1] == "Revert" {
				entry.statements = append(entry.statements, statement{entry.statements[at].key, Mark{Kind: Reverted, Commit: hash}})
			} else if found {
				entry.statements = append(entry.statements, entry.statements[at])
			}
		}
		match := trailerLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		last := &Mark{}
		if len(entry.statements) > 0 {
			last = &entry.statements[len(entry.statements)-1].mark
		}
		switch value := strings.TrimSpace(match[2]); match[1] {
		case TrailerTask:
			id = value
		case TrailerKey:
			landed[id] = len(entry.statements)
			entry.statements = append(entry.statements, statement{value, Mark{Kind: Landed, Commit: hash}})
		case TrailerReopened:
			entry.statements = append(entry.statements, statement{value, Mark{Kind: Reopened, Commit: hash}})
		case TrailerDropped:
			entry.statements = append(entry.statements, statement{value, Mark{Kind: Dropped, Commit: hash}})
		case TrailerReason:
			last.Why = value
		case TrailerProof:
			last.Proof = cmp.Or(last.Proof, value)
		case TrailerEvidence:
			if last.Kind == Landed && last.Evidence == nil {
				last.Evidence = strings.Fields(strings.ReplaceAll(value, ",", " "))
			}
		}
	}
	return entry
}
