package mirror

import (
	"context"
	"errors"
	"log/slog"

	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
)

// runAsGuest catches up, or goes on to a position.
func (k *known) runAsGuest(ctx context.Context, halt metastore.PauseRequest, attach bool) error {
	cfg := k.given
	cfg.Once, cfg.attach, cfg.Meter, cfg.Logger = true, attach, nil, slog.New(warningsOnly{cfg.Logger.Handler()})
	m, err := NewFor(cfg, k.target)
	if err == nil {
		err = (&steward{Mirror: m, taken: true, guest: true, halt: halt}).run(ctx)
	}
	if _, onlyQuarantine := errors.AsType[driver.QuarantineError](err); onlyQuarantine {
		return nil
	}
	return err
}

type warningsOnly struct{ slog.Handler }

func (warningsOnly) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
