package evidence

import (
	"cmp"
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strings"

	"ralph/policy"
)

// inSource is how Vitest marks the tests at the end of a source file.
const inSource = "import.meta.vitest"

var inSourceTests = pattern(`(?s)import\.meta\.vitest.*`)

// inlineTests finds the tests that are written among the code, by the file's ending.
var inlineTests = map[string]func() *regexp.Regexp{
	".rs":  pattern("(?m)^[ \t]*//[/!] *```.*\n(?:[ \t]*//[/!].*\n)*?[ \t]*//[/!] *```"),
	".py":  pattern(`(?m)^[ \t]*>>> .*(?:\n[ \t]*[^\s>"'].*|\n[ \t]*['"][^'"].*)*`),
	".js":  inSourceTests,
	".mjs": inSourceTests,
	".ts":  inSourceTests,
	".tsx": inSourceTests,
}

// addSource takes in a file of code, which may hold tests too. examplesRun is false if those in its comments are known not to.
func (s *Parts) addSource(change policy.Change, before, after string, examplesRun bool) {
	if path.Ext(change.Path) == ".rs" {
		oldCode, oldTests := cutRustItems(before, rustTestItem)
		newCode, newTests := cutRustItems(after, rustTestItem)
		if was, now := strings.Join(oldTests, ""), strings.Join(newTests, ""); was != now && change.Kind == policy.Modified {
			s.Mixed = append(s.Mixed, Mixed{change.Path, newCode + "\n" + was, oldCode + "\n" + now})
			if was != "" && !onlyAddsRustTests(was, now) {
				s.Edited[change.Path] = was
			}
		}
		before, after = oldCode, newCode
	}
	s.ChangesCode = s.ChangesCode || strings.TrimSpace(before) != strings.TrimSpace(after) || change.Kind != policy.Modified
	if examplesRun && change.Kind == policy.Modified && !containsAll(inlineTestsOf(change.Path, after), inlineTestsOf(change.Path, before)) {
		s.Inline = append(s.Inline, change.Path)
	}
}

func inlineTestsOf(name, source string) (tests []string) {
	if find := inlineTests[path.Ext(name)]; find != nil {
		tests = find().FindAllString(source, -1)
	}
	if path.Ext(name) == ".rs" {
		_, nested := cutRustItems(source, rustTest)
		tests = append(tests, nested...)
	}
	for i, test := range tests {
		tests[i] = strings.Join(strings.Fields(test), " ")
	}
	return tests
}

func containsAll(all, some []string) bool {
	known := make(map[string]bool, len(all))
	for _, each := range all {
		known[each] = true
	}
	return !slices.ContainsFunc(some, func(each string) bool { return !known[each] })
}

var (
	// rustTestItem starts a test, or a module of them, at the top level of a file. rustTest starts a test at any level.
	rustTestItem = pattern(`^#\[(cfg\((all\()?test\b|(\w+::)?test\b)`)
	rustTest     = pattern(`^\s*#\[(\w+::)?test\b`)
)

// cutRustItems takes the items that begin with a pattern out of a source file. An item ends at the
// first line that is as far indented as its first one and ends in a brace or a semicolon, as rustfmt has it.
func cutRustItems(source string, start func() *regexp.Regexp) (rest string, items []string) {
	var kept, item strings.Builder
	var indent int
	for line := range strings.Lines(source) {
		code := strings.TrimSpace(line)
		depth := len(line) - len(strings.TrimLeft(line, " \t"))
		if item.Len() == 0 && !start().MatchString(line) {
			kept.WriteString(line)
			continue
		} else if item.Len() == 0 {
			indent = depth
		}
		item.WriteString(line)
		if depth == indent && (strings.HasSuffix(code, "}") || strings.HasSuffix(code, ";")) && !strings.HasPrefix(code, "//") {
			items = append(items, strings.TrimSuffix(item.String(), "\n")+"\n")
			item.Reset()
		}
	}
	if item.Len() > 0 {
		items = append(items, item.String())
	}
	return kept.String(), items
}

// onlyAddsRustTests reports whether some test code is the same but for new test functions.
func onlyAddsRustTests(before, after string) bool {
	oldRest, oldTests := cutRustItems(before, rustTest)
	newRest, newTests := cutRustItems(after, rustTest)
	return slices.Equal(strings.Fields(oldRest), strings.Fields(newRest)) && containsAll(newTests, oldTests)
}

// onlyAddsGoTests reports whether a test file keeps all its declarations, and gains none that could bear on other tests.
// Go allows no name to be declared twice, so that leaves code that runs at the start or sets what is not its own, and names
// such as len and true.
func onlyAddsGoTests(before, after string) bool {
	was, now := goDeclarations(cmp.Or(before, "package p")), goDeclarations(after)
	for text := range was {
		if _, kept := now[text]; !kept {
			return false
		}
	}
	for text, harmless := range now {
		if _, old := was[text]; !old && !harmless {
			return false
		}
	}
	return was != nil && now != nil
}

// goDeclarations says for the text of each declaration whether it is harmless to add. It is nil for a file that does not parse.
func goDeclarations(source string) map[string]bool {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	found := map[string]bool{}
	add := func(node ast.Node, mayRun bool, names ...*ast.Ident) {
		found[source[node.Pos()-file.FileStart:node.End()-file.FileStart]] = !mayRun && !slices.ContainsFunc(names, func(name *ast.Ident) bool {
			return name != nil && (slices.Contains([]string{"init", "TestMain", "_"}, name.Name) || doc.IsPredeclared(name.Name))
		})
	}
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			// A new method can change which interfaces an old type has. An example's expected output is a comment inside it.
			add(d, d.Recv != nil || assignsOutside(d), d.Name)
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				switch spec := spec.(type) {
				case *ast.ImportSpec:
					add(spec, false, spec.Name)
				case *ast.TypeSpec:
					add(spec, false, spec.Name)
				case *ast.ValueSpec:
					add(spec, strings.Contains(source[spec.Pos()-file.FileStart:spec.End()-file.FileStart], "("), spec.Names...)
				}
			}
		}
	}
	return found
}

// assignsOutside reports whether a function assigns to a variable that it does not declare.
func assignsOutside(function *ast.FuncDecl) bool {
	own := map[string]bool{"_": true}
	var assigned []ast.Expr
	declare := func(names ...ast.Expr) {
		for _, name := range names {
			if name, ok := name.(*ast.Ident); ok {
				own[name.Name] = true
			}
		}
	}
	for node := range ast.Preorder(function) {
		var names []*ast.Ident
		switch node := node.(type) {
		case *ast.AssignStmt:
			if node.Tok == token.DEFINE {
				declare(node.Lhs...)
			} else {
				assigned = append(assigned, node.Lhs...)
			}
		case *ast.RangeStmt:
			declare(node.Key, node.Value)
		case *ast.ValueSpec:
			names = node.Names
		case *ast.Field:
			names = node.Names
		}
		for _, name := range names {
			declare(name)
		}
	}
	return slices.ContainsFunc(assigned, func(target ast.Expr) bool {
		for node := range ast.Preorder(target) {
			if first, ok := node.(*ast.Ident); ok {
				return !own[first.Name]
			}
		}
		return true
	})
}
