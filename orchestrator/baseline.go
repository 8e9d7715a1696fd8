package orchestrator

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/prompts"
)

// digest stands for a tree together with all that bears on its gates.
func (r *Run) digest(tree repo.Hash) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Append(nil, tree, r.gatesFor(tree, tree), r.Pool.SetupKey(tree),
		r.Pool.Image.Digest, r.Config.Services, r.Config.Sandbox, r.Config.Safety)))
}

// checkBaseline runs the gates before any agent does, unless the tip's tree is known to pass them.
func (w *worker) checkBaseline(ctx context.Context) error {
	tip := w.queue.head()
	x := exam{commit: tip, gates: w.gatesFor(tip.Tree, tip.Tree), tolerant: w.AllowFailing, landed: true, thorough: true}
	digest, known := w.digest(tip.Tree), false
	w.Journal.View(func(s *journal.State) { known = slices.Contains(s.Passed, digest) })
	if known || len(x.gates) == 0 {
		return nil
	}
	w.Journal.Emit(journal.Event{Kind: journal.Notice, Message: "Running the gates on the base commit"})
	var found findings
	err := w.persist(ctx, x.tag, "Running the gates", func() error {
		return w.verify(ctx, x, func(f findings) (repo.Hash, error) {
			found = f
			return tip.Hash, nil
		})
	})
	switch {
	case err != nil:
		return err
	case found.decided():
		return fmt.Errorf("before any task, %s. Mend that, or pass --allow-failing if the tasks are meant to. It printed:\n%s", found.reason, found.output)
	case len(found.rewritten) > 0:
		w.rewritten = found.rewritten
		w.warn(fmt.Sprintf("The gates change tracked files, such as %s. What they write there is neither committed nor checked", found.rewritten[0]))
	case len(found.tolerated) == 0:
		w.Journal.Emit(journal.Event{Kind: journal.GatesPassed, Digest: digest})
	}
	for _, failure := range found.tolerated {
		w.failing[failure.name] = failure.output
		w.warn(fmt.Sprintf("The gate %s fails already. It blocks no task until it first passes, and the run is not complete before then", failure.name))
	}
	return nil
}

// mayFail reports whether a gate failed on the base commit, and has not passed since.
func (r *Run) mayFail(gate string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, failing := r.failing[gate]
	return failing
}

// require makes gates that have passed on the branch block tasks from now on.
func (r *Run) require(gates []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, gate := range gates {
		delete(r.failing, gate)
	}
}

// nowRequired returns the first of the failures whose gate another task has made pass meanwhile.
func (r *Run) nowRequired(failures []gateFailure) verdict {
	for _, failure := range failures {
		if !r.mayFail(failure.name) {
			return failure.verdict
		}
	}
	return verdict{}
}

// stillFailing returns the gates that may fail, with what they printed on the base commit.
func (r *Run) stillFailing() (gates []prompts.Document) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(r.failing)) {
		gates = append(gates, prompts.Document{Name: name, Text: r.failing[name]})
	}
	return gates
}
