package parquetfile

import (
	"encoding/binary"
	"io"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

const magic = "PAR1"

// Writer writes a file, one row group at a time. Between two, it holds only the footer. It is unusable after an error.
type Writer struct {
	out        counter
	schema     *schema.Schema
	properties *parquet.WriterProperties
	footer     *metadata.FileMetaDataBuilder
	groups     int
}

// counter counts what is written through it.
type counter struct {
	to      io.Writer
	written int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.to.Write(p)
	c.written += int64(n)
	return n, err
}

func (c *counter) Tell() int64 { return c.written }

// NewWriter begins a file whose footer will have the given key-value metadata.
func NewWriter(to io.Writer, columns []Column, keyValues map[string]string) (_ *Writer, err error) {
	fields := make(schema.FieldList, len(columns))
	var deltas []string
	for i, column := range columns {
		if column.Deltas && column.Type == Int64 {
			deltas = append(deltas, column.Name)
		}
		if fields[i], err = column.node(); err != nil {
			return nil, err
		}
	}
	root, err := schema.NewGroupNode("schema", parquet.Repetitions.Required, fields, noFieldID)
	if err != nil {
		return nil, err
	}
	pairs := metadata.NewKeyValueMetadata()
	for key, value := range keyValues {
		if err := pairs.Append(key, value); err != nil {
			return nil, err
		}
	}
	return newWriter(to, schema.NewSchema(root), pairs, deltas)
}

// newWriter begins a file in which the columns that deltas names are DELTA_BINARY_PACKED.
func newWriter(to io.Writer, s *schema.Schema, pairs metadata.KeyValueMetadata, deltas []string) (*Writer, error) {
	options := []parquet.WriterProperty{
		parquet.WithVersion(parquet.V1_0), parquet.WithCompression(compress.Codecs.Zstd), parquet.WithCreatedBy("tailrace"),
	}
	for _, name := range deltas {
		options = append(options, parquet.WithEncodingFor(name, parquet.Encodings.DeltaBinaryPacked))
	}
	properties := parquet.NewWriterProperties(options...)
	w := &Writer{out: counter{to: to}, schema: s, properties: properties, footer: metadata.NewFileMetadataBuilder(s, properties, pairs)}
	_, err := io.WriteString(&w.out, magic)
	return w, err
}

// RowGroups returns how many row groups have been written.
func (w *Writer) RowGroups() int { return w.groups }

// WriteRowGroup writes the rows that start at the given offsets, of which there must be some. It overwrites the offsets.
func (w *Writer) WriteRowGroup(rows []byte, offsets []int) error {
	return w.writeGroup(len(offsets), func(_ int, chunk *metadata.ColumnChunkMetaDataBuilder) error {
		return w.writeChunk(chunk, rows, offsets)
	})
}

func (w *Writer) writeGroup(rows int, writeChunk func(column int, chunk *metadata.ColumnChunkMetaDataBuilder) error) error {
	group := w.footer.AppendRowGroup()
	group.SetNumRows(rows)
	for column := range w.schema.NumColumns() {
		if err := writeChunk(column, group.NextColumnChunk()); err != nil {
			return err
		}
	}
	w.groups++
	return group.Finish(0, int16(w.groups-1))
}

// writeChunk writes a column chunk with the value at each cursor, and moves the cursor past it.
func (w *Writer) writeChunk(chunk *metadata.ColumnChunkMetaDataBuilder, rows []byte, cursors []int) error {
	// The pages come compressed, and only encryption needs the ordinals.
	pages, err := file.NewPageWriter(&w.out, compress.Codecs.Uncompressed, 0, chunk, 0, 0, memory.DefaultAllocator, false, nil, nil)
	if err != nil {
		return err
	}
	builder := pageBuilders.Get().(*pageBuilder)
	builder.encoding = w.properties.EncodingFor(chunk.Descr().Path())
	if err := builder.writeColumn(pages, chunk.Descr().PhysicalType(), rows, cursors); err != nil {
		return err
	}
	pageBuilders.Put(builder)
	return pages.Close(false, false)
}

// Close writes the footer.
func (w *Writer) Close() error {
	footer, err := w.footer.Finish()
	if err != nil {
		return err
	}
	start := w.out.written
	if _, err := footer.WriteTo(&w.out, nil); err != nil {
		return err
	}
	_, err = w.out.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(w.out.written-start)), magic...))
	return err
}
