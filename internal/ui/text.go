// Package ui shows a run to people and to programs. Everything in it is drawn
// from the journal, and text that came from a task or an agent is only ever
// shown, never left for a terminal to act on.
package ui

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"
	"unicode/utf8"

	"ralph/internal/gateway"
)

// Clean spells out the characters that a terminal would act on. Line breaks and tabs stay.
func Clean(text string) string {
	if isClean(text) {
		return text
	}
	var clean strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if actsOnTerminal(r) {
			clean.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			clean.WriteRune(r)
		}
	}
	return clean.String()
}

func isClean(text string) bool {
	for _, r := range text {
		if (r < ' ' || r > '~') && (r == utf8.RuneError || actsOnTerminal(r)) {
			return false
		}
	}
	return true
}

func actsOnTerminal(r rune) bool {
	if r < '\x7f' {
		return r < ' ' && r != '\n' && r != '\t'
	}
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}

// Line puts text on one line.
func Line(text string) string { return strings.Join(strings.Fields(text), " ") }

const prefix = "[ralph] "

// Say prints text in one write, with every line cleaned and prefixed.
func Say(to io.Writer, text string) { write(to, prefix, Clean(strings.TrimRight(text, "\n"))) }

// Quote is Say for what a program printed. The indent keeps its lines from passing for ralph's own.
func Quote(to io.Writer, output string) {
	write(to, prefix+"  ", strings.TrimRight(Plain(output), "\n"))
}

func write(to io.Writer, start, text string) {
	lines := make([]byte, 0, len(text)+(1+strings.Count(text, "\n"))*(len(start)+1))
	for line := range strings.SplitSeq(text, "\n") {
		lines = append(bytes.TrimRight(append(append(lines, start...), line...), " "), '\n')
	}
	_, _ = to.Write(lines) // A closed output is no reason to stop a run.
}

// SayError prints an error in the form that scripts look for.
func SayError(to io.Writer, message string) {
	// A full disk can fail any step, in git and in the sandbox too, where only its words are left.
	if strings.Contains(strings.ToLower(message), syscall.ENOSPC.Error()) {
		message += "\nA disk is full. Free some space, and run the same command again"
	}
	Say(to, "ERROR: "+message)
}

// Duration rounds a time to what a person cares about.
func Duration(seconds float64) string {
	length := time.Duration(seconds * float64(time.Second))
	if length < 10*time.Second {
		return strconv.FormatFloat(length.Round(100*time.Millisecond).Seconds(), 'f', -1, 64) + "s"
	}
	return length.Round(time.Second).String()
}

// Cost gives the price and the tokens of some usage.
func Cost(usage gateway.Usage) string {
	text := fmt.Sprintf("$%.2f (%d tokens in, %d out)",
		usage.CostUSD, usage.InputTokens+usage.CacheReadTokens+usage.CacheWriteTokens, usage.OutputTokens)
	if usage.Unpriced {
		text += ", partly assumed"
	}
	return text
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Command writes a command line that is safe to paste into a shell.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Ralph writes a command line of ralph's own.
func Ralph(args ...string) string { return Command(append([]string{"ralph"}, args...)...) }

// lastLines indents the end of a command's output.
func lastLines(output string, count int) string {
	if output == "" {
		return ""
	}
	lines := strings.Split(output, "\n")
	var text strings.Builder
	for _, line := range lines[max(0, len(lines)-count):] {
		fmt.Fprintf(&text, "\n    %.300s", line)
	}
	return text.String()
}

func short(commit string) string { return fmt.Sprintf("%.10s", commit) }
