package pg

import (
	"context"
	"encoding/binary"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgproto3"
)

// feedbackInterval is the time between two status updates. It also paces an idle source's checkpoints, since each
// update asks the server for its position.
const feedbackInterval = 200 * time.Millisecond

// feedback sends status updates from a goroutine of its own, so that the server does not time the connection out while
// the receiver is blocked. These updates have no flush position: see confirmer. A server that is shutting down then
// waits only until all that it sent has been received.
type feedback struct {
	conn           net.Conn
	confirmed      *atomic.Uint64
	received       atomic.Uint64
	replyRequested chan struct{}
}

func newFeedback(conn net.Conn, confirmed *atomic.Uint64) *feedback {
	return &feedback{conn: conn, confirmed: confirmed, replyRequested: make(chan struct{}, 1)}
}

// onKeepalive records the position in a keepalive message, and has run reply if the server asks for that.
func (f *feedback) onKeepalive(sent uint64, wantsReply bool) {
	f.received.Store(sent)
	if wantsReply {
		select {
		case f.replyRequested <- struct{}{}:
		default:
		}
	}
}

// run sends status updates until ctx ends or a write fails. It leaves a broken connection for the Stream to report.
func (f *feedback) run(ctx context.Context) {
	ticker := time.NewTicker(feedbackInterval)
	defer ticker.Stop()
	for err := error(nil); err == nil; {
		select {
		case <-ticker.C:
			err = f.send(f.status(0, true))
		case <-f.replyRequested:
			err = f.send(f.status(0, false))
		case <-ctx.Done():
			return
		}
	}
}

// status returns a standby status update. A flush position of 0 means none.
func (f *feedback) status(flushed uint64, wantsReply bool) pgproto3.FrontendMessage {
	status, applied := []byte{pglogrepl.StandbyStatusUpdateByteID}, f.confirmed.Load()
	for _, field := range [...]uint64{max(f.received.Load(), applied), flushed, applied, uint64(time.Now().UnixMicro() - postgresEpochMicros)} {
		status = binary.BigEndian.AppendUint64(status, field)
	}
	if wantsReply {
		return &pgproto3.CopyData{Data: append(status, 1)}
	}
	return &pgproto3.CopyData{Data: append(status, 0)}
}

// confirmation returns two status updates: one with a flush position, which moves the slot, and one that withdraws it.
func (f *feedback) confirmation(lsn uint64) []pgproto3.FrontendMessage {
	return []pgproto3.FrontendMessage{f.status(lsn, false), f.status(0, false)}
}

// send makes one write of all the messages, so that they arrive together. It is safe for concurrent use.
func (f *feedback) send(messages ...pgproto3.FrontendMessage) (err error) {
	var wire []byte
	for _, message := range messages {
		if wire, err = message.Encode(wire); err != nil {
			return err
		}
	}
	_, err = f.conn.Write(wire)
	return err
}
