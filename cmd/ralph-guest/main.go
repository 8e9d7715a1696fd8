// Command ralph-guest is the part of ralph that runs in containers, at a fraction
// of the size. A build of ralph with the tag embedguest carries it inside.
package main

import (
	"fmt"
	"os"

	"ralph/internal/agent"
	"ralph/sandbox/guest/pid1"
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == agent.BuiltinArg {
		os.Exit(agent.BuiltinMain(os.Args[2:]))
	}
	if err := pid1.Main(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
