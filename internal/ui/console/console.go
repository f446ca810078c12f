// Package console writes a command's output for a person: its log, the progress of its pipelines below the log on a
// terminal, and tables.
package console

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

const (
	redrawInterval = 250 * time.Millisecond
	maxFooterLines = 8
)

// A Console writes to a process's standard error.
type Console struct {
	out  io.Writer
	json bool

	mu     sync.Mutex
	footer string // as it stands on the screen
}

// New returns a Console whose log is lines of key=value, or of JSON.
func New(out io.Writer, json bool) *Console { return &Console{out: out, json: json} }

// Logger returns a logger that writes the records at or above a level.
func (c *Console) Logger(level slog.Leveler) *slog.Logger {
	if c.json {
		return slog.New(slog.NewJSONHandler(c, &slog.HandlerOptions{Level: level}))
	}
	return slog.New(slog.NewTextHandler(c, &slog.HandlerOptions{Level: level}))
}

// Write puts whole lines above the footer.
func (c *Console) Write(lines []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(lines), c.draw(lines, c.footer)
}

func (c *Console) draw(above []byte, footer string) error {
	erase := ""
	if c.footer != "" {
		erase = fmt.Sprintf("\x1b[%dF\x1b[J", strings.Count(c.footer, "\n"))
	}
	c.footer = footer
	_, err := io.WriteString(c.out, erase+string(above)+footer)
	return err
}

// width returns the terminal's width, or 0 if the output is not a terminal that a footer can be drawn on.
func (c *Console) width() int {
	if file, isFile := c.out.(*os.File); isFile && !c.json && os.Getenv("TERM") != "dumb" {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil {
			return width
		}
	}
	return 0
}

// Follow keeps a footer with a line for each pipeline below the log, until ctx ends. It does nothing unless the output
// is a terminal.
func (c *Console) Follow(ctx context.Context, registry *metrics.Registry) {
	defer c.show("")
	for width := c.width(); width > 0; width = c.width() {
		c.show(footer(registry.Read(), width))
		if retry.Sleep(ctx, redrawInterval) != nil {
			return
		}
	}
}

func (c *Console) show(footer string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if footer != c.footer {
		_ = c.draw(nil, footer) // If the terminal is gone, the next log line reports that.
	}
}

// footer formats the footer. No line may wrap, since erasing a wrapped line would leave a part of it behind.
func footer(pipelines []metrics.PipelineStatus, width int) string {
	var lines strings.Builder
	for i, p := range pipelines {
		line := fmt.Sprintf("%s  %s  %s", humanize.Quoted(title(p)), p.State, progress(p))
		if i == maxFooterLines {
			line = fmt.Sprintf("and %d more; see tailrace status", len(pipelines)-i)
		}
		fmt.Fprintf(&lines, "\x1b[?7l%.*s\x1b[?7h\n", width-1, line) // Wrapping is also turned off, for wide characters.
		if i == maxFooterLines {
			break
		}
	}
	return lines.String()
}
