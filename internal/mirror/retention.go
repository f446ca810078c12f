package mirror

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// retention is a Span that may also be forever.
type retention time.Duration

func (r *retention) Type() string { return "duration" }

func (r *retention) String() string {
	if time.Duration(*r) == driver.Forever {
		return "forever"
	}
	return (*Span)(r).String()
}

func (r *retention) Set(value string) error {
	if strings.EqualFold(value, "forever") {
		*r = retention(driver.Forever)
	} else if (*Span)(r).Set(value) != nil {
		return errors.New("write forever, or a length of time such as 7d, 12h or 30s, with no quotes and no comment after it")
	}
	return nil
}

// A HistoryError rejects a change of settings that would delete history, until the user confirms it.
type HistoryError struct {
	// Consequence says what would be deleted, and Fix how to avoid or confirm that.
	Consequence, Fix string
}

func (e HistoryError) Error() string { return e.Unwrap().Error() }

// Unwrap returns the same problem and fix as a check.Error.
func (e HistoryError) Unwrap() error { return check.Error{Problem: e.Consequence, Fix: e.Fix} }

const confirmDeletion = "or confirm with --delete-history (on a worker, through tailrace mirror alter or apply, or delete_history in a request)"

// checkRetention fails with a HistoryError if the new settings keep changes for a shorter time than the old settings
// did, or no longer keep deleted rows.
func (m *Mirror) checkRetention(was, now properties.Set) error {
	if was["soft.delete"] != "" && now["soft.delete"] == "" {
		return HistoryError{
			Consequence: fmt.Sprintf("soft.delete of mirror %s would be turned off, which deletes every row that is marked as deleted", m.cfg.Name),
			Fix:         "keep it with --soft-delete, " + confirmDeletion,
		}
	}
	before, after := changesRetention(was), changesRetention(now)
	if after >= before || m.layout.KeepsHistory {
		return nil
	}
	lost := "every change older than that from $changes"
	if after == 0 {
		lost = "every $changes table"
	}
	return HistoryError{
		Consequence: fmt.Sprintf("changes.retention of mirror %s would go from %s to %s, which deletes %s", m.cfg.Name, &before, &after, lost),
		Fix:         fmt.Sprintf("keep it with --changes-retention %s, %s", &before, confirmDeletion),
	}
}

func changesRetention(settings properties.Set) retention {
	r := retention(driver.DefaultRetention)
	if value, set := settings["changes.retention"]; set {
		_ = r.Set(value) // Stored settings have been parsed before.
	}
	return r
}

// changeOptions say what a command that changes the settings may do.
type changeOptions struct {
	dryRun, deleteHistory bool
	// reset are the keys that the user has put back to their defaults.
	reset []string
}

// confirmRetention is checkRetention for a command. In a dry run, or once the user has confirmed, it returns a line
// that says which history is deleted.
func (lm *loadedMirror) confirmRetention(ctx context.Context, settings properties.Set, opts changeOptions) ([]string, error) {
	history, shorter := errors.AsType[HistoryError](lm.checkRetention(lm.definition.Settings, settings))
	if !shorter {
		return nil, nil
	}
	// An empty target has no history to lose. A target that cannot be read may have some.
	if b, err := lm.storage.Binding(ctx); err == nil && !b.Filled {
		return nil, nil
	}
	if !opts.dryRun && !opts.deleteHistory {
		return nil, history
	}
	return []string{"! " + history.Consequence}, nil
}
