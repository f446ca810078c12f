package kafka

import (
	"bytes"
	"sync"

	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
)

// LZ4 makes a producer compress its batches with LZ4. Unlike the client's own compressor, and like Java's, it writes
// small blocks, which need no copy, and no checksum beside the batch's.
func LZ4() kgo.ProducerOpt { return kgo.WithCompressor(lz4Compressor{}) }

type lz4Compressor struct{}

var lz4Writers = sync.Pool{New: func() any { return lz4.NewWriter(nil) }}

// Compress implements kgo.Compressor. After a failure, the client sends the batch as it is.
func (lz4Compressor) Compress(dst *bytes.Buffer, src []byte, _ ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	w := lz4Writers.Get().(*lz4.Writer)
	defer lz4Writers.Put(w)
	w.Reset(dst)
	err := w.Apply(lz4.BlockSizeOption(lz4.Block256Kb), lz4.ChecksumOption(false))
	if err == nil {
		_, err = w.Write(src)
	}
	if err != nil || w.Close() != nil {
		return nil, kgo.CodecError
	}
	return dst.Bytes(), kgo.CodecLz4
}
