package live

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"ralph/internal/journal"
)

const (
	keyEscape    = 0x1b
	keyBackspace = 0x7f
	keyControlH  = 0x08
	keyControlU  = 0x15
)

// keys turns what is typed into requests.
type keys struct {
	// canLeave is set where q closes the view and the run goes on.
	canLeave bool
	// typing is set while draft is being written.
	typing bool
	draft  []rune
	// partial is the start of a character whose end has not been read.
	partial []byte
}

// press takes the bytes of one read from the terminal.
func (k *keys) press(input []byte) (requests []journal.Event, leave bool) {
	input, k.partial = append(k.partial, input...), nil
	// Several bytes in one read are pasted text, whose letters must not be taken for commands.
	pasted := !k.typing && len(input) > 1
	if pasted && input[0] != 's' {
		return nil, false
	}
	for len(input) > 0 {
		if !utf8.FullRune(input) {
			k.partial = input
			break
		}
		key, size := utf8.DecodeRune(input)
		input = input[size:]
		switch {
		case key == keyEscape && len(input) > 0: // An arrow, or another key with no use here.
			return requests, false
		case k.typing && (key == '\n' || key == '\r') && (len(input) > 0 || pasted): // Only a key of its own sends pasted text.
			k.edit(' ')
		case k.typing:
			if text := k.edit(key); text != "" {
				requests = append(requests, journal.Event{Kind: journal.Steered, Message: text})
			}
		case key == 'p':
			requests = append(requests, journal.Event{Kind: journal.Paused})
		case key == 'r':
			requests = append(requests, journal.Event{Kind: journal.Resumed})
		case key == 's':
			k.typing = true
		case key == 'q':
			leave = k.canLeave
		}
	}
	return requests, leave
}

// edit changes the draft, and returns it once it is entered.
func (k *keys) edit(key rune) (entered string) {
	switch key {
	case '\n', '\r':
		entered = strings.TrimSpace(string(k.draft))
		fallthrough
	case keyEscape:
		k.typing, k.draft = false, nil
	case keyBackspace, keyControlH:
		k.draft = k.draft[:max(0, len(k.draft)-1)]
	case keyControlU:
		k.draft = nil
	default:
		if !unicode.IsControl(key) && len(k.draft) < journal.MaxGuidanceLength {
			k.draft = append(k.draft, key)
		}
	}
	return entered
}

// footer shows the keys, or the end of the draft.
func (k *keys) footer(columns int) row {
	const prompt, hint = "steer: ", "  Enter sends, Esc cancels"
	switch {
	case k.typing:
		first := len(k.draft)
		for room := columns - len(prompt+hint) - 2; first > 0 && room > 0; first-- {
			room -= cellsOf(k.draft[first-1])
		}
		return row{{bold, prompt}, {plain, string(k.draft[first:]) + "_"}, {faint, hint}}
	case k.canLeave:
		return row{{faint, "p pause  r resume  s steer  q leave (the run goes on)"}}
	}
	return row{{faint, "p pause  r resume  s steer  Ctrl-C stop (the work is kept)"}}
}
