package tasks

import (
	"path/filepath"
	"strings"

	"ralph/internal/textfile"
)

// Parse reads a task file as JSON or Markdown. The extension of name decides which, or else the first character.
func Parse(name string, data []byte) (*List, error) {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".json", ".jsonc":
		return ParseJSON(name, data)
	case ".md", ".markdown":
		return ParseMarkdown(name, data)
	}
	if text, err := textfile.Decode(data); err == nil && strings.IndexAny(strings.TrimSpace(text), "{[") == 0 {
		return ParseJSON(name, data)
	}
	return ParseMarkdown(name, data)
}
