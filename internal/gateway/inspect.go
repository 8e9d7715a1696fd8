package gateway

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"encoding/json/jsontext"
)

// field is a value in a request body, or the start of an object.
type field struct {
	// path holds the keys that lead to it, in lower case, without array indexes.
	path  []string
	token jsontext.Token
}

// under reports whether f is, or lies within, the given top-level key.
func (f field) under(key string) bool { return f.path[0] == key }

// is reports whether f's path ends with keys.
func (f field) is(keys ...string) bool {
	return len(f.path) >= len(keys) && slices.Equal(f.path[len(f.path)-len(keys):], keys)
}

func (f field) isString() bool { return f.token.Kind() == '"' }

func (f field) text() string { return f.token.String() }

// bodyInfo is what the gateway needs to know of a request body.
type bodyInfo struct {
	model string
	// reachesOut is the path of the first field that would make the provider
	// run or fetch something, or empty.
	reachesOut string
}

const (
	maxModelName = 256
	maxKeyBytes  = 4 << 10
)

// inspect reads a request body in one pass.
//
// The provider's parser may differ from ours, so nothing is left to
// interpretation: every spelling and every repetition of a key is judged, and
// the model may be named only once.
func (p *provider) inspect(body []byte) (bodyInfo, error) {
	w := walker{provider: p, decoder: jsontext.NewDecoder(bytes.NewBuffer(body),
		jsontext.AllowDuplicateNames(true),
		// Agents cut text at a length, and leave half a character behind.
		jsontext.AllowInvalidUTF8(true),
	)}
	if w.decoder.PeekKind() != '{' {
		return bodyInfo{}, errors.New("it is not a JSON object")
	}
	if err := w.value(nil); err != nil {
		return bodyInfo{}, err
	}
	if _, err := w.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return bodyInfo{}, errors.New("something follows the JSON object")
	}
	return w.found, nil
}

// walker visits the fields of a body. The decoder bounds its depth.
type walker struct {
	provider *provider
	decoder  *jsontext.Decoder
	found    bodyInfo
	models   int
	// search is what the tool that is being read has said of itself.
	search toolSearch
}

// toolSearch is for OpenAI's tool of that name, which the provider runs unless the tool's "execution" is "client".
type toolSearch struct{ declared, onClient, elsewhere bool }

func (s *toolSearch) note(f field) {
	switch {
	case f.is("tools", "type"):
		s.declared = s.declared || f.text() == "tool_search"
	case f.is("tools", "execution") && f.text() == "client":
		s.onClient = true
	case f.is("tools", "execution"):
		s.elsewhere = true
	}
}

// tool reads the members of an object in a list of tools, which may have such a list of its own.
func (w *walker) tool(path []string) error {
	outer := w.search
	w.search = toolSearch{}
	err := w.until('}', path, w.member)
	if s := w.search; s.declared && (!s.onClient || s.elsewhere) && w.found.reachesOut == "" {
		w.found.reachesOut = strings.Join(path, ".") + ".execution"
	}
	w.search = outer
	return err
}

func (w *walker) value(path []string) error {
	token, err := w.decoder.ReadToken()
	if err != nil {
		return err
	}
	kind, f := token.Kind(), field{path: path, token: token}
	w.search.note(f)
	if kind != '[' && kind != 'n' && len(path) > 0 {
		if err := w.visit(f); err != nil {
			return err
		}
	}
	switch kind {
	case '{':
		if f.is("tools") {
			return w.tool(path)
		}
		return w.until('}', path, w.member)
	case '[':
		return w.until(']', path, w.value)
	}
	return nil
}

func (w *walker) until(end jsontext.Kind, path []string, next func([]string) error) error {
	for w.decoder.PeekKind() != end {
		if err := next(path); err != nil {
			return err
		}
	}
	_, err := w.decoder.ReadToken()
	return err
}

func (w *walker) member(path []string) error {
	token, err := w.decoder.ReadToken()
	if err != nil {
		return err
	}
	key := token.String()
	if len(key) > maxKeyBytes {
		return errors.New("a key is longer than 4 kB")
	}
	// Upper case first, because some parsers take "ſ" for "s".
	key = strings.ToLower(strings.ToUpper(key))
	if slices.Contains(w.provider.opaque, key) {
		return w.decoder.SkipValue()
	}
	return w.value(append(path, key))
}

func (w *walker) visit(f field) error {
	if f.under("model") {
		w.models++
		w.found.model = f.text()
		if w.models > 1 || !f.isString() || len(w.found.model) > maxModelName {
			return errors.New("it must name one model")
		}
	}
	if w.found.reachesOut == "" && w.provider.reachesOut(f) {
		w.found.reachesOut = strings.Join(f.path, ".")
	}
	return nil
}
