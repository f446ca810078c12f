package metrics

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
)

const maxWarnings, maxWarningBytes = 20, 2000

// Tee returns a logger whose warnings and errors the meter also keeps.
func (m *Meter) Tee(logger *slog.Logger) *slog.Logger {
	return slog.New(slog.NewMultiHandler(logger.Handler(), warningHandler{m}))
}

// warningHandler is the slog.Handler that keeps a meter's recent warnings. It ignores the logger's own attributes,
// which name the pipeline.
type warningHandler struct{ *Meter }

func (warningHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}
func (h warningHandler) WithAttrs([]slog.Attr) slog.Handler { return h }
func (h warningHandler) WithGroup(string) slog.Handler      { return h }

func (h warningHandler) Handle(_ context.Context, r slog.Record) error {
	var details []string
	for a := range r.Attrs {
		details = append(details, fmt.Sprintf("%s: %v", strings.ReplaceAll(a.Key, "_", " "), a.Value))
	}
	text := r.Message
	if details != nil {
		text += " (" + strings.Join(details, ", ") + ")"
	}
	text = strings.ToValidUTF8(text[:min(len(text), maxWarningBytes)], "")

	h.mu.Lock()
	defer h.mu.Unlock()
	others := slices.DeleteFunc(h.warnings, func(w Warning) bool { return w.Text == text })
	h.warnings = slices.Insert(others[:min(len(others), maxWarnings-1)], 0, Warning{r.Time.UTC(), text})
	return nil
}
