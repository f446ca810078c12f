package pg

import (
	"bytes"
	"context"
	"io"
	"net"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

func TestBacklogIsNotPausedForEachTLSRecord(t *testing.T) {
	cfg, err := ParseURL("postgres://u@db.invalid/d")
	if err != nil {
		t.Fatal(err)
	}
	const messages = 1000
	message, _ := (&pgproto3.CopyData{Data: []byte("a row")}).Encode(nil)
	synctest.Test(t, func(t *testing.T) { // Its clock counts only the pauses.
		client, server := net.Pipe()
		defer client.Close()
		go func() { _, _ = server.Write(bytes.Repeat(message, messages)) }()
		cfg.DialFunc = func(context.Context, string, string) (net.Conn, error) { return client, nil }
		coalesceReads(&cfg.Config)
		conn, _ := cfg.DialFunc(t.Context(), "tcp", "")
		// Like TLS, this reader returns less than has arrived.
		frontend, start := cfg.BuildFrontend(iotest.OneByteReader(conn), io.Discard), time.Now()
		for range messages {
			if _, err := frontend.Receive(); err != nil {
				t.Fatal(err)
			}
		}
		if pauses := time.Since(start) / coalesceInterval; pauses > 1 {
			t.Errorf("%d messages that had all arrived took %d pauses", messages, pauses)
		}
	})
}
