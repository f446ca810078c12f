package parquetfile

import (
	"bytes"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
)

// File is a file that a Writer has written.
type File struct {
	content *io.SectionReader
	reader  *file.Reader
}

// Open reads a file's footer.
func Open(content *io.SectionReader) (*File, error) {
	reader, err := file.NewParquetReader(content)
	return &File{content, reader}, err
}

// Value returns the value of a key in the file's metadata, or "".
func (f *File) Value(key string) string {
	if value := f.reader.MetaData().KeyValueMetadata().FindValue(key); value != nil {
		return *value
	}
	return ""
}

// Erase writes a copy of the file that has NULL throughout the named columns, and reports whether they had any value.
// The pages of the other columns are copied as they are.
func (f *File) Erase(to io.Writer, columns []string) (changed bool, err error) {
	footer := f.reader.MetaData()
	// An erased column is PLAIN, which is the form that isAllNull knows.
	deltas := slices.DeleteFunc(f.deltaColumns(), func(name string) bool { return slices.Contains(columns, name) })
	w, err := newWriter(to, footer.Schema, footer.KeyValueMetadata(), deltas)
	if err != nil {
		return false, err
	}
	for i := range footer.NumRowGroups() {
		group := f.reader.RowGroup(i)
		rows := int(group.NumRows())
		if err := w.writeGroup(rows, func(column int, chunk *metadata.ColumnChunkMetaDataBuilder) error {
			old, err := group.MetaData().ColumnChunk(column)
			if err != nil {
				return err
			}
			if !slices.Contains(columns, chunk.Descr().Name()) {
				return w.copyChunk(chunk, old, f.content)
			}
			changed = changed || !isAllNull(group, column)
			return w.writeChunk(chunk, AppendNull(nil), make([]int, rows))
		}); err != nil {
			return false, err
		}
	}
	return changed, w.Close()
}

// deltaColumns returns the names of the columns that are DELTA_BINARY_PACKED.
func (f *File) deltaColumns() (names []string) {
	footer := f.reader.MetaData()
	if footer.NumRowGroups() == 0 {
		return nil
	}
	for i := range footer.NumColumns() {
		if chunk, err := footer.RowGroup(0).ColumnChunk(i); err == nil && slices.Contains(chunk.Encodings(), parquet.Encodings.DeltaBinaryPacked) {
			names = append(names, footer.Schema.Column(i).Name())
		}
	}
	return names
}

// isAllNull reports whether a column chunk starts with a page that has NULL for all of its rows.
func isAllNull(group *file.RowGroupReader, column int) bool {
	pages, err := group.GetColumnPageReader(column)
	return err == nil && pages.Next() && bytes.Equal(pages.Page().Data(), appendLevels(nil, make([]byte, group.NumRows())))
}

func (w *Writer) copyChunk(chunk *metadata.ColumnChunkMetaDataBuilder, old *metadata.ColumnChunkMetaData, content io.ReaderAt) error {
	info := metadata.ChunkMetaInfo{
		NumValues: old.NumValues(), IndexPageOffset: -1, DataPageOffset: w.out.written,
		CompressedSize: old.TotalCompressedSize(), UncompressedSize: old.TotalUncompressedSize(),
	}
	if _, err := io.CopyN(&w.out, io.NewSectionReader(content, old.DataPageOffset(), info.CompressedSize), info.CompressedSize); err != nil {
		return err
	}
	return chunk.Finish(info, false, false, metadata.EncodingStats{})
}
