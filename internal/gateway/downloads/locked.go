package downloads

import (
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"ralph/internal/textfile"
	"ralph/policy"
)

// maxLockBytes bounds the lock files that are read, together. What the others name is charged like any other package.
const maxLockBytes = 64 << 20

// Locked is what a tree's lock files name. It holds their words and knows no format: every format spells out the names, versions
// and file names that a download's address is made of.
type Locked struct{ words map[string]bool }

// ReadLocked reads the lock files of a tree, at any depth. It must be a tree that no agent wrote, since a lock file can hold any
// words. A file that cannot be read names nothing.
func ReadLocked(tree fs.FS) Locked {
	locked, room := Locked{map[string]bool{}}, int64(maxLockBytes)
	_ = fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !policy.IsLockFile(entry.Name()) {
			return nil
		}
		if info, err := entry.Info(); err == nil && info.Size() <= room {
			room -= info.Size()
			data, _ := fs.ReadFile(tree, path)
			text, _ := textfile.Decode(data)
			locked.add(text)
		}
		return nil
	})
	return locked
}

func (l Locked) add(text string) {
	for word := range strings.FieldsFuncSeq(text, endsWord) {
		if address, isAddress := strings.CutPrefix(word, "//"); isAddress {
			l.words[address] = true
			continue
		}
		if at := strings.LastIndex(word, "node_modules/"); at >= 0 {
			word = word[at+len("node_modules/"):]
		}
		word = strings.TrimSuffix(strings.TrimPrefix(word, "/"), "/go.mod")
		// In "@scope/name@1.0.0", the first @ is part of the name.
		if at := strings.LastIndexByte(word, '@'); at > 0 {
			l.addWord(word[at+1:])
			word = word[:at]
		}
		l.addWord(word)
	}
}

// addWord adds a name or a version, with the other spellings that it has in addresses.
func (l Locked) addWord(word string) {
	l.words[word] = true
	if scope, name, found := strings.Cut(word, "/"); found && strings.HasPrefix(scope, "@") {
		l.words[scope], l.words[name] = true, true
	} else if escaped, err := module.EscapePath(word); found && err == nil {
		l.words[escaped] = true
	}
}

func endsWord(r rune) bool {
	isAlphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !isAlphanumeric && !strings.ContainsRune("_.~+!@/-", r)
}

// names reports whether a download asks for a package that the lock files name, by its whole address or by each of its parts.
func (l Locked) names(d Download) bool {
	if d.kind != packageFile {
		return false
	}
	return l.words[d.Origin.Host+"/"+d.Path.String()] || !slices.ContainsFunc(d.parts, func(part string) bool { return !l.words[part] })
}
