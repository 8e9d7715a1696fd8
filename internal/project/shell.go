package project

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// wrappers run the program that follows their own options.
var wrappers = []string{"command", "env", "exec", "nice", "nohup", "setsid", "stdbuf", "time", "timeout", "xargs", "xvfb-run"}

// Programs lists the names and absolute paths of the programs that a shell
// command runs, in order. It cannot know those that come from a variable.
func Programs(script string) []string {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	var programs []string
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		for _, program := range called(call.Args) {
			inWorktree := strings.Contains(program, "/") && !path.IsAbs(program)
			if program != "" && !inWorktree && !slices.Contains(programs, program) {
				programs = append(programs, program)
			}
		}
	}
	return programs
}

func called(args []*syntax.Word) []string {
	if len(args) == 0 {
		return nil
	}
	program := literal(args[0].Parts)
	name := path.Base(program)
	for i := 1; i < len(args); i++ {
		arg := literal(args[i].Parts)
		switch {
		case slices.Contains(wrappers, name) && !isOption(args[i]):
			return append([]string{program}, called(args[i:])...)
		case (name == "sh" || name == "bash") && strings.HasPrefix(arg, "-") && strings.HasSuffix(arg, "c") && i+1 < len(args):
			return append([]string{program}, Programs(literal(args[i+1].Parts))...)
		}
	}
	return []string{program}
}

// isOption recognises flags, numbers and NAME=value.
func isOption(word *syntax.Word) bool {
	start := literal(word.Parts[:1])
	return start == "" || strings.ContainsAny(start[:1], "-{0123456789") || strings.Contains(start, "=")
}

// literal is the text of a word, or empty if any of it is an expansion.
func literal(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		var piece string
		switch part := part.(type) {
		case *syntax.Lit:
			piece = part.Value
		case *syntax.SglQuoted:
			piece = part.Value
		case *syntax.DblQuoted:
			piece = literal(part.Parts)
		}
		if piece == "" {
			return ""
		}
		text.WriteString(piece)
	}
	return text.String()
}

// quote makes one shell word of text from the tree.
func quote(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./@"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// leavingNoLock wraps a tool that always writes a lock file, so that it leaves none in a project that has none. The check happens when the
// command runs, so it stays right once the project commits one. One that git ignores was left by a gate, and may be out of date.
func leavingNoLock(cmd, lock string) string {
	return fmt.Sprintf("if [ -f %[2]s ] && ! git check-ignore -q %[2]s; then %[1]s --locked; else %[1]s && rm -f %[2]s; fi", cmd, lock)
}
