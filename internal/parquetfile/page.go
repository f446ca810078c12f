package parquetfile

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/klauspost/compress/zstd"
)

const (
	// pageBytes is the size of the values that end a page.
	pageBytes = 1 << 20
	// longValueBytes is the mean size from which values, such as prose, gain enough from a slower compression.
	longValueBytes = 128
)

// A pageBuilder collects one data page after another.
type pageBuilder struct {
	encoding parquet.Encoding
	levels   []byte // null or present, for each row
	values   []byte

	encoded        []byte // the levels, and any values that are not PLAIN bytes, as they are stored
	fast, thorough *zstd.Encoder
	compressed     bytes.Buffer
}

var pageBuilders = sync.Pool{New: func() any {
	return &pageBuilder{fast: newCompressor(zstd.SpeedFastest), thorough: newCompressor(zstd.SpeedDefault)}
}}

func newCompressor(level zstd.EncoderLevel) *zstd.Encoder {
	compressor, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), // The options are valid.
		zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(pageBytes), zstd.WithAllLitEntropyCompression(true))
	return compressor
}

// writeColumn writes the value at each cursor, and moves the cursor past it.
func (p *pageBuilder) writeColumn(to file.PageWriter, physical parquet.Type, rows []byte, cursors []int) error {
	if physical == parquet.Types.Int64 {
		return p.writeIntegers(to, rows, cursors)
	}
	for i, at := range cursors {
		p.levels, cursors[i] = append(p.levels, rows[at]), at+1
		if rows[at] == null {
			continue
		}
		value := rows[at+1:]
		value = value[:plainLength(physical, value)]
		cursors[i] += len(value)
		if physical == parquet.Types.Boolean || len(p.values)+len(value) < pageBytes {
			p.values = append(p.values, value...)
		} else if err := p.writePage(to, physical, value); err != nil {
			return err
		}
	}
	if len(p.levels) == 0 {
		return nil
	}
	return p.writePage(to, physical, nil)
}

// writeIntegers is writeColumn for an INT64, which most columns are.
func (p *pageBuilder) writeIntegers(to file.PageWriter, rows []byte, cursors []int) error {
	for len(cursors) > 0 {
		levels, values := p.levels, p.values
		for ; len(cursors) > 0 && len(values) < pageBytes; cursors = cursors[1:] {
			at := cursors[0]
			levels, cursors[0] = append(levels, rows[at]), at+1
			if rows[at] == present {
				values, cursors[0] = binary.LittleEndian.AppendUint64(values, binary.LittleEndian.Uint64(rows[at+1:])), at+1+8
			}
		}
		p.levels, p.values = levels, values
		if err := p.writePage(to, parquet.Types.Int64, nil); err != nil {
			return err
		}
	}
	return nil
}

// writePage writes the values so far and a last value, which may be huge and is not copied.
func (p *pageBuilder) writePage(to file.PageWriter, physical parquet.Type, last []byte) error {
	count, values := len(p.levels), p.values
	p.encoded = appendLevels(p.encoded[:0], p.levels)
	if physical == parquet.Types.Boolean {
		p.encoded, values = appendBits(p.encoded, values), nil
	} else if p.encoding == parquet.Encodings.DeltaBinaryPacked {
		p.encoded, values = appendDeltas(p.encoded, values), nil
	}
	p.levels, p.values = p.levels[:0], p.values[:0]

	size := len(p.encoded) + len(values) + len(last)
	compressor := p.fast
	if size >= count*longValueBytes {
		compressor = p.thorough
	}
	p.compressed.Reset()
	p.compressed.Grow(compressor.MaxEncodedSize(size))
	compressor.ResetContentSize(&p.compressed, int64(size))
	for _, part := range [][]byte{p.encoded, values, last} {
		if _, err := compressor.Write(part); err != nil {
			return err
		}
	}
	if err := compressor.Close(); err != nil {
		return err
	}
	_, err := to.WriteDataPage(file.NewDataPageV1(memory.NewBufferBytes(p.compressed.Bytes()), int32(count),
		p.encoding, parquet.Encodings.RLE, parquet.Encodings.RLE, int32(size)))
	if p.compressed.Cap() > 4*pageBytes { // One huge value must not hold memory for good.
		p.compressed = bytes.Buffer{}
	}
	return err
}

// appendLevels appends definition levels in the hybrid of run-length encoding and bit packing, after their length.
func appendLevels(dst, levels []byte) []byte {
	// longestPacked is the longest bit-packed run that Parquet's reference implementation writes.
	const longestPacked = 63 * 8
	start := len(dst)
	dst = append(dst, 0, 0, 0, 0)
	if bytes.IndexByte(levels, levels[0]^1) < 0 {
		dst = append(binary.AppendUvarint(dst, uint64(len(levels))<<1), levels[0])
	} else {
		for run := range slices.Chunk(levels, longestPacked) {
			dst = appendBits(append(dst, byte((len(run)+7)/8<<1|1)), run)
		}
	}
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

// appendBits packs zeros and ones, from the lowest bit of each byte up.
func appendBits(dst, bits []byte) []byte {
	for i, bit := range bits {
		if i%8 == 0 {
			dst = append(dst, 0)
		}
		dst[len(dst)-1] |= bit << (i % 8)
	}
	return dst
}
