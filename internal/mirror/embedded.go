package mirror

import (
	"context"
	"errors"
	"log/slog"

	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
)

// runEmbedded runs the mirror inside a command, until the mirror has caught up or has reached the position of a pause
// request. A quarantined table is no error, because verify reports it.
func (lm *loadedMirror) runEmbedded(ctx context.Context, pause metastore.PauseRequest, attach bool) error {
	cfg := lm.embeddedConfig()
	cfg.attach = attach
	m, err := NewFor(cfg, lm.target)
	if err == nil {
		err = (&supervisor{Mirror: m, settingsStored: true, embedded: true, pause: pause}).run(ctx)
	}
	if _, onlyQuarantine := errors.AsType[driver.QuarantineError](err); onlyQuarantine {
		return nil
	}
	return err
}

// embeddedConfig returns the Config of a run inside a command.
func (lm *loadedMirror) embeddedConfig() Config {
	cfg := lm.given
	cfg.Once, cfg.Meter, cfg.Logger = true, nil, slog.New(warningsOnly{cfg.Logger.Handler()})
	return cfg
}

// warningsOnly is a log handler that drops everything below a warning.
type warningsOnly struct{ slog.Handler }

func (warningsOnly) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
