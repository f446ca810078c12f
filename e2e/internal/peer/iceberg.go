package peer

import (
	"context"
	_ "embed" // for the script
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/testserver/child"
	"github.com/tailrace-cdc/tailrace/internal/testserver/toolcache"
)

const seaweedVersion = "4.18"

// TableBucket is the REST catalog's warehouse.
const TableBucket = "tables"

//go:embed iceberg.py
var icebergScript string

// IcebergTable is one as pyiceberg finds it.
type IcebergTable struct {
	// Fields has the id, the name and the type of each.
	Fields []string
	// Rows are in the order of _position.
	Rows                      []map[string]any
	Files, Snapshots, Commits int
}

// ReadIceberg takes pyiceberg's properties of a catalog, or else the root of the tables.
func ReadIceberg(ctx context.Context, name string, properties map[string]string) (table IcebergTable, err error) {
	encoded, err := json.Marshal(properties)
	if err != nil {
		return table, err
	}
	output, err := runPython(ctx, icebergScript, name, string(encoded))
	if err != nil {
		return table, err
	}
	return table, json.Unmarshal(output, &table)
}

// StartGlue starts moto.
func StartGlue(ctx context.Context) (*Server, error) {
	python, err := pythonWith(ctx, "fakesnow", requirements)
	if err != nil {
		return nil, err
	}
	s, err := newServer(ctx, "glue")
	if err != nil {
		return nil, err
	}
	return s, s.start(ctx, exec.CommandContext(ctx, python, "-m", "moto.server", "-H", "127.0.0.1", "-p", strconv.Itoa(s.port)), child.Listening(s.port))
}

// RESTCatalog is SeaweedFS, which keeps its tables in an S3 server of its own.
type RESTCatalog struct {
	*Server
	S3Address string
}

// StartRESTCatalog starts one, which takes the same keys as the other S3 server.
func StartRESTCatalog(ctx context.Context) (*RESTCatalog, error) {
	bin, err := toolcache.Conda(ctx, "seaweedfs", seaweedVersion)
	if err != nil {
		return nil, err
	}
	s, err := newServer(ctx, "seaweedfs")
	if err != nil {
		return nil, err
	}
	args := []string{
		"server", "-dir=" + s.dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=64",
		"-volume.max=32", "-s3", "-s3.port.iceberg=" + strconv.Itoa(s.port),
	}
	ports := map[string]int{}
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		for _, flag := range []string{part + ".port", part + ".port.grpc"} {
			if ports[flag], err = child.FreePort(ctx); err != nil {
				return nil, err
			}
			args = append(args, fmt.Sprintf("-%s=%d", flag, ports[flag]))
		}
	}
	weed := filepath.Join(bin, "weed")
	cmd := exec.CommandContext(ctx, weed, args...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), "AWS_ACCESS_KEY_ID="+AccessKey, "AWS_SECRET_ACCESS_KEY="+SecretKey, "TMPDIR="+s.dir)
	return &RESTCatalog{s, fmt.Sprintf("127.0.0.1:%d", ports["s3.port"])}, s.start(ctx, cmd, func(ctx context.Context) error {
		if err := child.Listening(s.port)(ctx); err != nil {
			return err
		}
		shell := exec.CommandContext(ctx, weed, "shell", fmt.Sprintf("-master=127.0.0.1:%d.%d", ports["master.port"], ports["master.port.grpc"]))
		shell.Stdin = strings.NewReader("s3tables.bucket -create -name " + TableBucket + " -account 000000000000\n")
		if output, err := shell.CombinedOutput(); err != nil || !strings.Contains(string(output), "arn:") {
			return fmt.Errorf("create the table bucket: %w: %s", err, output)
		}
		return nil
	})
}
