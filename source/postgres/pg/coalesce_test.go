package pg

import (
	"bytes"
	"io"
	"net"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

// A pacedServer has bytes ready at a fixed rate, and a window that holds only so many.
type pacedServer struct {
	net.Conn
	perMillisecond, window int
	readAt                 time.Time
}

func (s *pacedServer) SetReadBuffer(bytes int) error {
	s.window = bytes
	return nil
}

func (s *pacedServer) Read(p []byte) (int, error) {
	ready := int(time.Since(s.readAt)) * s.perMillisecond / int(time.Millisecond)
	s.readAt = time.Now()
	return min(max(ready, 1), len(p), 2*s.window), nil
}

func TestBacklogIsNotPausedForEachTLSRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // Its clock counts only the pauses.
		client, server := net.Pipe()
		go func() {
			_, _ = server.Write(bytes.Repeat([]byte("a row"), 1000))
			_ = server.Close()
		}()
		conn, start := newCoalescingConn(client), time.Now()
		conn.start(0)
		// Like TLS, this reader returns less than has arrived.
		if _, err := io.Copy(io.Discard, iotest.OneByteReader(conn)); err != nil {
			t.Fatal(err)
		}
		if pauses := time.Since(start) / shortPause; pauses > 1 {
			t.Errorf("messages that had all arrived took %d pauses", pauses)
		}
	})
}

func TestWindowFollowsTheRoundTrip(t *testing.T) {
	for roundTrip, want := range map[time.Duration]int{50 * time.Microsecond: 128 << 10, 1500 * time.Microsecond: 201_326, 2 * time.Millisecond: 0} {
		server := new(pacedServer)
		if newCoalescingConn(server).start(roundTrip); server.window != want {
			t.Errorf("a round trip of %s gives a window of %d, not %d", roundTrip, server.window, want)
		}
	}
}

func TestPauseFillsTheWindowOnlyWhileTheServerIsBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const fillTime = 8 * time.Millisecond
		conn, buffer := newCoalescingConn(&pacedServer{perMillisecond: smallestWindow / 8, readAt: time.Now()}), make([]byte, 1<<20)
		conn.start(0)
		for _, behind := range []bool{false, true, false} {
			conn.behind = behind
			for i := range 200 {
				_, _ = conn.Read(buffer)
				if i > 5 && (behind && (conn.pause < fillTime*9/10 || conn.pause > 2*fillTime) || !behind && conn.pause > shortPause) {
					t.Fatalf("with behind = %t, the pause is %s", behind, conn.pause)
				}
			}
		}
	})
}
