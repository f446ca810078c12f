package pg

import (
	"bytes"
	"io"
	"net"
	"slices"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

// A pacedServer has bytes ready at a fixed rate, and a window that holds only so many.
type pacedServer struct {
	net.Conn
	perMillisecond, longestRead, window int
	readAt                              time.Time
}

func (s *pacedServer) SetReadBuffer(bytes int) error {
	s.window = bytes
	return nil
}

func (s *pacedServer) Read(p []byte) (int, error) {
	ready := int(time.Since(s.readAt)) * s.perMillisecond / int(time.Millisecond)
	s.readAt = time.Now()
	return min(max(ready, 1), len(p), s.longestRead, 2*s.window), nil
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

// pauses returns the pauses after so many reads, and the bytes that the reads gave.
func pauses(server *pacedServer, behind bool, reads int) (all []time.Duration, bytes int) {
	server.readAt = time.Now()
	conn, buffer := newCoalescingConn(server), make([]byte, 1<<20)
	conn.start(0)
	conn.behind = behind
	for range reads {
		n, _ := conn.Read(buffer)
		all, bytes = append(all, conn.pause), bytes+n
	}
	return all, bytes
}

func TestPauseFillsTheWindowOnlyWhileTheServerIsBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const reads, rate = 200, smallestWindow / 8
		if all, _ := pauses(&pacedServer{perMillisecond: rate, longestRead: 1 << 20}, false, reads); slices.Max(all) > shortPause {
			t.Errorf("a server that is up to date gets a pause of %s", slices.Max(all))
		}
		if _, bytes := pauses(&pacedServer{perMillisecond: rate, longestRead: 1 << 20}, true, reads); bytes/reads < smallestWindow*3/4 {
			t.Errorf("a server that is behind gives %d bytes for each read", bytes/reads)
		}
	})
}

func TestWindowThatNeverFillsDoesNotSlowTheStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		all, _ := pauses(&pacedServer{perMillisecond: 1 << 20, longestRead: 16 << 10}, true, 5000)
		if needed := time.Duration(len(all)) * shortPause; time.Since(start) > needed+needed/20 {
			t.Errorf("the pauses take %s, against %s", time.Since(start), needed)
		}
	})
}
