package metrics

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
)

const maxWarnings, maxWarningBytes = 20, 2000

// Tee returns a logger whose warnings and errors the meter keeps too.
func (m *Meter) Tee(logger *slog.Logger) *slog.Logger {
	return slog.New(slog.NewMultiHandler(logger.Handler(), keeper{m}))
}

// keeper has no use for a logger's own attributes, which name the pipeline.
type keeper struct{ *Meter }

func (keeper) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (k keeper) WithAttrs([]slog.Attr) slog.Handler             { return k }
func (k keeper) WithGroup(string) slog.Handler                  { return k }

func (k keeper) Handle(_ context.Context, r slog.Record) error {
	var details []string
	for a := range r.Attrs {
		details = append(details, fmt.Sprintf("%s: %v", strings.ReplaceAll(a.Key, "_", " "), a.Value))
	}
	text := r.Message
	if details != nil {
		text += " (" + strings.Join(details, ", ") + ")"
	}
	text = strings.ToValidUTF8(text[:min(len(text), maxWarningBytes)], "")

	k.mu.Lock()
	defer k.mu.Unlock()
	others := slices.DeleteFunc(k.warnings, func(w Warning) bool { return w.Text == text })
	k.warnings = slices.Insert(others[:min(len(others), maxWarnings-1)], 0, Warning{r.Time.UTC(), text})
	return nil
}
