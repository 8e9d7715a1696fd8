// Package collect runs a gate in the sandbox, and gets a result for each test from whatever runners the gate starts, however
// deep behind `npm test` or `make test`. It adds nothing to the project. Runners that are programs get a wrapper on PATH,
// and those of Node and Python a hook through their environment. All append to one file, which the host then reads.
package collect

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"syscall"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"ralph/internal/results"
	"ralph/internal/textfile"
	"ralph/sandbox/guest"
)

const (
	// Arg is the first argument with which the guest runs Main.
	Arg = "__tests"
	// NoReport is the report of a gate of which only the exit code counts.
	NoReport = "none"

	dir         = guest.Temp + "/.ralph-tests"
	optionsFile = dir + "/options.json"
	// ResultsFile is where the results are once the gate has ended.
	ResultsFile = dir + "/results"
)

// Options is how a gate is run. The hooks read it too.
type Options struct {
	// Report is a path or glob for JUnit or TAP files that the gate writes. They then take the place of the hooks.
	Report string `json:"report"`
	// KeepGoing has a runner run all its tests, and exit with 0 if only tests failed, so that the gate's later steps run too.
	KeepGoing bool `json:"keepGoing"`
	// Only, unless it is empty, has the tests that are wanted. A runner may run others too.
	Only []results.Test `json:"only,omitempty"`
	// Self is the command line that starts the guest.
	Self []string `json:"self"`
}

//go:embed hooks
var hooks embed.FS

// Command returns the arguments that run a script under o, once the folder empty is emptied and the files are in place.
func Command(script string, o Options) (args []string, empty string, files []guest.File) {
	data, _ := json.Marshal(o) // Strings always have an encoding.
	return append(slices.Clone(o.Self), Arg, "gate", script), dir, []guest.File{{Path: optionsFile, Data: data}}
}

// Main runs a gate, or one of the runners that it has started, and returns the exit code.
func Main(args []string) int {
	var o Options
	data, err := os.ReadFile(optionsFile)
	if err = cmp.Or(err, json.Unmarshal(data, &o)); err != nil || len(args) < 2 {
		fmt.Fprintln(os.Stderr, "ralph cannot follow these tests:", err)
		return 127
	} else if args[0] == "gate" {
		return runGate(o, args[1])
	}
	removeHooks()
	return runners[args[0]].run(o, args[1], args[2:])
}

func runGate(o Options, script string) int {
	if o.Report != "" {
		return runWithReport(o, script)
	}
	gradle := prepareGradle(o, script)
	defer os.Remove(gradle)
	if err := installHooks(o); err != nil {
		fmt.Fprintln(os.Stderr, "ralph cannot follow these tests:", err)
		return 127
	}
	maven := prepareMaven(o, script)
	code := run(os.Stdout, "sh", "-c", script)
	recordReports(slices.Concat(maven(), find(gradleReports, "**/*.xml")))
	return code
}

// runWithReport runs a gate that writes its own results. A report from an earlier run must not be taken for this one's.
func runWithReport(o Options, script string) int {
	for _, stale := range find(".", o.Report) {
		_ = os.Remove(stale)
	}
	code := run(os.Stdout, "sh", "-c", script)
	files := find(".", o.Report)
	if recordReports(files); len(files) == 0 {
		record([]results.Test{{Suite: o.Report, Status: results.Broken, Message: "the gate wrote no such report"}})
	}
	return code
}

func find(root, pattern string) []string {
	names, _ := doublestar.Glob(os.DirFS(root), path.Clean(pattern), doublestar.WithFilesOnly(), doublestar.WithNoFollow())
	for i, name := range names {
		names[i] = path.Join(root, name)
	}
	return names
}

// recordReports records the tests of JUnit or TAP files, and returns them.
func recordReports(files []string) (all []results.Test) {
	for _, file := range files {
		var tests []results.Test
		data, err := textfile.ReadBytes(file, results.MaxSize)
		if err == nil {
			tests, err = results.ParseReport(data)
		}
		if err != nil {
			tests = []results.Test{{Suite: file, Status: results.Broken, Message: err.Error()}}
		}
		all = append(all, tests...)
	}
	if len(files) > 0 {
		record(all)
	}
	return all
}

// record appends in one write, since runners may end at the same time. If that fails, the host finds the tests missing.
func record(tests []results.Test) {
	if file, err := os.OpenFile(ResultsFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644); err == nil {
		_, _ = file.Write(results.Encode(tests))
		file.Close()
	}
}

// exitCode is a runner's exit code as the gate sees it.
func (o Options) exitCode(code int, tests []results.Test) int {
	if run := (results.Run{Tests: tests}); o.KeepGoing && len(run.With(results.Failed)) > 0 && len(run.With(results.Broken)) == 0 {
		return 0
	}
	return code
}

// run runs a program with both its output streams on one writer, and returns its exit code as a shell would.
func run(output io.Writer, program string, args ...string) int {
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = output, output
	return wait(cmd)
}

func wait(cmd *exec.Cmd) int {
	// A process that the command leaves behind may hold its output open.
	cmd.Stdin, cmd.WaitDelay = os.Stdin, time.Second
	if err := cmd.Run(); cmd.ProcessState == nil {
		fmt.Fprintln(os.Stderr, err)
		return 127
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return cmd.ProcessState.ExitCode()
}
