package stage

import (
	"context"
	"errors"
	"io/fs"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/objectstore"
)

const (
	// recentName holds the number of a recent batch, from which the search for the last manifest starts. A number that
	// is wrong or missing only makes the search longer.
	recentName = "recent.json"
	// recentInterval is how many batches pass until that number is stored again.
	recentInterval = 100
)

// Latest returns the last manifest, or the zero Manifest for an empty log.
func (l *Log) Latest(ctx context.Context) (Manifest, error) {
	for tried := int64(0); ; {
		found, err := l.lastNumber(ctx)
		if err != nil {
			return Manifest{}, err
		}
		horizon, err := l.horizon(ctx)
		last := max(found, horizon)
		if err != nil || last == 0 {
			return Manifest{}, err
		}
		m, err := l.Manifest(ctx, last)
		if !errors.Is(err, fs.ErrNotExist) || last == tried {
			return m, err
		}
		tried = last // A later batch may have been written, and this one purged.
	}
}

// lastNumber returns the highest number of a manifest, or 0.
func (l *Log) lastNumber(ctx context.Context) (int64, error) {
	var recent batchRecord
	_ = l.read(ctx, recentName, &recent) // If the store is failing, the search says so.
	if recent.Batch > 0 && objectstore.IsFolder(l.store) {
		if last, err := l.lastProbed(ctx, recent.Batch); err != nil || last > 0 {
			return last, err
		}
	}
	return l.lastListed(ctx, recent.Batch)
}

// lastProbed tries every number that a manifest can have while a batch is the recent one. It returns the highest, or 0 if
// the batch turns out not to be recent.
func (l *Log) lastProbed(ctx context.Context, recent int64) (last int64, err error) {
	tooFar := recent + recentInterval + 1
	for n := recent; n <= tooFar; n++ {
		content, err := l.store.Open(ctx, l.manifestName(n))
		if err == nil {
			last, err = n, content.Close()
		}
		if ignoreMissing(err) != nil {
			return 0, err
		}
	}
	if horizon, err := l.horizon(ctx); err != nil || horizon > recent || last == tooFar {
		return 0, err
	}
	return last, nil
}

// lastListed bisects by listing, from a recent batch on, so missing manifests do not mislead it.
func (l *Log) lastListed(ctx context.Context, recent int64) (int64, error) {
	// Batch last exists, or last is 0. If beyond is not 0, no batch follows batch beyond.
	var last, beyond int64
	for from := max(0, recent-1); ; {
		names, more, err := l.store.List(ctx, l.manifestDir(), numbered(from)+".json")
		if err != nil {
			return 0, err
		}
		found := false
		for _, name := range names {
			if n, err := strconv.ParseInt(strings.TrimSuffix(name, ".json"), 10, 64); err == nil {
				last, found = n, true
			}
		}
		switch {
		case found && !more, !found && from == last:
			return last, nil
		case !found:
			beyond = from
		}
		from = 2 * last
		if beyond != 0 {
			from = max(last, (last+beyond)/2)
		}
	}
}

// noteRecent stores the number of a committed batch, if that is due.
func (l *Log) noteRecent(ctx context.Context, batch int64) error {
	if batch == 0 || batch%recentInterval != 0 {
		return nil
	}
	return l.replace(ctx, recentName, batchRecord{Format: Format, Batch: batch})
}
