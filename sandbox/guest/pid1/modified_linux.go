package pid1

import (
	"io"
	"slices"

	"ralph/sandbox/guest/index"
)

// modified lists the tracked files that differ from the current checkout. It uses the guest's own repository,
// since a command can commit its changes in the workspace's, or tell that one to overlook them.
func (w *workspace) modified(to io.Writer) error {
	changes, scanErr := w.index.changes()
	touched := slices.Concat(changes.Touched, changes.Gone)
	if scanErr == nil && len(touched) == 0 {
		return nil
	}
	g, err := openGit(w.current, forSnapshot)
	if err != nil {
		return err
	}
	g.index = smallIndex
	if scanErr == nil {
		slices.Sort(touched)
		err = writeIndex(g.index, w.index.entries.Select(touched), index.Trees{})
	} else {
		_, err = g.output("read-tree", w.current.Tree)
	}
	if err != nil {
		return err
	}
	// These entries have no times, so git compares the content of each.
	return ignoreExitUpTo(g.run(nil, to, "diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", "--ignore-submodules"), 0)
}
