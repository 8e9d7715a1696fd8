package config

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// checkWebhook quotes nothing of the address, which is a secret.
func checkWebhook(text string) error {
	address, err := url.Parse(text)
	if text != "" && (err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http") {
		return errors.New("is not a web address: write one that starts with https://")
	}
	return nil
}

// readWebhook takes the address from the environment, so that this secret need not be in a file.
func readWebhook(getenv func(string) string, webhook *string) error {
	const name = "RALPH_NOTIFY_WEBHOOK"
	text := strings.TrimSpace(getenv(name))
	if err := checkWebhook(text); err != nil {
		return fmt.Errorf("%s %w", name, err)
	} else if text != "" {
		*webhook = text
	}
	return nil
}
