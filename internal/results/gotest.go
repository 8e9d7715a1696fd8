package results

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"

	"ralph/internal/bounded"
)

// goEvent is a line of `go test -json`.
type goEvent struct {
	Action, Package, Test, Output string
	// ImportPath and FailedBuild tie a build's output to the packages that it failed.
	ImportPath, FailedBuild string
}

// GoTest follows the output of `go test -json`.
type GoTest struct {
	// Text gets what `go test` would have printed. Unless Verbose is set, that leaves out the tests that did not fail.
	Text    io.Writer
	Verbose bool

	tests []Test
	// output has what each running test, package and build has printed, and running the tests of each package.
	output  map[[2]string]*bounded.Excerpt
	running map[string]map[string]bool
	// finished and failed have the packages whose program ran to its end, and those with a test that failed.
	finished, failed map[string]bool
}

// Read consumes the output, and returns the tests.
func (g *GoTest) Read(events io.Reader) []Test {
	g.output, g.running = map[[2]string]*bounded.Excerpt{}, map[string]map[string]bool{}
	g.finished, g.failed = map[string]bool{}, map[string]bool{}
	for line := range lines(events) {
		var e goEvent
		if json.Unmarshal([]byte(line), &e) != nil || e.Action == "" {
			fmt.Fprint(g.Text, line)
		} else {
			g.apply(e)
		}
	}
	return g.tests
}

func (g *GoTest) apply(e goEvent) {
	key := [2]string{cmp.Or(e.Package, e.ImportPath), e.Test}
	switch e.Action {
	case "run":
		if g.running[e.Package] == nil {
			g.running[e.Package] = map[string]bool{}
		}
		g.running[e.Package][e.Test] = true
	case "output", "build-output":
		if e.Test == "" && (e.Output == "PASS\n" || e.Output == "FAIL\n") {
			g.finished[e.Package] = true
		}
		if g.Verbose || e.Test == "" && e.Output != "PASS\n" {
			fmt.Fprint(g.Text, e.Output)
		}
		if !strings.HasPrefix(e.Output, "=== ") {
			g.output[key] = cmp.Or(g.output[key], &bounded.Excerpt{})
			fmt.Fprint(g.output[key], e.Output)
		}
	case "pass", "fail", "skip":
		if e.Test == "" {
			g.endPackage(e)
		} else {
			g.endTest(e.Package, e.Test, map[string]Status{"pass": Passed, "fail": Failed, "skip": Skipped}[e.Action])
		}
	}
}

func (g *GoTest) printed(pkg, test string) string {
	return cmp.Or(g.output[[2]string{pkg, test}], &bounded.Excerpt{}).String()
}

func (g *GoTest) endTest(pkg, name string, status Status) {
	test := Test{Suite: pkg, Name: name, Status: status}
	if status == Failed {
		if test.Message, g.failed[pkg] = g.printed(pkg, name), true; !g.Verbose {
			fmt.Fprintln(g.Text, strings.TrimSuffix(test.Message, "\n"))
		}
	}
	g.tests = append(g.tests, test)
	delete(g.output, [2]string{pkg, name})
	delete(g.running[pkg], name)
}

func (g *GoTest) endPackage(e goEvent) {
	if e.Action != "fail" {
		return // Benchmarks start and never end, and are no tests.
	}
	for _, name := range slices.Sorted(maps.Keys(g.running[e.Package])) {
		g.endTest(e.Package, name, Failed)
	}
	// After a panic or a call of os.Exit, the package's other tests have not run.
	if !g.finished[e.Package] || !g.failed[e.Package] {
		g.tests = append(g.tests, Test{Suite: e.Package, Status: Broken, Message: g.printed(e.FailedBuild, "") + g.printed(e.Package, "")})
	}
}

// lines yields a stream's lines, with their ends. One that is longer than a megabyte comes in pieces.
func lines(r io.Reader) iter.Seq[string] {
	return func(yield func(string) bool) {
		reader := bufio.NewReaderSize(r, 1<<20)
		for {
			line, err := reader.ReadSlice('\n')
			if len(line) > 0 && !yield(string(line)) || err != nil && !errors.Is(err, bufio.ErrBufferFull) {
				return
			}
		}
	}
}
