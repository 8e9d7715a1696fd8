package work

import (
	"slices"

	"ralph/internal/project"
	"ralph/internal/repo"
	"ralph/internal/worktree"
	"ralph/orchestrator/evidence"
)

// allowedFiles undoes the changes that an agent may not make, and names those that it should be told of.
func (k *Keeper) allowedFiles(tree, base repo.Hash, unsaved *worktree.Unsaved) (_ repo.Hash, dropped []string, err error) {
	own := []string{".ralph", ".ralph.lock"}
	if k.taskFile != "" {
		own = append(own, k.taskFile)
	}
	if tree, dropped, err = k.store.Restore(tree, base, own); err != nil {
		return tree, nil, err
	}
	if tree, _, err = k.store.Restore(tree, base, k.newBuildFolders(tree, base)); err != nil || !unsaved.TestsOnly {
		return tree, dropped, err
	}
	return k.onlyTests(tree, repo.ParseHash(unsaved.Tree))
}

// newBuildFolders lists the folders, such as node_modules, that the sandbox did not know to ignore because the
// same change added the manifest that tells of them.
func (k *Keeper) newBuildFolders(tree, base repo.Hash) []string {
	return slices.DeleteFunc(project.BuildFolders(k.store.FS(tree)), func(folder string) bool {
		tracked, err := k.store.Lookup(base, folder)
		return err != nil || !tracked.Hash.IsZero() || slices.Contains(project.BuildFolders(k.store.FS(base)), folder)
	})
}

// onlyTests undoes the changes from one tree to another that are not to test files, and names what it undid.
func (k *Keeper) onlyTests(tree, from repo.Hash) (repo.Hash, []string, error) {
	diff, err := k.store.Diff(from, tree)
	if err != nil {
		return tree, nil, err
	}
	var others []string
	for _, change := range diff {
		if !evidence.IsTest(change.Path) {
			others = append(others, change.Path)
		}
	}
	return k.store.Restore(tree, from, others)
}
