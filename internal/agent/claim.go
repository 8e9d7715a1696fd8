package agent

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Status is what an agent says of its task.
type Status string

// The statuses of a status block.
const (
	InProgress Status = "IN_PROGRESS"
	Complete   Status = "COMPLETE"
	Blocked    Status = "BLOCKED"
	// Unfinished stands for every other word, such as FAILED or PARTIAL, and for a block with no status.
	Unfinished Status = "UNFINISHED"
)

// Claim is what an agent's final message says. It is never evidence.
type Claim struct {
	// Status is empty if there was no status block. If it is Unfinished, Said has the agent's own word.
	Status Status
	Said   string
	// ExitSignal is set by "EXIT_SIGNAL: true", or by the completion promise
	// unless a block says "EXIT_SIGNAL: false".
	ExitSignal     bool
	Recommendation string
	// Notes is the message without any block or promise, at most 2 kB of it.
	Notes string
}

const (
	maxNotesBytes          = 2000
	maxRecommendationBytes = 500
)

var (
	promise = regexp.MustCompile(`(?i)<promise>\s*COMPLETE\s*</promise>`)
	// emptyFence is what remains of a code fence that held only a block.
	emptyFence = regexp.MustCompile("(?m)^[ \t]*```\\w*\\s*" + blockGap + "\\s*```[ \t]*$")
)

// Unfinished reports whether there is a status block with any status but complete.
func (c Claim) Unfinished() bool { return c.Status != "" && c.Status != Complete }

// blockGap stands where a block was taken out of the notes.
const blockGap = "\x00"

// ReadClaim reads the claim in an agent's final message. The last block
// counts. Whatever merely repeats the prompt does not, since a task's text may
// itself hold a block or the promise.
func ReadClaim(final, prompt string) Claim {
	promptLines := splitLines(prompt)
	lines := withoutEchoes(splitLines(final), promptLines)

	var claim Claim
	var notes []string
	denied := false
	for at := 0; at < len(lines); {
		b, length := readBlock(lines[at:])
		if length == 0 {
			notes = append(notes, lines[at])
			at++
			continue
		}
		// Models sometimes copy the blank form after they have filled one in.
		if b.claim.Status != "" && (!b.blank || claim.Status == "") {
			claim, denied = b.claim, b.deniesExit
		}
		notes = append(notes, blockGap)
		at += length
	}
	if !denied && slices.ContainsFunc(notes, makesPromise) {
		claim.ExitSignal = true
	}
	text := emptyFence.ReplaceAllString(promise.ReplaceAllString(strings.Join(notes, "\n"), ""), "")
	claim.Notes = clip(strings.TrimSpace(strings.ReplaceAll(text, blockGap, "")), maxNotesBytes)
	return claim
}

func splitLines(text string) []string {
	return strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
}

// makesPromise accepts the promise alone on its line or after a finished
// sentence, and not where a sentence only talks about it.
func makesPromise(line string) bool {
	at := promise.FindStringIndex(line)
	if at == nil || strings.Trim(line[at[1]:], markup+".") != "" {
		return false
	}
	before := strings.Trim(line[:at[0]], markup)
	return before == "" || strings.ContainsAny(before[len(before)-1:], ".!:")
}

// markup is what Markdown and models put around a word.
const markup = " \t\r*_`#>-=|\"'"

// block is a status block as it was written.
type block struct {
	claim      Claim
	deniesExit bool
	// blank is set if the agent copied the template without choosing a status.
	blank bool
}

const (
	startMarker = "RALPH_STATUS"
	endMarker   = "END_RALPH_STATUS"
	// maxBlockLines leaves room for blank lines and wrapped text.
	maxBlockLines = 40
)

// readBlock reads the block that lines start with, and returns how many lines
// it takes: none if there is no block. Without an end marker, a block ends
// after its last field.
func readBlock(lines []string) (b block, length int) {
	if !isMarker(lines[0], startMarker) {
		return b, 0
	}
	length = 1
	for i := 1; i < min(len(lines), maxBlockLines) && !isMarker(lines[i], startMarker); i++ {
		if isMarker(lines[i], endMarker) {
			return b, i + 1
		}
		if key, value, ok := strings.Cut(lines[i], ":"); ok && b.set(keyword(key), value) {
			length = i + 1
		}
	}
	return b, length
}

func isMarker(line, marker string) bool {
	const longest = 120
	return len(line) <= longest && keyword(line) == marker
}

// keyword turns "**Exit signal**" and the like into "EXIT_SIGNAL".
func keyword(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return strings.ToUpper(strings.Join(words, "_"))
}

// set takes one field, and reports whether key is a field's name.
func (b *block) set(key, value string) bool {
	switch key {
	case "STATUS":
		b.claim.Status, b.claim.Said, b.blank = statusOf(value), "", strings.Count(value, "|") > 1
		if b.claim.Status == Unfinished {
			b.claim.Said = oneLine(strings.Trim(value, markup), maxRecommendationBytes)
		}
	case "EXIT_SIGNAL":
		b.claim.ExitSignal, b.deniesExit = choice(value) == "TRUE", choice(value) == "FALSE"
	case "RECOMMENDATION":
		b.claim.Recommendation = oneLine(strings.Trim(value, " \t\r*"), maxRecommendationBytes)
	case "TASKS_COMPLETED_THIS_LOOP", "FILES_MODIFIED", "TESTS_STATUS", "WORK_TYPE":
	default:
		return false
	}
	b.claim.Status = cmp.Or(b.claim.Status, Unfinished)
	return true
}

var (
	completeWords = []string{"COMPLETE", "COMPLETED", "DONE", "FINISHED", "SUCCESS"}
	// remark starts the explanation that models like to add after a value.
	remark = regexp.MustCompile(`[(,;:—–]|\.\s| - `)
	// reservation matches a remark that qualifies "complete", so that the task does not count as done.
	reservation = regexp.MustCompile(`(?i)\b(partial(ly)?|partly|mostly|almost|nearly|except|apart from|incomplete|unfinished)\b`)
)

// statusOf reads a status. Any words may follow "blocked" and "in progress", since misreading those cannot mark a task done.
func statusOf(value string) Status {
	word := choice(value)
	startsWith := func(status Status) bool { return strings.HasPrefix(word+"_", string(status)+"_") }
	switch {
	case strings.Count(value, "|") > 1:
		return Unfinished
	case slices.Contains(completeWords, word) && !reservation.MatchString(value):
		return Complete
	case startsWith(Blocked):
		return Blocked
	case startsWith(InProgress):
		return InProgress
	}
	return Unfinished
}

// choice returns the value of a field as a keyword. A list of alternatives, as
// in the template, gives a keyword that means nothing.
func choice(value string) string {
	return keyword(remark.Split(value, 2)[0])
}
