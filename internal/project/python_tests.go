package project

import (
	"path"
	"strings"
)

// pythonTests is how a project's tests are run. The zero value means that it has none.
type pythonTests struct {
	// arguments follow the interpreter.
	arguments string
	pytest    bool
}

func (p pythonTests) gates(python string) []Gate {
	if p.arguments == "" {
		return nil
	}
	return []Gate{NewGate("python test", python+" "+p.arguments)}
}

// findPythonTests chooses unittest, which needs no download, only where it would
// run every test that was seen. pytest runs both kinds.
func findPythonTests(t tree, pytestDeclared bool) pythonTests {
	files := pythonTestFiles(t)
	pytest := pytestDeclared || t.has("pytest.ini", "conftest.py", "tests/conftest.py")
	anyTest := false
	for _, file := range files {
		source := t.read(file)
		anyTest = anyTest || strings.Contains(source, "def test")
		plain := strings.Contains(source, "unittest") && !strings.Contains(source, "pytest") && !strings.Contains(source, "\ndef test")
		pytest = pytest || !plain || path.Dir(file) != path.Dir(files[0]) || !strings.HasPrefix(path.Base(file), "test")
	}
	switch {
	case t.has("manage.py") && !pytestDeclared:
		return pythonTests{arguments: "manage.py test --noinput"}
	case pytest && anyTest:
		return pythonTests{arguments: "-m pytest", pytest: true}
	case pytest:
		// 5 is how pytest says that there is no test yet.
		return pythonTests{arguments: "-m pytest || [ $? -eq 5 ]", pytest: true}
	case !anyTest:
		return pythonTests{}
	}
	dir := path.Dir(files[0])
	if dir == "." || path.Dir(dir) == "." && t.has(dir+"/__init__.py") {
		return pythonTests{arguments: "-m unittest discover"}
	}
	return pythonTests{arguments: "-m unittest discover -s " + quote(dir)}
}

func pythonTestFiles(t tree) (files []string) {
	const sample, maxDepth = 20, 3
	shallow := func(dir string) bool { return strings.Count(dir, "/") < maxDepth }
	t.search(shallow, func(file string) bool {
		name, isPython := strings.CutSuffix(path.Base(file), ".py")
		if isPython && (strings.HasPrefix(name, "test_") || strings.HasSuffix(name, "_test")) {
			files = append(files, file)
		}
		return len(files) == sample
	})
	return files
}
