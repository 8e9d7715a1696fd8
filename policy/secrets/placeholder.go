package secrets

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A real credential is random. One that a person typed for a test is made of words, repeats and counting, so it is
// recognised by how little is left without those. No single word excuses a value: "sk_test_" starts real keys too.

// maxRandomChars is how many characters of a placeholder may look random. Real keys have 16 or more.
const maxRandomChars = 11

// placeholderWords are what people write in place of a key, and the sample UUIDs that manuals share.
var placeholderWords = strings.Fields(`
	fake dummy test testing tests example sample mock stub bogus placeholder redacted changeme replace invalid valid expired revoked
	demo canary fixture synthetic real not never only for use this your here some any very long super local dev prod unit value string
	key token secret pass password private public access refresh auth api client user admin bot app session signing webhook https services
	material content data body foo bar baz qux hello world deadbeef cafebabe qwerty asdf zxcv hunter2
	550e8400-e29b-41d4-a716-44665544 123e4567-e89b-12d3-a456-4266`)

// isPlaceholder reports whether a match is plainly made up. Keywords are the fixed parts of its format, such as "ghp_".
func isPlaceholder(secret string, keywords []string) bool {
	if strings.HasPrefix(secret, "-----") {
		return !holdsPrivateKey(secret)
	}
	if parts := strings.Split(secret, "."); len(parts) == 3 && strings.HasPrefix(parts[0], "eyJ") {
		return isSampleJWT(parts[1], parts[2])
	}
	if decoded, err := base64.StdEncoding.DecodeString(secret); err == nil && isText(string(decoded)) {
		secret = string(decoded)
	}
	return isTyped(secret, keywords)
}

func isText(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

// isTyped reports whether at least half of a value is words and sequences, and the rest too short to be a key.
func isTyped(value string, keywords []string) bool {
	value = strings.ToLower(value)
	for _, keyword := range keywords {
		value = strings.Replace(value, keyword, " ", 1)
	}
	typed := make([]bool, len(value))
	for start := range len(value) {
		length := sequenceLength(value[start:])
		for _, word := range placeholderWords {
			if strings.HasPrefix(value[start:], word) {
				length = max(length, len(word))
			}
		}
		for i := range length {
			typed[start+i] = true
		}
	}
	typedChars, randomChars := 0, 0
	for i, r := range value {
		switch {
		case !unicode.IsLetter(r) && !unicode.IsDigit(r):
		case typed[i]:
			typedChars++
		default:
			randomChars++
		}
	}
	return randomChars <= min(maxRandomChars, typedChars)
}

// sequenceLength returns the length of the sequence that a text starts with, or 0. A sequence repeats or counts, as
// "xxx" and "321" do, or is two of those in turns, as "a1b2c3" is.
func sequenceLength(text string) int {
	// The caller asks again at each position, so a longer look would only cost time.
	const minSteps, reach = 3, 12
	text = text[:min(len(text), reach)]
	for _, stride := range []int{1, 2} {
		for _, step := range []int{0, 1, -1} {
			length := stride
			for length < len(text) && follows(text[length-stride], text[length], step) {
				length++
			}
			if length >= minSteps*stride {
				return length
			}
		}
	}
	return 0
}

// follows counts as a keyboard does, where 0 comes after 9.
func follows(before, after byte, step int) bool {
	return int(after)-int(before) == step || (step == 1 && before == '9' && after == '0')
}

var base64Line = regexp.MustCompile(`[A-Za-z0-9+/]{16,}`)

// holdsPrivateKey reports whether a PEM block has enough random text for the shortest real key, one of Ed25519.
func holdsPrivateKey(block string) bool {
	const shortestKey = 64
	// JSON may write each slash with a backslash.
	lines := base64Line.FindAllString(strings.ReplaceAll(block, `\/`, "/"), -1)
	lines = slices.DeleteFunc(lines, func(line string) bool { return isTyped(line, nil) })
	return len(strings.Join(lines, "")) >= shortestKey
}

// isSampleJWT reports whether a token has no real signature, or is the sample of jwt.io, whose key is public.
func isSampleJWT(payload, signature string) bool {
	const shortestSignature = 43                             // HMAC with SHA-256.
	claims, _ := base64.RawURLEncoding.DecodeString(payload) // What cannot be decoded is not the sample.
	return len(signature) < shortestSignature || isTyped(signature, nil) || strings.Contains(string(claims), `"sub":"1234567890"`)
}
