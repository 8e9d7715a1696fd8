package results

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxDepth is how deeply the suites of a report may be nested.
const maxDepth = 100

// ParseReport reads a JUnit or a TAP file.
func ParseReport(data []byte) ([]Test, error) {
	// A report holds what tests printed, so bytes that are not text are replaced, and no error.
	text, _, err := transform.String(transform.Chain(unicode.BOMOverride(transform.Nop), unicode.UTF8.NewDecoder()), string(data))
	if err != nil {
		return nil, err
	} else if strings.HasPrefix(strings.TrimSpace(text), "<") {
		return parseJUnit(text)
	}
	return parseTAP(text)
}

// junitSuite is a testsuites or a testsuite element. Runners nest them in every way.
type junitSuite struct {
	XMLName xml.Name
	Name    string       `xml:"name,attr"`
	Suites  []junitSuite `xml:"testsuite"`
	Cases   []junitCase  `xml:"testcase"`
}

type junitCase struct {
	Name  string `xml:"name,attr"`
	Class string `xml:"classname,attr"`
	File  string `xml:"file,attr"`
	// Status is where CTest and GoogleTest say that a test did not run.
	Status   string         `xml:"status,attr"`
	Failures []junitProblem `xml:"failure"`
	Errors   []junitProblem `xml:"error"`
	Skipped  *struct{}      `xml:"skipped"`
	Output   string         `xml:"system-out"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// notXML matches the control characters, such as those of colours, that runners copy into reports although XML forbids them.
var notXML = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(?:27|x1[bB]);`)

func parseJUnit(text string) ([]Test, error) {
	decoder := xml.NewDecoder(strings.NewReader(notXML.ReplaceAllString(text, "")))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	var root junitSuite
	if err := decoder.Decode(&root); err != nil {
		return nil, fmt.Errorf("it is not valid JUnit XML: %w", err)
	} else if name := root.XMLName.Local; name != "testsuites" && name != "testsuite" {
		return nil, fmt.Errorf("it is no JUnit report, as its first element is %.40q", name)
	}
	var tests []Test
	err := root.addTo(&tests, 0)
	return tests, err
}

func (s junitSuite) addTo(tests *[]Test, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("its suites are nested more than %d deep", maxDepth)
	}
	for _, c := range s.Cases {
		*tests = append(*tests, c.result(s.Name))
	}
	for _, inner := range s.Suites {
		if err := inner.addTo(tests, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (c junitCase) result(suite string) Test {
	test := Test{Suite: cmp.Or(c.Class, suite), Name: c.Name, Status: Passed}
	if c.File != "" {
		test.Suite, test.Name = strings.TrimPrefix(c.File, "/workspace/"), strings.TrimSpace(c.Class+" "+c.Name)
	} else if c.Class == c.Name {
		test.Suite = "" // CTest has no classes, and repeats the name.
	}
	switch problems := slices.Concat(c.Failures, c.Errors); {
	case len(problems) > 0:
		test.Status, test.Message = Failed, cmp.Or(strings.TrimSpace(problems[0].Text), problems[0].Message+"\n"+c.Output)
		if c.Name == "" || c.Name == "initializationError" {
			test.Status = Broken // The class could not be set up, so none of its tests ran.
		}
	case c.Skipped != nil || c.Status == "notrun" || c.Status == "disabled":
		test.Status = Skipped
	}
	return test
}
