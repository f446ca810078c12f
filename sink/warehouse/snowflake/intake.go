package snowflake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
	"github.com/tailrace-cdc/tailrace/sink/stage"
)

// The intake is the way of files into the staging table.

// copiedFiles is the most that a COPY may list.
const copiedFiles = 1000

// piped reports whether the batches are in S3. Otherwise the process puts them in an internal stage, and loads them.
func (s script) piped() bool { return s.layout.Stage.Bucket != "" }

// refreshes reports whether the pipe is ours to refresh.
func (s script) refreshes() bool { return s.piped() && !s.layout.Provided }

func (s script) folder() string {
	return s.layout.Stage.Join(s.Mirror).Join(stage.Dir).String() + "/"
}

// intake creates it. Staging is transient, since all that it holds can be loaded again.
func (s script) intake() []string {
	return append([]string{
		s.CreateSchema(),
		s.fill(`CREATE FILE FORMAT IF NOT EXISTS {json_lines} TYPE = JSON COMPRESSION = AUTO`),
		s.fill(`CREATE TRANSIENT TABLE IF NOT EXISTS {staging} (batch BIGINT, file VARCHAR COLLATE '', record VARIANT) CHANGE_TRACKING = TRUE`),
	}, s.loader(false)...)
}

// loader creates the stage and the pipe. They are replaced only for another
// log, since a new pipe forgets which files it has loaded.
func (s script) loader(replace bool) []string {
	create := func(kind string) string {
		if replace {
			return "CREATE OR REPLACE " + kind
		}
		return "CREATE " + kind + " IF NOT EXISTS"
	}
	switch {
	case s.piped():
		return []string{
			s.fill(`{create} {batches} URL = {url} STORAGE_INTEGRATION = {integration}`,
				"create", create("STAGE"), "url", s.Literal(s.folder()), "integration", snowsql.Identifier(s.layout.Integration)),
			s.fill("{create} {loader} AUTO_INGEST = TRUE AS\n{copy}", "create", create("PIPE"), "copy", s.copyInto("")),
		}
	case replace:
		return []string{s.fill(`DROP PIPE IF EXISTS {loader}`), s.fill(`CREATE OR REPLACE STAGE {batches}`)}
	default:
		return []string{s.fill(`CREATE STAGE IF NOT EXISTS {batches}`)}
	}
}

func (s script) copyInto(files string) string {
	const fileName = "SPLIT_PART(METADATA$FILENAME, '/', -1)"
	return s.fill(`
COPY INTO {staging} (batch, file, record)
FROM (SELECT TO_NUMBER(SUBSTR({fileName}, 1, {digits})), {fileName}, $1 FROM @{batches})
{files}FILE_FORMAT = (FORMAT_NAME = {format})`,
		"fileName", fileName, "digits", fmt.Sprint(stage.NumberDigits), "files", files, "format", s.Literal(s.Own("json_lines")))
}

// copyFiles loads some, whether or not a pipe has seen them.
func (s script) copyFiles(paths []string) string {
	var quoted []string
	for _, p := range paths {
		quoted = append(quoted, s.Literal(p))
	}
	return s.copyInto("FILES = ("+strings.Join(quoted, ", ")+")\n") + fmt.Sprintf("\nFORCE = TRUE PURGE = %t", !s.piped())
}

// refreshPipe queues the files whose notifications the pipe has missed.
func (s script) refreshPipe() []string {
	if !s.refreshes() {
		return nil
	}
	return []string{s.fill(`ALTER PIPE {loader} REFRESH`)}
}

// load copies in the batches up to one that are neither applied nor whole, and counts them. Rows that come twice do no harm.
func (w *Warehouse) load(ctx context.Context, last stage.Manifest) (loaded int, err error) {
	whole, err := ask(ctx, w.query, w.script.fill(`SELECT CAST(batch AS VARCHAR) AS batch FROM {whole}`))
	if err != nil {
		return 0, err
	}
	state, err := w.session.State(ctx) // afterwards, since a batch that gets applied is no longer listed
	if err != nil {
		return 0, err
	}
	present := map[string]bool{}
	for _, row := range whole {
		present[row["batch"]] = true
	}
	var paths []string
	for n := max(state.Applied+1, last.Copy); n <= last.Batch; n++ {
		if present[fmt.Sprint(n)] {
			continue
		}
		m, err := w.log.Manifest(ctx, n)
		if err != nil {
			return 0, err
		}
		paths, loaded = append(paths, w.log.Paths(m)...), loaded+1
	}
	for some := range slices.Chunk(paths, copiedFiles) {
		for i := 0; i < len(some) && err == nil && !w.script.piped(); i++ {
			err = w.put(ctx, some[i])
		}
		if err == nil {
			err = w.session.Run(ctx, w.script.copyFiles(some))
		}
		if err != nil {
			return 0, check.WithFix(err, "if a file is gone from the stage, run tailrace mirror resync")
		}
	}
	return loaded, nil
}

// put uploads a copy of the file, since PUT takes the stage's own path for a pattern, and the driver gets a stream's digest wrong.
func (w *Warehouse) put(ctx context.Context, file string) error {
	content, err := w.log.OpenPath(ctx, file)
	if err != nil {
		return err
	}
	defer content.Close()
	dir, err := os.MkdirTemp("", "tailrace-put-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	local, err := os.Create(filepath.Join(dir, path.Base(file)))
	if err != nil {
		return err
	}
	_, err = io.Copy(local, content)
	if err = errors.Join(err, local.Close()); err != nil {
		return err
	}
	return w.session.Run(ctx, w.script.fill(`PUT {local} @{batches}/{folder} AUTO_COMPRESS = FALSE OVERWRITE = TRUE`,
		"local", w.script.Literal("file://"+local.Name()), "folder", path.Dir(file)))
}

// supply does a pipe's work where there is none.
func (w *Warehouse) supply(ctx context.Context, latest stage.Manifest) error {
	if w.script.piped() || w.supplied >= latest.Batch {
		return nil
	}
	_, err := w.load(ctx, latest)
	if err == nil {
		w.supplied = latest.Batch
	}
	return err
}
