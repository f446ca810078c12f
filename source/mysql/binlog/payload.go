package binlog

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"
)

// maxZstdWindow is the window of zstd's highest level, and the largest that its own decoder accepts by default.
const maxZstdWindow = 128 << 20

// startPayload starts to decompress a compressed transaction. Its data follows a list of fields, each a type, a length
// and a value.
func (st *Stream) startPayload(body []byte) (err error) {
	if st.inner != nil { // Payloads never nest, and one that held itself would never end.
		return errMalformed
	}
	for len(body) > 0 && body[0] != 0 {
		if len(body) < 2 || len(body) < 2+int(body[1]) {
			return errMalformed
		}
		body = body[2+int(body[1]):]
	}
	if st.decompressor == nil {
		if st.decompressor, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow)); err != nil {
			return err
		}
	}
	st.inner = []byte{}
	return st.decompressor.Reset(bytes.NewReader(body[min(1, len(body)):]))
}

// readInner returns the next event of a compressed transaction, or io.EOF.
func (st *Stream) readInner() (h header, body []byte, err error) {
	var head [headerSize]byte
	if _, err := io.ReadFull(st.decompressor, head[:]); errors.Is(err, io.EOF) {
		return h, nil, err
	} else if h = readHeader(head[:]); err != nil || h.size < headerSize {
		return h, nil, errMalformed
	}
	// The buffer at most doubles with each read, so a header that overstates the size costs no memory.
	st.inner = st.inner[:0]
	for size := int(h.size - headerSize); len(st.inner) < size; {
		start := len(st.inner)
		step := min(size-start, max(start, readBuffer))
		st.inner = slices.Grow(st.inner, step)[:start+step]
		if _, err := io.ReadFull(st.decompressor, st.inner[start:]); err != nil {
			return h, nil, errMalformed
		}
	}
	return h, st.inner, nil
}
