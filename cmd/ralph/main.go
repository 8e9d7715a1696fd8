// Command ralph works through a task list with a coding agent, unattended.
package main

import (
	"os"

	"ralph/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
