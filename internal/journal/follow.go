package journal

// Follower reads a run's journal as it grows. It takes no lock, so it can never hold the run up.
type Follower struct {
	Dir string
	// State is what the events read so far add up to.
	State *State

	offset int64
	except []Kind
}

// Follow starts before the first event of the run in dir. Events of the kinds in except are left out, of State too.
func Follow(dir string, except ...Kind) *Follower {
	return &Follower{Dir: dir, State: NewState(), except: except}
}

// CatchUp applies each new event to State, and then passes it on.
func (f *Follower) CatchUp(visit func(Event)) (err error) {
	f.offset, err = Replay(f.Dir, f.offset, func(e Event) bool {
		f.State.Apply(e)
		visit(e)
		return true
	}, f.except...)
	return err
}
