// Command standin plays the two parts of the demo that would need a key and an installed agent.
//
//	standin model COMMAND...   serves a scripted model, and runs the command with it as the provider
//	standin agent              asks the model what to do, and does it
package main

import (
	"errors"
	"fmt"
	"os"
)

func main() {
	var err error
	switch args := os.Args[1:]; {
	case len(args) > 1 && args[0] == "model":
		err = withModel(args[1:])
	case len(args) == 1 && args[0] == "agent":
		err = actAsAgent()
	default:
		err = errors.New("usage: standin model COMMAND... | standin agent")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "standin:", err)
		os.Exit(1)
	}
}
