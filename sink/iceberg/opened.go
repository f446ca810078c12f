package iceberg

import (
	"context"
	"strings"

	"github.com/apache/iceberg-go"
	"golang.org/x/sync/errgroup"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

const (
	// commits is how many changelogs are committed at a time.
	commits = 4
	// keptMetadata is how many changelogs keep theirs in memory. It grows with their snapshots and files, so the others load it for each use.
	keptMetadata = 64
)

// opened is a changelog that this run has looked at, as of its last use.
type opened struct {
	location, file string
	rows           int64
	redactions     int

	handle *handle
	keeps  bool
}

func (o *opened) use(ctx context.Context, do func(*handle) error) error {
	if !o.keeps {
		if err := o.handle.reload(ctx); err != nil {
			return err
		}
	}
	defer o.putAway()
	return do(o.handle)
}

func (o *opened) putAway() {
	h := o.handle
	o.location, o.file, o.rows, o.redactions = h.Location(), h.file, h.rows(), redactionsOf(h.version)
	if !o.keeps {
		h.version, h.manifests = nil, nil
	}
}

// openChangelog creates one that has no rows. Data files of a cut after the last were never committed, and unless the draft has them never will be.
func (l *Sink) openChangelog(ctx context.Context, c *Changelog) (*opened, error) {
	if o := l.opened[c.Name]; o != nil {
		return o, nil
	}
	id, schema := l.log.TableUUID().String(), (*iceberg.Schema)(nil)
	if c.Rows == 0 {
		schema = schemaOf(nil)
	}
	h, err := l.open(ctx, c.Name, schema, iceberg.Properties{mirrorMark: id})
	if err != nil {
		return nil, err
	}
	if h.Properties()[mirrorMark] != id {
		return nil, check.Errorf("the target already has a table %s that belongs to a meta log other than %s", c.Name, l.log.name).
			WithFix("check log= in the target, or leave the table out")
	}
	abandoned, err := l.files.list(ctx, h.Location()+"/data", l.numbered(l.state.Cut+1))
	if err != nil {
		return nil, err
	}
	// Unless a successor has made them, who may well commit them.
	if len(abandoned) > 0 && l.log.reload(ctx) == nil && l.log.Properties()[writerMark] == l.run {
		for _, name := range abandoned {
			if path := h.Location() + "/data/" + name; strings.HasPrefix(name, l.numbered(l.state.Cut+1)) && !l.draft.has(c, path) {
				l.files.discard(ctx, path)
			}
		}
	}
	o := &opened{handle: h, keeps: len(l.opened) < l.keptMetadata}
	o.putAway()
	l.opened[c.Name] = o
	return o, nil
}

// each uses changelogs that are open.
func (l *Sink) each(ctx context.Context, changelogs []*Changelog, do func(context.Context, *Changelog, *handle) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(commits)
	for _, c := range changelogs {
		group.Go(func() error {
			return l.opened[c.Name].use(ctx, func(h *handle) error { return do(ctx, c, h) })
		})
	}
	return group.Wait()
}
