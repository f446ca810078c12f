package binlog

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
)

const (
	// An idle server sends a heartbeat in each heartbeatInterval, so a connection that is silent for readTimeout is
	// dead.
	heartbeatInterval, readTimeout = 200 * time.Millisecond, time.Minute
	readBuffer                     = 256 << 10
)

// StreamOptions say how to read a binlog.
type StreamOptions struct {
	// ServerID is our id as a replica. If it is 0, a random one is used.
	ServerID uint32
	// Queries asks for the statement of each change, where the server logs that.
	Queries bool
	// CommittedOnly leaves out rows that were rolled back, and returns the rows of an XA transaction when it is
	// committed.
	CommittedOnly bool
}

// A dump reads the packets that a server sends to a replica.
type dump struct {
	conn   *Conn
	reader *bufio.Reader
	held   int // how many of the reader's buffered bytes the last packet borrows
	large  []byte
}

func (s *Server) startDump(ctx context.Context, from Position, gtids mysql.GTIDSet, opts StreamOptions) (_ *dump, err error) {
	conn, err := s.Connect(ctx)
	if err != nil {
		return nil, err
	}
	// NONE says that we know of checksums, and that the first event is to have none.
	setup := fmt.Sprintf("SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', @master_heartbeat_period = %d, @source_heartbeat_period = %[1]d, "+
		"@mariadb_slave_capability = 4", heartbeatInterval.Nanoseconds())
	if gtids != nil && s.MariaDB {
		setup += ", @slave_gtid_strict_mode = 1, @slave_connect_state = " + Literal(gtids.String())
		from = Position{Pos: 4}
	}
	if err = conn.Exec(ctx, setup); err == nil {
		conn.client.ResetSequence()
		err = classify(ctx, conn.client.WritePacket(s.dumpCommand(from, gtids, opts)))
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	// go-mysql's reader copies each packet twice, so the dump reads from the socket or the TLS connection beneath it.
	return &dump{conn: conn, reader: bufio.NewReaderSize(deadlineConn{conn.client.Conn.Conn}, readBuffer)}, nil
}

func (s *Server) dumpCommand(from Position, gtids mysql.GTIDSet, opts StreamOptions) []byte {
	const header, annotate = 4, 2
	le, flags := binary.LittleEndian, uint16(0)
	if opts.ServerID == 0 {
		opts.ServerID = 1<<31 | rand.Uint32()
	}
	if gtids != nil && !s.MariaDB {
		set := gtids.Encode()
		command := le.AppendUint32(le.AppendUint16(append(make([]byte, header), mysql.COM_BINLOG_DUMP_GTID), flags), opts.ServerID)
		return append(le.AppendUint32(le.AppendUint64(le.AppendUint32(command, 0), 4), uint32(len(set))), set...)
	}
	if opts.Queries && s.MariaDB {
		flags = annotate
	}
	command := le.AppendUint32(append(make([]byte, header), mysql.COM_BINLOG_DUMP), uint32(from.Pos))
	return append(le.AppendUint32(le.AppendUint16(command, flags), opts.ServerID), from.File...)
}

// deadlineConn fails a read that gets nothing for readTimeout.
type deadlineConn struct{ net.Conn }

func (c deadlineConn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(readTimeout)) // On a closed connection, the read fails too.
	return c.Conn.Read(p)
}

// next returns an event, which is valid until the next call.
func (d *dump) next() ([]byte, error) {
	const errorHeaderSize = 9 // a marker, a code, '#' and a SQLSTATE
	packet, err := d.packet()
	switch {
	case err != nil:
		return nil, err
	case len(packet) > 0 && packet[0] == mysql.OK_HEADER:
		return packet[1:], nil
	case len(packet) >= errorHeaderSize && packet[0] == mysql.ERR_HEADER:
		return nil, d.conn.client.HandleErrorPacket(slices.Clone(packet))
	default:
		return nil, errors.New("the server has ended the stream")
	}
}

func (d *dump) packet() ([]byte, error) {
	const header = 4
	_, _ = d.reader.Discard(d.held) // Discarding buffered bytes cannot fail.
	d.held, d.large = 0, d.large[:0]
	if cap(d.large) > mysql.MaxPayloadLen {
		d.large = nil
	}
	for {
		head, err := d.reader.Peek(header)
		if err != nil {
			return nil, err
		}
		size := int(binary.LittleEndian.Uint32(head)) & mysql.MaxPayloadLen
		_, _ = d.reader.Discard(header)
		if len(d.large) == 0 && size <= readBuffer {
			d.held = size
			return d.reader.Peek(size)
		}
		start := len(d.large)
		d.large = slices.Grow(d.large, size)[:start+size]
		if _, err := io.ReadFull(d.reader, d.large[start:]); err != nil || size < mysql.MaxPayloadLen {
			return d.large, err
		}
	}
}
