package downloads

import (
	"compress/flate"
	"fmt"
	"strings"
	"sync"
)

// MaxAsked is how many bytes of requests one job may send beyond its lock files. They are counted compressed, which measures what
// they can carry: the thousands of similar addresses of an honest install cost little, and a smuggled file costs its real size.
const MaxAsked = 128 << 10

// ErrSpent is the refusal of a download that an Allowance no longer covers.
var ErrSpent = fmt.Errorf("this job has used up the %d KiB of requests that it may make for what its lock files do not name", MaxAsked>>10)

// Allowance bounds how much one job can tell a registry through what it asks for. It is safe for concurrent use.
type Allowance struct {
	locked func() Locked

	mu sync.Mutex
	// free counts the requests that were not charged because the lock files name them.
	free int
	// charged has the sets of headers that were paid for. A client sends the same few again and again.
	charged    map[string]bool
	compressor *flate.Writer
	spent      byteCount
}

// NewAllowance returns a full allowance. It calls locked only once something is asked for.
func NewAllowance(locked func() Locked) *Allowance {
	return &Allowance{locked: locked, charged: map[string]bool{}}
}

// charge takes a download from the allowance. A nil allowance covers everything.
func (a *Allowance) charge(d Download) error {
	if a == nil {
		return nil
	}
	locked := a.locked()
	var headers strings.Builder
	_ = d.Header.Write(&headers) // A Builder never fails.

	a.mu.Lock()
	defer a.mu.Unlock()
	// Even the choice among locked packages says something, so only as many are free as an install of all of them could need.
	isFree := locked.names(d) && a.free < len(locked.words)
	if isFree && a.charged[headers.String()] {
		a.free++
		return nil
	}
	if a.spent > MaxAsked {
		return ErrSpent
	}
	if a.compressor == nil {
		// The quicker levels do not look for repeats between short writes.
		a.compressor, _ = flate.NewWriter(&a.spent, flate.BestCompression) // It fails only for a level that does not exist.
	}
	fmt.Fprintf(a.compressor, "%s %s\n%s%s", d.Method, d.URL(), &headers, d.Body)
	_ = a.compressor.Flush() // A byteCount never fails.
	if a.spent > MaxAsked {
		return ErrSpent
	}
	a.charged[headers.String()] = true
	return nil
}

// byteCount is a writer that only counts.
type byteCount int

func (c *byteCount) Write(p []byte) (int, error) {
	*c += byteCount(len(p))
	return len(p), nil
}
