package registries

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
)

// Login is the user's credential for one registry. The zero value is no login. Printing or encoding one shows nothing of it.
type Login struct {
	authorization string
	secrets       []string
}

// Authorization is the value for the HTTP header of that name, or "" if there is no login.
func (l Login) Authorization() string { return l.authorization }

// Secrets lists the forms in which a reply could repeat the login.
func (l Login) Secrets() []string { return l.secrets }

// String keeps the login out of messages.
func (Login) String() string { return "[login]" }

// Bearer is a login by token. An empty token gives no login.
func Bearer(token string) Login { return tokenLogin("Bearer ", token) }

// Basic is a login by user name and password. With no password, the name is the secret, as in https://TOKEN@host/.
func Basic(user, password string) Login {
	if user+password == "" {
		return Login{}
	}
	secret := password
	if secret == "" {
		secret = user
	}
	pair := encode(user + ":" + password)
	return Login{"Basic " + pair, append([]string{pair}, formsOf(secret)...)}
}

func tokenLogin(scheme, token string) Login {
	words := strings.Fields(token)
	if len(words) == 0 {
		return Login{}
	}
	// Cargo sends its token as it is, so that may start with a scheme of its own.
	return Login{scheme + strings.Join(words, " "), formsOf(words[len(words)-1])}
}

// basicFromPair takes "user:password", either as it is or in base64.
func basicFromPair(pair string) Login {
	if !strings.Contains(pair, ":") {
		pair = decode(pair)
	}
	user, password, _ := strings.Cut(pair, ":")
	return Basic(user, password)
}

func loginIn(address *url.URL) Login {
	password, _ := address.User.Password()
	return Basic(address.User.Username(), password)
}

// or returns l, or else other.
func (l Login) or(other Login) Login {
	if l.authorization == "" {
		return other
	}
	return l
}

// formsOf spells a secret as it is, in base64, in an address and as some servers write it in JSON.
func formsOf(secret string) []string {
	forms := []string{secret, encode(secret), url.QueryEscape(secret), strings.ReplaceAll(secret, "/", `\/`)}
	slices.Sort(forms)
	return slices.Compact(forms)
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// decode returns "" for what is not base64.
func decode(text string) string {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
	if err != nil {
		return ""
	}
	return string(data)
}
