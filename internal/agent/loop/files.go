package loop

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// maxTextBytes is the largest file that the tools read and edit take.
const maxTextBytes = 16 << 20

func readText(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	} else if !info.Mode().IsRegular() || info.Size() > maxTextBytes {
		return "", fmt.Errorf("%s is not a plain file of at most 16 MB: use the shell", path)
	}
	data, err := os.ReadFile(path)
	if text := string(data); !strings.Contains(text, "\x00") {
		return text, err
	}
	return "", fmt.Errorf("%s is not a text file: use the shell", path)
}

func read(_ context.Context, args arguments) (string, error) {
	text, err := readText(args.Path)
	var part strings.Builder
	number := 0
	for line := range strings.Lines(text) {
		if number++; number < args.Line {
			continue
		}
		if line = excerptOf(line, maxResultBytes/4); part.Len()+len(line) > maxResultBytes {
			return fmt.Sprintf("%s[The file goes on at line %d.]", &part, number), nil
		}
		part.WriteString(line)
	}
	return part.String(), err
}

func edit(_ context.Context, args arguments) (string, error) {
	if args.New == nil {
		return "", errors.New("the argument new is missing")
	}
	text := *args.New
	if args.Old != "" {
		before, err := readText(args.Path)
		if err != nil {
			return "", err
		}
		if text, err = replace(before, args.Old, text); err != nil {
			return "", err
		}
	}
	if err := os.MkdirAll(filepath.Dir(args.Path), 0o755); err != nil {
		return "", err
	}
	return "Done.", os.WriteFile(args.Path, []byte(text), 0o644)
}

func replace(text, old, with string) (string, error) {
	// Models write bare line feeds, whatever the file has.
	if crlf := strings.Count(text, "\r\n"); crlf > 0 && crlf == strings.Count(text, "\n") {
		endings := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		old, with = endings.Replace(old), endings.Replace(with)
	}
	if n := strings.Count(text, old); n != 1 {
		return "", fmt.Errorf("old occurs %d times in the file, and must occur once: copy it exactly, with enough around it", n)
	}
	return strings.Replace(text, old, with, 1), nil
}
