package stage

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tailrace-cdc/tailrace/envelope"
)

const (
	schemaDir = "schemas"
	partDir   = "tables"
	// partedFormat is the version of a schema file that has Parts.
	partedFormat = 2

	// A list of more than maxPartTables is stored in parts of about meanPartTables.
	meanPartTables, maxPartTables = 64, 128
	// largeMemo is the size from which a table's metadata is not worth writing again when a neighbour changes.
	largeMemo = 16 << 10
)

// A schema is the stored form of a list of tables. A short list is in Tables. A long list is cut into parts, each of
// which is stored as a short list, so that the next schema can share the parts that have not changed.
type schema struct {
	Format int               `json:"format"`
	Tables []*envelope.Table `json:"tables"`
	Parts  []string          `json:"parts,omitempty"`
}

func schemaName(name string) string { return schemaDir + "/" + name + ".json" }
func partName(name string) string   { return partDir + "/" + name + ".json" }

// A tableFile is an object that holds tables: a part, or a schema file without parts.
type tableFile struct {
	path   string
	tables []*envelope.Table
}

// Tables returns the tables as of a batch's end.
func (l *Log) Tables(ctx context.Context, m Manifest) ([]*envelope.Table, error) {
	files, err := l.tableFiles(ctx, m.Schema, nil)
	return tablesIn(files), err
}

func tablesIn(files []tableFile) (tables []*envelope.Table) {
	for _, file := range files {
		tables = append(tables, file.tables...)
	}
	return tables
}

// tableFiles returns the objects that hold a schema's tables. It does not read the known ones again.
func (l *Log) tableFiles(ctx context.Context, name string, known []tableFile) ([]tableFile, error) {
	s, err := l.readSchema(ctx, schemaName(name))
	if err != nil {
		return nil, err
	}
	if s.Parts == nil {
		return []tableFile{{schemaName(name), s.Tables}}, nil
	}
	files := make([]tableFile, len(s.Parts))
	reads, ctx := inParallel(ctx)
	for i, part := range s.Parts {
		path := partName(part)
		if at := slices.IndexFunc(known, func(f tableFile) bool { return f.path == path }); at >= 0 {
			files[i] = known[at]
			continue
		}
		reads.Go(func() error {
			s, err := l.readSchema(ctx, path)
			files[i] = tableFile{path, s.Tables}
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return files, nil
}

func (l *Log) readSchema(ctx context.Context, path string) (s schema, err error) {
	err = l.readUpTo(ctx, partedFormat, path, &s)
	if err == nil && slices.ContainsFunc(s.Tables, malformed) {
		return schema{}, damaged(path)
	}
	return s, err
}

func malformed(t *envelope.Table) bool {
	// A key position of -1 is valid: it stands for a missing key column, for which the table is quarantined.
	return t == nil || slices.ContainsFunc(t.Key, func(i int) bool { return i < -1 || i >= len(t.Columns) })
}

// storedParts has the name of each part of a schema, by the digest of the part's tables.
type storedParts map[[sha256.Size]byte]string

func digestOf(tables []*envelope.Table) [sha256.Size]byte {
	content, _ := json.Marshal(tables) // Tables that do not encode fail when they are stored.
	return sha256.Sum256(content)
}

func partsAmong(files []tableFile) storedParts {
	parts := storedParts{}
	for _, file := range files {
		if name, isPart := strings.CutPrefix(file.path, partDir+"/"); isPart {
			parts[digestOf(file.tables)] = strings.TrimSuffix(name, ".json")
		}
	}
	return parts
}

// createSchema stores a list of tables, and returns its parts. It shares parts only with the schema before it, so a part
// that one schema lacks is needed by no later schema.
func (l *Log) createSchema(ctx context.Context, name string, tables []*envelope.Table, before storedParts) (storedParts, error) {
	if len(tables) <= maxPartTables {
		return nil, l.create(ctx, schemaName(name), schema{Format: Format, Tables: tables})
	}
	index, parts := schema{Format: partedFormat}, storedParts{}
	writes, writing := inParallel(ctx)
	for i, some := range split(tables) {
		digest := digestOf(some)
		part, stored := before[digest]
		if !stored {
			part = fmt.Sprintf("%s-%04d", name, i)
			writes.Go(func() error { return l.create(writing, partName(part), schema{Format: Format, Tables: some}) })
		}
		index.Parts, parts[digest] = append(index.Parts, part), part
	}
	if err := writes.Wait(); err != nil {
		return nil, err
	}
	return parts, l.create(ctx, schemaName(name), index)
}

// schemaOfPart returns the name of the schema that a file in partDir was written for.
func schemaOfPart(file string) string { return file[:max(0, strings.LastIndexByte(file, '-'))] }

// split cuts a list of tables into parts. The tables' IDs decide where, so adding or removing a table leaves the distant
// parts as they are.
func split(tables []*envelope.Table) (parts [][]*envelope.Table) {
	start := 0
	for i := 1; i < len(tables); i++ {
		large := max(len(tables[i-1].Memo), len(tables[i].Memo)) >= largeMemo
		if large || i-start == maxPartTables || crc32.ChecksumIEEE([]byte(tables[i].ID))%meanPartTables == 0 {
			parts, start = append(parts, tables[start:i]), i
		}
	}
	return append(parts, tables[start:])
}

// parallelRequests bounds the requests for small objects that one operation has under way.
const parallelRequests = 16

func inParallel(ctx context.Context) (*errgroup.Group, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	return group, ctx
}
