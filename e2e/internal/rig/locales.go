package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/testserver/localpg"
)

// Values of lc_monetary. A yen has no smaller unit, and a Kuwaiti dinar has a thousand.
const (
	Yen   = "ja_JP.UTF-8"
	Euro  = "de_DE.UTF-8"
	Dinar = "ar_KW.UTF-8"
)

// CurrencyServer returns a Postgres that has those locales, which few machines do.
var CurrencyServer = shared(func(testing.TB) (*localpg.Server, func() error, error) {
	dir := filepath.Join(os.TempDir(), "tailrace-locales-"+UniqueName())
	server, err := startWithLocales(context.Background(), dir, Yen, Euro, Dinar)
	if err != nil {
		return nil, nil, errors.Join(err, os.RemoveAll(dir))
	}
	return server, func() error { return errors.Join(server.Stop(), os.RemoveAll(dir)) }, nil
})

func startWithLocales(ctx context.Context, dir string, locales ...string) (*localpg.Server, error) {
	if err := os.Mkdir(dir, 0o755); err != nil { // the server may be another user's
		return nil, err
	}
	for _, locale := range locales {
		name, charmap, _ := strings.Cut(locale, ".")
		if output, err := exec.CommandContext(ctx, "localedef", "-i", name, "-f", charmap, filepath.Join(dir, locale)).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("compile the locale %s: %w: %s", locale, err, output)
		}
	}
	installation, err := localpg.Find(ctx)
	if err != nil {
		return nil, err
	}
	installation.Env = []string{"LOCPATH=" + dir}
	return installation.Start(ctx)
}
