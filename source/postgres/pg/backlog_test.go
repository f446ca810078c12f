package pg

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"testing"

	"github.com/jackc/pglogrepl"
)

func TestChunksAreSizedByWAL(t *testing.T) {
	const mb, at = 1 << 20, 10_000 << 20
	for _, c := range []struct {
		name                              string
		wal, messages, bytes, reread, end uint64
		want                              uint64
	}{
		{"the first is small", mb, 10_000, mb, mb, 5000 * mb, 32 * mb},
		{"the next is larger", 16 * mb, 300_000, 10 * mb, 33 * mb, 5000 * mb, 64 * mb},
		{"none is larger than the limit", 256 * mb, 2_000_000, 100 * mb, 400 * mb, 5000 * mb, 256 * mb},
		{"the last ends with the log", 32 * mb, 300_000, 20 * mb, 33 * mb, 20 * mb, 20 * mb},
		{"a log that gives more than it takes", 32 * mb, 300_000, 128 * mb, 33 * mb, 5000 * mb, 48 * mb},
		{"a log that gives far more", mb, 10_000, 100 * mb, mb, 5000 * mb, 0},
		{"no short rest is left", mb, 10_000, mb, mb, 60 * mb, 60 * mb},
		{"a short backlog", mb, 10_000, mb, mb, 15 * mb, 0},
		{"a log of other tables", 100 * mb, 10_000, mb, mb, 5000 * mb, 0},
		{"much to decode again", mb, 10_000, mb / 2, 200 * mb, 5000 * mb, 100 * mb},
		{"too much for what is left", mb, 10_000, mb, 300 * mb, 99 * mb, 0},
		{"a long transaction", mb, 10_000, mb / 2, 769 * mb, 5000 * mb, 0},
	} {
		got := sample{from: pglogrepl.LSN(at - c.wal), to: at, messages: c.messages, bytes: c.bytes}.nextChunk(pglogrepl.LSN(at-c.reread), pglogrepl.LSN(at+c.end))
		if size := uint64(max(got, at) - at); size != c.want {
			t.Errorf("%s: the chunk has %d MB, not %d", c.name, size/mb, c.want/mb)
		}
	}
}

func writtenChunk(t *testing.T, trailer string, messages ...[]byte) *chunk {
	c, err := newChunk()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.close)
	rows := [][]byte{make([]byte, copyHeaderBytes)}
	for i, message := range messages {
		row := binary.BigEndian.AppendUint64([]byte{0, 2, 0, 0, 0, 8}, uint64(i+1))
		rows = append(rows, append(binary.BigEndian.AppendUint32(row, uint32(len(message))), message...))
	}
	for _, row := range append(rows, []byte(trailer)) {
		if _, err := c.Write(row); err != nil {
			t.Fatal(err)
		}
	}
	if err := c.rewind(); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestChunkReturnsMessagesOfEverySizeAndHidesThem(t *testing.T) {
	var messages [][]byte
	for size := readBufferBytes - 2*rowHeaderBytes; size < readBufferBytes+2; size++ {
		messages = append(messages, []byte("I secret"), bytes.Repeat([]byte("I secret"), size)[:size])
	}
	c := writtenChunk(t, "\xff\xff", messages...)
	for i, want := range append(messages, nil) {
		if lsn, got, err := c.next(); err != nil || !bytes.Equal(got, want) || (want != nil && lsn != uint64(i+1)) {
			t.Fatalf("message %d has %d bytes, not %d, and LSN %d: %v", i, len(got), len(want), lsn, err)
		}
	}
	stored, err := io.ReadAll(io.NewSectionReader(c.file, 0, 1<<30))
	if err != nil || uint64(len(stored)) != c.bytes || bytes.Contains(stored, []byte("secret")) {
		t.Errorf("the file of %d bytes is short, or has a value in the clear: %v", len(stored), err)
	}
}

func TestChunkWithoutItsEndFails(t *testing.T) {
	if _, _, err := writtenChunk(t, "").next(); !errors.Is(err, io.EOF) {
		t.Errorf("the error is %v", err)
	}
}
