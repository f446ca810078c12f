package stage

import (
	"bytes"
	"context"
	"fmt"
	"sync"

	"github.com/klauspost/compress/gzip"
)

const (
	// A data file ends when it reaches either size. A writer holds at most two compressed files in memory: the file
	// that it fills, and the file that it uploads.
	maxFileBytes           = 128 << 20
	maxCompressedFileBytes = 8 << 20
	// compressBytes is how many bytes of lines are collected for each call of the compressor.
	compressBytes = 256 << 10
)

// fileWriter spreads the lines of batches over gzipped data files. Compressing takes longer than all else that a change
// needs, so one goroutine compresses some lines while the caller collects the next, and another uploads.
type fileWriter struct {
	log *Log
	run string // random, so that a retried batch uses new names

	lines []byte // not yet compressed

	// These fields belong to the compressing goroutine until compressing has been waited for.
	compressing sync.WaitGroup
	handedOver  []byte
	compressor  *gzip.Writer
	filling     *bytes.Buffer

	uploading *bytes.Buffer
	upload    chan error // nil unless an upload is under way

	open  File
	files []File
	count int // the number of files that this writer has ended
}

// PendingInfix is in the name of every file that belongs to Manifest.Pending.
const PendingInfix = "-held-"

func newFileWriter(log *Log, infix string) *fileWriter {
	w := &fileWriter{log: log, run: infix + randomName(8), filling: new(bytes.Buffer), uploading: new(bytes.Buffer)}
	w.compressor, _ = gzip.NewWriterLevel(w.filling, gzip.BestSpeed) // The level is valid.
	return w
}

// extend accepts lines, which is w.lines with some more rows appended. It ends the open file if that file is full.
func (w *fileWriter) extend(ctx context.Context, batch int64, lines []byte, rows int64) error {
	added := len(lines) - len(w.lines)
	w.lines = lines
	w.open.Rows += rows
	w.open.Bytes += int64(added)
	w.open.LongestRow = max(w.open.LongestRow, added)
	if len(w.lines) < compressBytes {
		return nil
	}
	w.awaitCompressor()
	if w.open.Bytes >= maxFileBytes || w.filling.Len() >= maxCompressedFileBytes || len(w.lines) >= maxCompressedFileBytes {
		return w.endFile(ctx, batch)
	}
	w.compress()
	return nil
}

// compress hands the lines over to the compressor, which must be idle.
func (w *fileWriter) compress() {
	w.lines, w.handedOver = w.handedOver[:0], w.lines
	w.compressing.Go(func() { _, _ = w.compressor.Write(w.handedOver) }) // Its Close returns any error again.
}

func (w *fileWriter) awaitCompressor() {
	w.compressing.Wait()
	if cap(w.handedOver) > maxCompressedFileBytes { // One huge row must not hold memory for good.
		w.handedOver = nil
	}
}

// endFile starts the upload of the open file, once the previous upload has finished.
func (w *fileWriter) endFile(ctx context.Context, batch int64) error {
	if w.open.Rows == 0 {
		return nil
	}
	w.awaitCompressor()
	w.compress()
	w.awaitCompressor()
	if err := w.compressor.Close(); err != nil {
		return err
	}
	if err := w.wait(); err != nil {
		return err
	}
	w.open.Name = fmt.Sprintf("%s%s-%04d.json.gz", numbered(batch), w.run, w.count)
	name, content, done := w.log.dataName(w.open.Name), w.filling.Bytes(), make(chan error, 1)
	go func() { done <- w.log.store.Create(ctx, name, content) }()

	w.files, w.count, w.open, w.upload = append(w.files, w.open), w.count+1, File{}, done
	w.filling, w.uploading = w.uploading, w.filling
	w.filling.Reset()
	w.compressor.Reset(w.filling)
	return nil
}

func (w *fileWriter) wait() error {
	if w.upload == nil {
		return nil
	}
	err := <-w.upload
	w.upload = nil
	return err
}

// endBatch returns the batch's files once all of them are durable.
func (w *fileWriter) endBatch(ctx context.Context, batch int64) ([]File, error) {
	if err := w.endFile(ctx, batch); err != nil {
		return nil, err
	}
	files := w.files
	w.files = nil
	return files, w.wait()
}
