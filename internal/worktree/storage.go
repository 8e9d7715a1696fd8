package worktree

import (
	"context"
	"time"

	"ralph/internal/repo"
	"ralph/sandbox"
)

// storage is where the files of one worktree are: in folders of this machine (local.go), or in a volume of a remote
// engine (remote.go). The rest of the package does not know which. Only ephemeral and start are safe for concurrent use.
type storage interface {
	// ephemeral reports whether the files are lost with each container, so that every container starts empty.
	ephemeral() bool

	// start adds the worktree's folders to spec, starts that container and connects to its guest. It may run while
	// another container works here, so it must neither read nor change the worktree's state.
	start(ctx context.Context, spec sandbox.Spec) (*Container, error)

	// attach is called once for each container, before the caller gets it. Afterwards the worktree's state
	// describes the files that this container sees, which may not be those that the last one saw.
	attach(ctx context.Context, c *Container) error

	// reset empties the worktree and fills it from the seed with that key, if the key is not empty. With cacheOnly,
	// the seed's workspace is left out. It returns the container's time when it is done.
	reset(ctx context.Context, c *Container, seed string, cacheOnly bool) (time.Time, error)

	// saveSeed makes what the worktree holds available to reset, as the seed with that key.
	saveSeed(ctx context.Context, c *Container, key string) error

	// provideObjects makes sure that the guest can read the git and LFS objects of a view, and that no command has
	// altered them. If the guest gets only recent history, it returns the commits at which that is cut.
	provideObjects(ctx context.Context, c *Container, view View) (cuts []repo.Hash, err error)

	// checkFiles is called before a snapshot. It gives ErrVanished if the files that the agent worked on are gone
	// altogether, and reports whether something other than the agent has removed some of them.
	checkFiles() (someLost bool, err error)

	// disk says how to follow the free space while a job runs in that container.
	disk(c *Container) diskGauge
}

// diskGauge measures the disk that holds a worktree.
type diskGauge struct {
	// initial is the free space before the job, in bytes, or unknownSpace.
	initial int64
	// free returns the free space now, and is called at each interval.
	free     func(context.Context) int64
	interval time.Duration
}

// backend is what differs between a local and a remote engine for the pool as a whole.
type backend struct {
	// worktrees and seeds are folders of the host, with a subfolder for each worktree or seed.
	worktrees, seeds string
	// seedContent names what a seed's subfolder has besides its state file.
	seedContent string
	// maxWarmStarts is how many containers may be starting ahead of their jobs at one time.
	maxWarmStarts int
	// newStorage returns the storage for a worktree. name is empty for one that is needed for a single container.
	newStorage func(w *Worktree, name string) storage
}

func newBackend(p *Pool) backend {
	// A pool that only reads or removes worktrees has no engine.
	if p.Engine != nil && p.Engine.Info().Remote {
		return remoteBackend(p)
	}
	return localBackend(p.Dir)
}
