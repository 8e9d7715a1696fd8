package results

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"ralph/internal/bounded"
)

var (
	colour = regexp.MustCompile(`\x1b[\[(][0-9;]*[a-zA-Z]`)
	// cargoProgram matches the line before each test program, whose name ends in a hash that changes with the build.
	cargoProgram = regexp.MustCompile(`^\s+(?:Running (?:unittests )?(\S+) \(.*?([^/]+?)(?:-[0-9a-f]{16})?\)|(Doc-tests \S+))$`)
	cargoStart   = regexp.MustCompile(`^running \d+ tests?$`)
	cargoTest    = regexp.MustCompile(`^test (.+?) \.\.\. ?(.*)$`)
	cargoOutput  = regexp.MustCompile(`^---- (.+) stdout ----$`)
)

// ReadCargo reads what `cargo test` prints on both its streams. Stable Rust has no other report.
func ReadCargo(output io.Reader) []Test {
	var tests []Test
	var program cargoRun
	for raw := range lines(output) {
		line := strings.TrimRight(colour.ReplaceAllString(raw, ""), "\r\n")
		if match := cargoProgram.FindStringSubmatch(line); match != nil {
			tests, program = append(tests, program.end()...), cargoRun{suite: cmp.Or(match[3], match[2]+" "+match[1])}
		} else if strings.HasPrefix(line, "error: could not compile") {
			tests = append(tests, Test{Name: "the build", Status: Broken, Message: program.rest.String() + "\n" + line})
		} else {
			program.read(line)
		}
	}
	return append(tests, program.end()...)
}

// cargoRun is the output of one test program.
type cargoRun struct {
	suite   string
	tests   []Test
	running bool
	// at has each test's index by its name, and explaining is the one whose output is being printed.
	at         map[string]int
	explaining *Test
	// rest has the lines that are about no test.
	rest bounded.Excerpt
}

func (c *cargoRun) read(line string) {
	test, output := cargoTest.FindStringSubmatch(line), cargoOutput.FindStringSubmatch(line)
	switch {
	case cargoStart.MatchString(line) && !c.running:
		c.running, c.at = true, map[string]int{}
	case !c.running:
		fmt.Fprintln(&c.rest, line)
	case strings.HasPrefix(line, "test result: "):
		c.running, c.explaining = false, nil
	case output != nil:
		if i, known := c.at[output[1]]; known {
			c.explaining = &c.tests[i]
		}
	case c.explaining != nil:
		if len(c.explaining.Message) < maxMessage && line != "failures:" {
			c.explaining.Message += line + "\n"
		}
	case test != nil:
		// Whether a test expects a panic is no part of its name.
		name := strings.TrimSuffix(test[1], " - should panic")
		c.at[name], c.tests = len(c.tests), append(c.tests, Test{Suite: c.suite, Name: name})
		c.setStatus(test[2])
	default:
		c.setStatus(line) // What a test prints may come between its name and its status.
		fmt.Fprintln(&c.rest, line)
	}
}

func (c *cargoRun) setStatus(word string) {
	if last := len(c.tests) - 1; last >= 0 && c.tests[last].Status == "" {
		word, _, _ = strings.Cut(word, ",")
		c.tests[last].Status = map[string]Status{"ok": Passed, "FAILED": Failed, "ignored": Skipped}[word]
	}
}

func (c *cargoRun) end() []Test {
	tests := slices.DeleteFunc(c.tests, func(test Test) bool { return test.Status == "" })
	if c.running {
		return append(tests, Test{Suite: c.suite, Status: Broken, Message: "the test program ended early\n" + c.rest.String()})
	}
	return tests
}
