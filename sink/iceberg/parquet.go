package iceberg

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

const (
	// fileBytes is the size at which a data file is closed. Files are built in memory, and the process peaks at several
	// times this size.
	fileBytes = 16 << 20
	// groupRows bounds a row group, and readBatchRows bounds what a compaction reads at a time.
	groupRows, readBatchRows = 512 << 10, 8 << 10
	// pageBytes keeps most pages within one zstd block, since zstd allocates 16 MB of history for anything longer.
	pageBytes = 64 << 10
	// groupBytes is roughly what a writer holds for each column of each row group, until it is closed.
	groupBytes = 2 << 10
	// createdBy is the writer's name in the footer of each file.
	createdBy = "tailrace"
)

// A dataFile describes a Parquet file that has been stored.
type dataFile struct {
	Path  string `json:"path"`
	Rows  int64  `json:"rows"`
	Bytes int64  `json:"bytes"`
	// Bounds has the minimum and the maximum of each 64-bit integer field, by field ID.
	Bounds map[int][2]int64 `json:"bounds"`
}

// describeFiles returns files in the form in which a manifest lists them.
func describeFiles(stored []dataFile) (described []iceberg.DataFile, err error) {
	for _, f := range stored {
		b, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, iceberg.EntryContentData, f.Path,
			iceberg.ParquetFile, nil, nil, nil, f.Rows, f.Bytes)
		if err != nil {
			return nil, err
		}
		lower, upper := map[int][]byte{}, map[int][]byte{}
		for id, bounds := range f.Bounds {
			lower[id] = binary.LittleEndian.AppendUint64(nil, uint64(bounds[0]))
			upper[id] = binary.LittleEndian.AppendUint64(nil, uint64(bounds[1]))
		}
		described = append(described, b.LowerBoundValues(lower).UpperBoundValues(upper).Build())
	}
	return described, nil
}

// A parquetFile is a data file that is being built in memory.
type parquetFile struct {
	schema  *iceberg.Schema
	writer  *pqarrow.FileWriter
	content chunks
	groups  int
}

// chunks hold what is written to them, without the copying and the spare capacity of a buffer that doubles.
type chunks struct {
	list [][]byte
	size int
}

func (p *chunks) Write(chunk []byte) (int, error) {
	p.list, p.size = append(p.list, bytes.Clone(chunk)), p.size+len(chunk)
	return len(chunk), nil
}

func arrowSchema(s *iceberg.Schema) (*arrow.Schema, error) {
	return table.SchemaToArrowSchema(s, nil, true, false)
}

func newParquetFile(s *iceberg.Schema) (*parquetFile, error) {
	f := &parquetFile{schema: s}
	columns, err := arrowSchema(s)
	if err != nil {
		return nil, err
	}
	f.writer, err = pqarrow.NewFileWriter(columns, &f.content, parquet.NewWriterProperties(
		parquet.WithCompression(compress.Codecs.Zstd), parquet.WithStoreDecimalAsInteger(true), parquet.WithMaxRowGroupLength(groupRows),
		parquet.WithDataPageSize(pageBytes), parquet.WithDictionaryPageSizeLimit(pageBytes),
		parquet.WithDictionaryFor(s.Field(1).Name, false), parquet.WithCreatedBy(createdBy),
	), pqarrow.DefaultWriterProps())
	return f, err
}

// write appends a row group.
func (f *parquetFile) write(batch arrow.RecordBatch) error {
	f.groups++
	return f.writer.Write(batch)
}

// memoryBytes returns roughly how much memory the file takes.
func (f *parquetFile) memoryBytes() int {
	return f.content.size + f.groups*f.schema.NumFields()*groupBytes
}

// appendFile appends the rows of another Parquet file, matching its columns by field ID. If revise is not nil, the rows
// pass through it first.
func (f *parquetFile) appendFile(ctx context.Context, content []byte, revise func(*iceberg.Schema, arrow.RecordBatch) arrow.RecordBatch) error {
	source, err := file.NewParquetReader(bytes.NewReader(content))
	if err != nil {
		return err
	}
	defer source.Close()
	reader, err := pqarrow.NewFileReader(source, pqarrow.ArrowReadProperties{BatchSize: readBatchRows}, memory.DefaultAllocator)
	if err != nil {
		return err
	}
	batches, err := reader.GetRecordReader(ctx, nil, nil)
	if err != nil {
		return err
	}
	defer batches.Release()
	written, err := table.ArrowSchemaToIceberg(batches.Schema(), false, nil)
	for err == nil && batches.Next() {
		batch := batches.RecordBatch()
		if revise != nil {
			batch = revise(written, batch)
		}
		if batch, err = table.ToRequestedSchema(ctx, f.schema, written, batch, table.SchemaOptions{IncludeFieldIDs: true}); err == nil {
			err = f.writer.WriteBuffered(batch)
			batch.Release()
		}
	}
	if readErr := batches.Err(); !errors.Is(readErr, io.EOF) {
		err = errors.Join(err, readErr)
	}
	return err
}

// store finishes the file, and writes it to a path.
func (f *parquetFile) store(ctx context.Context, to *files, path string) (dataFile, error) {
	if err := f.writer.Close(); err != nil {
		return dataFile{}, err
	}
	footer, err := f.writer.FileMetadata()
	if err != nil {
		return dataFile{}, err
	}
	stored := dataFile{Path: path, Rows: footer.NumRows, Bytes: int64(f.content.size), Bounds: map[int][2]int64{}}
	for group := range footer.NumRowGroups() {
		for i, field := range f.schema.Fields() {
			chunk, err := footer.RowGroup(group).ColumnChunk(i)
			if err != nil {
				return stored, err
			}
			statistics, _ := chunk.Statistics()
			// Iceberg encodes the bounds of a decimal in another way.
			_, isDecimal := field.Type.(iceberg.DecimalType)
			if s, ok := statistics.(*metadata.Int64Statistics); ok && s.HasMinMax() && !isDecimal {
				bounds, seen := stored.Bounds[field.ID]
				if !seen {
					bounds = [2]int64{s.Min(), s.Max()}
				}
				stored.Bounds[field.ID] = [2]int64{min(bounds[0], s.Min()), max(bounds[1], s.Max())}
			}
		}
	}
	return stored, to.create(ctx, path, bytes.Join(f.content.list, nil))
}
