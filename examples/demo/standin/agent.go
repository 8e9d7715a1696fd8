package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
)

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// actAsAgent sends the prompt to the model, and runs the answer as a shell script. It is meant for a sandbox only.
func actAsAgent() error {
	prompt, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	script, err := ask(string(prompt))
	if err != nil {
		return err
	}
	cmd := exec.Command("sh", "-ec", script)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}

// ask goes through ralph's gateway, whose address and placeholder key are in the sandbox's environment.
func ask(prompt string) (string, error) {
	body, err := json.Marshal(struct {
		Model    string    `json:"model"`
		Messages []message `json:"messages"`
	}{"scripted", []message{{"user", prompt}}})
	if err != nil {
		return "", err
	}
	request, err := http.NewRequest(http.MethodPost, os.Getenv("ANTHROPIC_BASE_URL")+"/v1/messages", bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Api-Key", os.Getenv("ANTHROPIC_API_KEY"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var reply struct{ Content []struct{ Text string } }
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || len(reply.Content) == 0 {
		return "", fmt.Errorf("the model gave no answer (%s)", response.Status)
	}
	return reply.Content[0].Text, nil
}
