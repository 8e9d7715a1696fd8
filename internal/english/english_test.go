package english

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCount(t *testing.T) {
	for _, c := range []struct {
		n          int
		noun, want string
	}{
		{0, "task", "0 tasks"},
		{1, "task", "1 task"},
		{2, "task", "2 tasks"},
		{1, "criterion", "1 criterion"},
		{2, "criterion", "2 criteria"},
		{2, "acceptance criterion", "2 acceptance criteria"},
		{1, "retry", "1 retry"},
		{2, "retry", "2 retries"},
		{2, "try", "2 tries"},
		{2, "key", "2 keys"},
		{2, "branch", "2 branches"},
		{2, "process", "2 processes"},
		{2, "test file", "2 test files"},
	} {
		assert.Equal(t, c.want, Count(c.n, c.noun))
	}
}
