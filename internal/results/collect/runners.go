package collect

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"

	"ralph/internal/results"
	"ralph/sandbox/guest"
)

// runner is a program that runs tests.
type runner struct {
	// when is a shell pattern for the arguments with which it may, each between spaces.
	when string
	// run runs the real program, records its tests, and returns the exit code.
	run func(o Options, program string, args []string) int
}

var runners = map[string]runner{
	"go":    {`" test "* | " -C "*" test "*`, runGo},
	"cargo": {`" test "* | " t "* | " "[+-]*" test "*`, runCargo},
	"node":  {`" --test "* | " -"*" --test "* | *"/tsx "*"--test "*`, runNode},
	"bun":   {`" test "*`, runBun},
	"ctest": {`*`, runCTest},
}

// maxOnly is the most tests that are named on a command line. If more are wanted, all are run.
const maxOnly = 500

// wanted lists the different values that part gives for Only. It is empty if all tests must run, or part cannot name one of them.
func (o Options) wanted(part func(results.Test) string) (names []string) {
	for _, test := range o.Only {
		names = append(names, part(test))
	}
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) > maxOnly || slices.Contains(names, "") {
		return nil
	}
	return names
}

func hasFlag(args []string, flags ...string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return isFlag(arg, flags...) })
}

func isFlag(arg string, flags ...string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return slices.Contains(flags, name)
}

// without drops the flags with which a runner stops at the first failure, if it is to keep going.
func (o Options) without(args []string, flags ...string) []string {
	return slices.DeleteFunc(args, func(arg string) bool { return o.KeepGoing && isFlag(arg, flags...) })
}

func passOn(program string, args []string) int {
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return wait(cmd)
}

// follow runs a command while read consumes its standard output, and its errors too unless it has a writer for those.
func follow(o Options, cmd *exec.Cmd, read func(io.Reader) []results.Test) int {
	reader, writer := io.Pipe()
	cmd.Stdout, cmd.Stderr = writer, cmp.Or(cmd.Stderr, io.Writer(writer))
	ended := make(chan int, 1)
	go func() {
		ended <- wait(cmd)
		writer.Close()
	}()
	tests := read(reader)
	record(tests)
	return o.exitCode(<-ended, tests)
}

func runGo(o Options, program string, args []string) int {
	if hasFlag(args, "-c", "-list", "-n", "-h", "-help") {
		return passOn(program, args)
	}
	at := slices.Index(args, "test") + 1
	if at+1 < len(args) && args[at] == "-C" {
		at += 2 // It must be the first flag.
	}
	output := results.GoTest{Text: os.Stdout, Verbose: hasFlag(args, "-v", "-bench")}
	raw := io.Discard
	if hasFlag(args, "-json") || strings.Contains(os.Getenv("GOFLAGS"), "-json") {
		output.Text, raw = io.Discard, os.Stdout
	}
	rest := onlyGoTests(o, program, o.without(slices.Clone(args[at:]), "-failfast"))
	cmd := exec.Command(program, slices.Concat(args[:at], []string{"-json"}, rest)...)
	cmd.Stderr = os.Stderr
	return follow(o, cmd, func(events io.Reader) []results.Test { return output.Read(io.TeeReader(events, raw)) })
}

// onlyGoTests narrows the arguments of `go test` to the wanted tests, and to their packages so that no other is linked.
func onlyGoTests(o Options, program string, args []string) (narrowed []string) {
	names := o.wanted(func(test results.Test) string { return regexp.QuoteMeta(strings.Split(test.Name, "/")[0]) })
	if len(names) == 0 {
		return args
	}
	packages := o.wanted(func(test results.Test) string { return test.Suite })
	narrowed = []string{"-vet=off", "-run=^(" + strings.Join(names, "|") + ")$"}
	for _, arg := range args {
		var matched []string
		if strings.HasSuffix(arg, "/...") && !strings.HasPrefix(arg, "-") && !hasFlag(args, "-coverpkg") {
			listed, _ := exec.Command(program, "list", "-e", "-find", arg).Output()
			matched = slices.DeleteFunc(strings.Fields(string(listed)), func(pkg string) bool { return !slices.Contains(packages, pkg) })
		}
		if len(matched) == 0 {
			matched = []string{arg}
		}
		narrowed = append(narrowed, matched...)
	}
	return narrowed
}

func runCargo(o Options, program string, args []string) int {
	if hasFlag(args, "--no-run", "--list", "--help", "--format", "--message-format") {
		return passOn(program, args)
	}
	// Quiet output names no test.
	args = slices.DeleteFunc(args, func(arg string) bool { return isFlag(arg, "-q", "--quiet") })
	at := slices.IndexFunc(args, func(arg string) bool { return arg == "test" || arg == "t" })
	if o.KeepGoing && !hasFlag(args, "--no-fail-fast") {
		args = slices.Insert(args, at+1, "--no-fail-fast")
	}
	// A doctest's name has spaces, and the rest of it follows its file's path.
	if names := o.wanted(func(test results.Test) string { return strings.Split(test.Name, " ")[0] }); len(names) > 0 {
		if !slices.Contains(args, "--") {
			args = append(args, "--")
		}
		args = append(args, names...)
	}
	return follow(o, exec.Command(program, args...), func(output io.Reader) []results.Test {
		return results.ReadCargo(io.TeeReader(output, os.Stdout))
	})
}

// runNode adds a reporter to `node --test`, which loads no hook. Node wants a destination for each reporter once there are two.
func runNode(o Options, program string, args []string) int {
	count := func(flag string) int {
		all := slices.Concat(args, strings.Fields(os.Getenv("NODE_OPTIONS")))
		return len(slices.DeleteFunc(all, func(arg string) bool { return !isFlag(arg, flag) }))
	}
	const toOutput = "--test-reporter-destination=stdout"
	added := []string{"--test-reporter=" + dir + "/hooks/node/reporter.cjs", toOutput}
	if count("--test-reporter") == 0 {
		added = append(added, "--test-reporter=spec")
	}
	if count("--test-reporter-destination") == 0 {
		added = append(added, toOutput)
	}
	// Files that are named are run besides those that the gate names, and in place of Node's own choice.
	files := o.wanted(func(test results.Test) string {
		if _, err := os.Stat(path.Join(guest.Workspace, test.Suite)); err != nil || strings.ContainsAny(test.Suite, "*?[{(!") {
			return ""
		}
		return path.Join(guest.Workspace, test.Suite)
	})
	return passOn(program, append(slices.Insert(args, slices.Index(args, "--test")+1, added...), files...))
}

func runBun(o Options, program string, args []string) int {
	if hasFlag(args, "--reporter-outfile") {
		return passOn(program, args)
	}
	return withJUnit(o, program, func(file string) []string {
		return slices.Insert(o.without(args, "--bail"), 1, "--reporter=junit", "--reporter-outfile="+file)
	})
}

func runCTest(o Options, program string, args []string) int {
	if hasFlag(args, "--output-junit", "-N", "--show-only", "--version", "--help", "-S", "--build-and-test", "--list-presets") {
		return passOn(program, args)
	}
	return withJUnit(o, program, func(file string) []string {
		return append(o.without(args, "--stop-on-failure"), "--output-junit", file)
	})
}

// withJUnit runs a program with arguments that have it write a report.
func withJUnit(o Options, program string, args func(file string) []string) int {
	name := fmt.Sprintf("junit-%d.xml", os.Getpid())
	code := passOn(program, args(dir+"/"+name))
	return o.exitCode(code, recordReports(find(dir, name)))
}
