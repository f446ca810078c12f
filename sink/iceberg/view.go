package iceberg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
)

// readAttempts bounds the rounds against a writer that has just replaced the state.
const readAttempts = 10

// downloads is how many files are fetched at a time.
const downloads = 4

// What a reader may find: no meta log, or an empty one.
var (
	ErrNoMirror     = errors.New("check its URL, or run the mirror first")
	ErrNoCheckpoint = errors.New("the mirror has yet to finish its first copy")
)

// View is a lake as a reader finds it. It never changes.
type View struct {
	// Position is the latest, which may have moved on since the cut with no change.
	Position   envelope.Position
	Slot       string
	Mirror     string
	Tables     []*envelope.Table
	Changelogs []*Changelog
	Log        Name
	// Metadata has each table's file, the meta log's too. A changelog's is no older than the cut.
	Metadata map[Name]string
}

func newView(log *handle, s *State) *View {
	v := &View{
		Position: s.Position, Slot: log.Properties()[slotMark], Mirror: log.Properties()[mirrorMark], Tables: s.Tables,
		Log: log.name, Metadata: map[Name]string{log.name: log.file},
	}
	if log.Properties()[stateMark] == log.Properties()[intentMark] {
		v.Position = positionOf(log.version)
	}
	for _, c := range s.Changelogs {
		v.Changelogs = append(v.Changelogs, c.clone())
	}
	return v
}

func (l *Sink) view() *View {
	v := newView(l.log, l.state)
	for name, o := range l.opened {
		v.Metadata[name] = o.file
	}
	return v
}

// Stale says why a changelog's current state does not follow its table, if it does not.
func (v *View) Stale(c *Changelog) string {
	i := slices.IndexFunc(v.Tables, func(t *envelope.Table) bool { return t.ID == c.Owner && t.Status != envelope.Incoming })
	switch {
	case c.Owner == "", i >= 0 && v.Tables[i].Status == envelope.Following:
		return ""
	case i < 0:
		return "it is no longer selected"
	default:
		return fmt.Sprintf("it is %s: %s", v.Tables[i].Status, v.Tables[i].Reason)
	}
}

// Reader reads a lake, and writes nothing to it.
type Reader struct {
	target  Target
	catalog catalog
	files   *files
}

// NewReader connects.
func NewReader(ctx context.Context, t Target) (*Reader, error) {
	c, f, err := t.open(ctx)
	return &Reader{t, c, f}, err
}

func (r *Reader) load(ctx context.Context, name Name) (*handle, error) {
	v, err := r.catalog.load(ctx, name)
	if err == nil && v == nil && name != r.target.logName() {
		err = check.Errorf("table %s %w", name, errDropped).WithFix("run the mirror once with --recopy")
	} else if err == nil && v == nil {
		err = fmt.Errorf("the target has no table %s; %w", name, ErrNoMirror)
	}
	if err != nil {
		return nil, err
	}
	return &handle{version: v, name: name, id: v.TableUUID(), catalog: r.catalog, files: r.files}, checkFormat(name, v)
}

// View returns the last cut that is whole. Its Metadata has only the meta log's.
func (r *Reader) View(ctx context.Context) (*View, error) {
	for attempt := 1; ; attempt++ {
		log, err := r.load(ctx, r.target.logName())
		var s *State
		if err == nil {
			s, err = readState(ctx, r.files, log.Properties()[stateMark])
		}
		if err == nil && s.Cut == 0 {
			return nil, ErrNoCheckpoint
		}
		if err == nil {
			return newView(log, s), nil
		}
		if !errors.Is(err, fs.ErrNotExist) || attempt == readAttempts {
			return nil, err
		}
	}
}

// Metastore returns the mirror's name, and the store whose folder "metadata" is the meta log's.
func (r *Reader) Metastore(ctx context.Context) (mirror string, store objectstore.Store, err error) {
	log, err := r.load(ctx, r.target.logName())
	if err != nil {
		return "", nil, err
	}
	store, _, err = r.files.at(ctx, log.Location()+"/metadata/any")
	return log.Properties()[mirrorMark], store, err
}

// Slot returns that of the mirror's source, even before its first copy.
func (r *Reader) Slot(ctx context.Context) (string, error) {
	log, err := r.load(ctx, r.target.logName())
	if err != nil {
		return "", err
	}
	return log.Properties()[slotMark], nil
}

// Locate adds each changelog to a view's Metadata.
func (r *Reader) Locate(ctx context.Context, v *View) error {
	for _, c := range v.Changelogs {
		h, err := r.load(ctx, c.Name)
		if err != nil {
			return err
		}
		v.Metadata[c.Name] = h.file
	}
	return nil
}

// Fetch returns the paths of a table's data files as of now. Those in S3 it copies to a folder.
func (r *Reader) Fetch(ctx context.Context, name Name, dir string) ([]string, error) {
	h, err := r.load(ctx, name)
	if err != nil {
		return nil, err
	}
	live, err := h.live(ctx)
	if err != nil {
		return nil, err
	}
	paths := make([]string, len(live))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(downloads)
	for i, entry := range live {
		url := entry.DataFile().FilePath()
		if paths[i] = filepath.Clean(strings.TrimPrefix(url, "file:")); filepath.IsAbs(paths[i]) {
			continue
		}
		paths[i] = filepath.Join(dir, rand.Text()+".parquet")
		group.Go(func() error {
			content, err := r.files.read(ctx, url)
			if err != nil {
				return err
			}
			return os.WriteFile(paths[i], content, 0o600)
		})
	}
	return paths, group.Wait()
}

// Expected returns the view after a first copy of some tables, without positions or Metadata.
func (t Target) Expected(tables []*envelope.Table) *View {
	v := &View{Log: t.logName(), Changelogs: newChangelogs(tables, nil)}
	for _, table := range tables {
		named(v.Changelogs, table).adopt(table)
	}
	return v
}
