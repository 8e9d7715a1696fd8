package pid1

import (
	"os"
	"path"
	"slices"
	"strings"
)

// dropBytecode removes what Python has compiled from those source files, as it could otherwise run stale code. Python trusts a
// .pyc if the source has the same size and the same time to the second, and trusts an "unchecked" .pyc always.
func (g git) dropBytecode(sources []string) error {
	var compiled []string
	for _, source := range sources {
		if strings.HasSuffix(source, ".py") {
			compiled = append(compiled, path.Join(path.Dir(source), "__pycache__"), source+"c")
		}
	}
	slices.Sort(compiled)
	compiled = slices.DeleteFunc(slices.Compact(compiled), func(name string) bool {
		_, err := os.Lstat(path.Join(g.workTree, name))
		return err != nil
	})
	// `git clean` is used because it keeps tracked files and follows no symlink.
	const perCommand = 500
	for names := range slices.Chunk(compiled, perCommand) {
		if _, err := g.output(append([]string{"clean", "-fdxq", "--"}, names...)...); err != nil {
			return err
		}
	}
	return nil
}

// dropAllBytecode is dropBytecode where it is unknown which files have changed.
func (g git) dropAllBytecode() error {
	tracked, err := g.list("ls-files", "-z")
	if ignoreExitUpTo(err, 0) != nil {
		return err
	}
	return g.dropBytecode(tracked)
}
