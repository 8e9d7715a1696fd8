package guest

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/yamux"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACommandMayRunForHoursAfterItsInputEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host, container := net.Pipe()
		defer host.Close()
		session, err := yamux.Server(container, SessionConfig())
		require.NoError(t, err)
		defer session.Close()
		go func() {
			if stream, err := session.AcceptStream(); assert.NoError(t, err) {
				_, _ = io.Copy(io.Discard, stream)
				time.Sleep(10 * time.Hour)
				_ = NewAnswer(stream).Finish(Reply{Exit: Exit{Code: 7}})
			}
		}()

		client, err := Connect(host, nil)
		require.NoError(t, err)
		exit, err := client.Run(t.Context(), Command{}, IO{Stdout: io.Discard, Stderr: io.Discard})
		require.NoError(t, err)
		assert.Equal(t, 7, exit.Code)
	})
}
