package policy

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"

	"ralph/policy/secrets"
)

// secretCheck refuses secrets that the repository did not hold before.
type secretCheck struct {
	// known holds the hashes of the secrets that the changed files had before, so that an existing test fixture may move. It is computed only
	// once a secret has been found.
	known func() (map[[sha256.Size]byte]bool, error)
}

func newSecretCheck(changes []Change) secretCheck {
	return secretCheck{known: sync.OnceValues(func() (map[[sha256.Size]byte]bool, error) {
		known := map[[sha256.Size]byte]bool{}
		for _, change := range changes {
			before, err := read(change.Old)
			if err != nil {
				return nil, err
			}
			findings, err := secrets.Scan(change.Path, "", before)
			if err != nil {
				return nil, err
			}
			for _, finding := range findings {
				known[sha256.Sum256([]byte(finding.Secret))] = true
			}
		}
		return known, nil
	})}
}

func (s secretCheck) check(change Change) (*Refusal, error) {
	before, after, err := change.contents()
	if err != nil {
		return nil, err
	}
	findings, err := secrets.Scan(change.Path, before, after)
	if err != nil || len(findings) == 0 {
		return nil, err
	}
	known, err := s.known()
	if err != nil {
		return nil, err
	}
	for _, finding := range findings {
		if !known[sha256.Sum256([]byte(finding.Secret))] {
			return &Refusal{
				Reason: fmt.Sprintf("line %d looks like a secret (%s)", finding.Line, finding.Rule),
				Remedy: "read it from the environment, or write a placeholder of words or counting, such as fake-key-0123456789; " +
					"for a test fixture that must look real, the user can name this file in safety.allow_paths",
			}, nil
		}
	}
	return nil, nil
}

// withoutSecrets makes text from a change fit to be shown.
func withoutSecrets(lines []string) ([]string, error) {
	findings, err := secrets.Scan("", "", strings.Join(lines, "\n"))
	for _, finding := range findings {
		for i := range lines {
			lines[i] = strings.ReplaceAll(lines[i], finding.Secret, "[secret]")
		}
	}
	return lines, err
}
