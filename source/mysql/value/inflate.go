package value

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"
)

// inflateColumn reads a value of one of MariaDB's COMPRESSED columns, which has a header unless it is empty.
func inflateColumn(stored []byte) ([]byte, error) {
	if len(stored) == 0 || stored[0] == 0 {
		return stored[min(1, len(stored)):], nil
	}
	return Inflate(stored)
}

// Inflate reads what MariaDB has compressed: a byte of flags, the plain size, and a zlib stream.
func Inflate(packed []byte) (plain []byte, err error) {
	const isZlib, lacksWrapper, sizeBytes, largest = 0x80, 0x08, 0x07, 1 << 30
	damaged := errors.New("the binlog has compressed data that cannot be read")
	if len(packed) == 0 || packed[0]&0xF0 != isZlib || len(packed) <= int(packed[0]&sizeBytes) {
		return nil, damaged
	}
	start := 1 + packed[0]&sizeBytes
	size, stream := bigEndian(packed[1:start]), io.Reader(bytes.NewReader(packed[start:]))
	if packed[0]&lacksWrapper != 0 {
		stream = flate.NewReader(stream)
	} else if stream, err = zlib.NewReader(stream); err != nil {
		return nil, damaged
	}
	// One byte more than the declared size reaches the stream's checksum, or shows that the size is wrong.
	if plain, err = io.ReadAll(io.LimitReader(stream, int64(min(size+1, largest)))); err != nil || uint64(len(plain)) != size {
		return nil, damaged
	}
	return plain, nil
}
