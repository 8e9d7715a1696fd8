package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGuidanceLastsUntilWithdrawnOrComplete(t *testing.T) {
	ended := func(state RunState) Event { return Event{Kind: RunFinished, Summary: &Summary{State: state}} }
	for want, last := range map[int][]Event{0: {{Kind: Steered}, ended(Complete)}, 1: {ended(AtLimit), {Kind: Resumed}}} {
		for _, e := range last {
			state := NewState()
			state.Apply(Event{Kind: Steered, Message: "Keep the old API"})
			state.Apply(e)
			assert.Len(t, state.Guidance, want, e.Kind)
		}
	}
}

func TestRequestRefusesTooMuchGuidance(t *testing.T) {
	dir := t.TempDir()
	require.ErrorContains(t, Request(dir, Event{Kind: Steered, Message: strings.Repeat("é", MaxGuidanceLength+1)}), "at most 4000")
	for range maxGuidance {
		require.NoError(t, Request(dir, Event{Kind: Steered, Message: strings.Repeat("é", MaxGuidanceLength)}))
	}
	require.ErrorContains(t, Request(dir, Event{Kind: Steered, Message: "one more"}), "--clear")
	require.NoError(t, Request(dir, Event{Kind: Steered}))
	require.NoError(t, Request(dir, Event{Kind: Steered, Message: "one more"}))
}

func TestCheckpointChangesNoState(t *testing.T) {
	dir := t.TempDir()
	j, err := Open(dir)
	require.NoError(t, err)
	defer j.Close()
	j.Emit(Event{Kind: RunStarted, Run: &Run{Format: Format, ID: "one"}})
	j.Emit(Event{Kind: Planned, Tasks: []Listed{{ID: "a", Key: "a"}, {ID: "b", Key: "b"}}})
	j.Emit(Event{Kind: IterationStarted, Key: "b"})
	j.Emit(Event{Kind: Paused})
	for i := range 50 {
		j.Emit(Event{Kind: AgentStarted})
		j.Emit(Event{Kind: IterationFinished, Key: "a", Outcome: Rejected, Note: fmt.Sprint(i), Output: strings.Repeat("x", 12<<10)})
	}
	same := func() {
		t.Helper()
		whole := Follow(dir)
		require.NoError(t, whole.CatchUp(func(Event) {}))
		state, err := Read(dir)
		require.NoError(t, err)
		assert.Equal(t, whole.State, state)
	}
	_, offset := loadCheckpoint(dir)
	require.Positive(t, offset)
	same()
	require.NoError(t, os.Truncate(filepath.Join(dir, fileName), offset/2))
	same()
	require.NoError(t, os.WriteFile(filepath.Join(dir, checkpointName), []byte(`{"format":1,"off`), 0o600))
	same()
}
