package gateway

import (
	"context"
	"errors"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// countingResolver fails once, and then answers with the number of questions so far.
type countingResolver struct{ asked byte }

func (r *countingResolver) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	if r.asked++; r.asked == 1 {
		return nil, errors.New("no answer")
	}
	return []netip.Addr{netip.AddrFrom4([4]byte{192, 0, 2, r.asked})}, nil
}

func TestAnAnswerIsUsedAgainForAWhileAndAFailureIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := dnsCache{resolver: &countingResolver{}}
		_, err := n.lookUp(t.Context(), "a.test", true)
		assert.Error(t, err)
		address := func(host string) string {
			addrs, err := n.lookUp(t.Context(), host, true)
			assert.NoError(t, err)
			return addrs[0].String()
		}
		assert.Equal(t, []string{"192.0.2.2", "192.0.2.2", "192.0.2.3"}, []string{address("a.test"), address("a.test"), address("b.test")})
		time.Sleep(dnsCacheTTL)
		assert.Equal(t, "192.0.2.4", address("a.test"))
	})
}
