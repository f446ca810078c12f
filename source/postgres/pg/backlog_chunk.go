package pg

import (
	"bufio"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/tailrace-cdc/tailrace/internal/spool"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

// These are the sizes of COPY's binary format: its header, and what comes before the message in a row of an LSN and a
// message, which is the count of fields, two lengths and the LSN.
const copyHeaderBytes, rowHeaderBytes = 11 + 4 + 4, 2 + 4 + 8 + 4

var errChunkTooLarge = fmt.Errorf("a chunk has more than %s of changes", humanize.Bytes(maxChunkBytes))

// A chunk is the messages of a stretch of the log. It is written whole and then read, in an unnamed temporary file.
//
// The messages have the values of excluded columns too, so the file is encrypted with a key that is only in memory.
type chunk struct {
	sample
	// last is set if no chunk follows.
	last bool

	file *os.File
	key  cipher.Block

	// These fields serve the writing. cipher.StreamWriter would allocate for each write.
	encrypter cipher.Stream
	unwritten []byte

	in *bufio.Reader
	// large holds a message that does not fit the reader's buffer.
	large []byte
}

func newChunk() (c *chunk, err error) {
	c, secret := new(chunk), make([]byte, 16)
	_, _ = rand.Read(secret) // It never fails.
	if c.key, err = aes.NewCipher(secret); err != nil {
		return nil, err
	}
	if c.file, err = spool.UnlinkedFile("tailrace-backlog-"); err != nil {
		return nil, err
	}
	c.encrypter, c.unwritten = c.keystream(), make([]byte, 0, 2*readBufferBytes)
	return c, nil
}

func (c *chunk) keystream() cipher.Stream { return cipher.NewCTR(c.key, make([]byte, aes.BlockSize)) }

func (c *chunk) close() { _ = c.file.Close() }

// Write takes one row of COPY's output.
func (c *chunk) Write(row []byte) (int, error) {
	c.messages, c.bytes = c.messages+1, c.bytes+uint64(len(row))
	if c.bytes > maxChunkBytes {
		return 0, errChunkTooLarge
	}
	if c.unwritten = append(c.unwritten, row...); len(c.unwritten) < readBufferBytes {
		return len(row), nil
	}
	return len(row), c.flush()
}

func (c *chunk) flush() error {
	c.encrypter.XORKeyStream(c.unwritten, c.unwritten)
	_, err := c.file.Write(c.unwritten)
	c.unwritten = c.unwritten[:0]
	return err
}

// rewind ends the writing, and goes to the first message.
func (c *chunk) rewind() error {
	if err := c.flush(); err != nil {
		return err
	}
	c.unwritten, c.in = nil, bufio.NewReaderSize(cipher.StreamReader{S: c.keystream(), R: io.NewSectionReader(c.file, 0, int64(c.bytes))}, readBufferBytes)
	_, err := c.in.Discard(copyHeaderBytes)
	return err
}

// next returns a message, which is valid until the next call, and the LSN that a WAL sender gives it. After the last
// one it returns no message and no error.
func (c *chunk) next() (lsn uint64, message []byte, err error) {
	header, err := c.in.Peek(rowHeaderBytes)
	if errors.Is(err, io.EOF) && string(header) == "\xff\xff" {
		return 0, nil, nil
	} else if err != nil {
		return 0, nil, err
	}
	fields := fieldReader{rest: header}
	count, lsnBytes, lsn, size := fields.uint16(), fields.uint32(), fields.uint64(), int(int32(fields.uint32()))
	if count != 2 || lsnBytes != 8 || size <= 0 {
		return 0, nil, ErrMalformed
	}
	_, _ = c.in.Discard(rowHeaderBytes) // The bytes are in the buffer.
	message, following, err := c.take(size)
	if err == nil && precedesAnother(pglogrepl.MessageType(message[0]), following) {
		lsn = 0
	}
	return lsn, message, err
}

// take reads a message. following is the type of the next one, or 0 if there is none or this one is large.
func (c *chunk) take(size int) (message []byte, following pglogrepl.MessageType, err error) {
	withNextType := size + rowHeaderBytes + 1
	if withNextType > c.in.Size() {
		c.large = slices.Grow(c.large[:0], size)[:size]
		_, err = io.ReadFull(c.in, c.large)
		return c.large, 0, err
	}
	peeked, err := c.in.Peek(withNextType)
	if len(peeked) < size {
		return nil, 0, err
	} else if err == nil {
		following = pglogrepl.MessageType(peeked[withNextType-1])
	}
	_, err = c.in.Discard(size)
	return peeked[:size], following, err
}

// precedesAnother reports whether pgoutput writes a message together with the next. A WAL sender gives an LSN only to
// the last of such messages (WalSndPrepareWrite in walsender.c), whereas SQL gives it to all.
func precedesAnother(kind, following pglogrepl.MessageType) bool {
	return kind == pglogrepl.MessageTypeRelation || kind == pglogrepl.MessageTypeType ||
		(kind == pglogrepl.MessageTypeBegin && following == pglogrepl.MessageTypeOrigin)
}
