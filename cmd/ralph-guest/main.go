// Command ralph-guest is the part of ralph that runs in containers, at a fraction
// of the size. A build of ralph with the tag embedguest carries it inside.
package main

import (
	"context"
	"fmt"
	"os"

	"ralph/internal/agent/loop"
	"ralph/internal/results/collect"
	"ralph/sandbox/guest/pid1"
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == loop.Arg {
		os.Exit(loop.Main(context.Background(), os.Args[2:], os.Stdin, os.Stdout, os.Stderr))
	}
	if len(os.Args) > 1 && os.Args[1] == collect.Arg {
		os.Exit(collect.Main(os.Args[2:]))
	}
	if err := pid1.Main(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
