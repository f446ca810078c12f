//go:build image

// Package image builds the final stage of deploy/Dockerfile with buildah, and runs the binary in it. It needs no
// container engine and no image registry, and has to run as root. See make check-image.
package image

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/internal/testserver/toolcache"
)

const (
	checkout   = "../.."
	dockerfile = checkout + "/deploy/Dockerfile"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A builder runs buildah on a storage of the test's own.
type builder struct {
	t       *testing.T
	storage string
}

func (b builder) run(args ...string) string {
	b.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(b.t.Context(), "buildah",
		slices.Concat([]string{"--root", b.storage + "/root", "--runroot", b.storage + "/run", "--storage-driver", "vfs"}, args)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "BUILDAH_ISOLATION=chroot"), &stderr
	output, err := cmd.Output()
	if err != nil {
		b.t.Fatalf("buildah %s: %v\n%s%s", args[0], err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

var finalBase = regexp.MustCompile(`(?m)^FROM (debian:([a-z]+)-slim)$`)

// importBase stands in for the final stage's base image, with a minimal root of the same Debian release.
func (b builder) importBase() {
	text, err := os.ReadFile(dockerfile)
	must(b.t, err)
	base := finalBase.FindStringSubmatch(string(text))
	if base == nil {
		b.t.Fatal("the Dockerfile's final stage is not from debian:RELEASE-slim")
	}
	dir, err := toolcache.Ensure(b.t.Context(), "debian-root-"+base[2], func(dir string) error {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		return toolcache.Run(context.Background(), "mmdebstrap", "--variant=minbase", base[2], filepath.Join(dir, "root.tar"))
	})
	must(b.t, err)
	container := b.run("from", "scratch")
	b.run("add", "--quiet", container, filepath.Join(dir, "root.tar"), "/")
	b.run("commit", "--quiet", "--rm", container, "docker.io/library/"+base[1])
}

// build builds the final stage. The checkout, with the binary that make has built, stands in for the first stage.
func (b builder) build(name string) {
	stage := b.t.TempDir()
	must(b.t, os.MkdirAll(stage+"/src/bin", 0o755))
	must(b.t, toolcache.Run(b.t.Context(), "cp", checkout+"/bin/tailrace", stage+"/src/bin"))
	b.run("build", "--pull-never", "--build-context", "build="+stage, "--file", dockerfile, "--tag", name, checkout)
}

func TestImageRunsAMirrorFromVariables(t *testing.T) {
	b := builder{t, t.TempDir()}
	b.importBase()
	b.build("tailrace")
	var image struct {
		OCIv1 struct {
			Config struct{ Entrypoint, Cmd []string }
		}
	}
	must(t, json.Unmarshal([]byte(b.run("inspect", "--type", "image", "tailrace")), &image))
	container := b.run("from", "--pull-never", "tailrace")
	run := func(variables []string, command ...string) string {
		args := []string{"run"}
		for _, variable := range append(variables, "AWS_EC2_METADATA_DISABLED=true", "SNOWFLAKE_DISABLE_PLATFORM_DETECTION=true") {
			args = append(args, "--env", variable)
		}
		return b.run(slices.Concat(args, []string{container, "--"}, command)...)
	}
	tailrace := func(variables []string, args ...string) string {
		return run(variables, slices.Concat(image.OCIv1.Config.Entrypoint, args)...)
	}

	if user := run(nil, "id", "-u"); user != "10001" {
		t.Errorf("the image runs as user %s", user)
	}
	run(nil, "test", "-s", "/etc/ssl/certs/ca-certificates.crt")

	source := rig.NewSource(t, "CREATE TABLE people (id int PRIMARY KEY, name text, ssn text); INSERT INTO people VALUES (1, 'Ada', 'hidden')")
	mirror := []string{"TAILRACE_SOURCE=" + source.URL, "TAILRACE_TARGET=duckdb:///var/lib/tailrace/mirror.duckdb", "TAILRACE_EXCLUDE_COLUMNS=public.people.ssn"}
	tailrace(mirror, "check")
	tailrace(mirror, "mirror", "run", "--once")
	source.Exec("UPDATE people SET name = 'Grace'")
	tailrace(mirror, "verify")
	want := fmt.Sprintf("id,name\n%s", source.Value("SELECT id || ',' || name FROM people"))
	if got := tailrace(mirror, "sql", "--format", "csv", "SELECT * FROM public.people"); got != want {
		t.Errorf("the mirror holds %q, and the source %q", got, want)
	}
	tailrace(mirror, "mirror", "drop")

	// The image's own command is a worker.
	worker := []string{"CONNECT_BOOTSTRAP_SERVERS=127.0.0.1:9092", "CONNECT_OFFSET_STORAGE_FILE_FILENAME=/var/lib/tailrace/offsets"}
	tailrace(worker, append(image.OCIv1.Config.Cmd, "--dry-run")...)
}
