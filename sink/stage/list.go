package stage

import (
	"context"
	"strconv"
)

// list returns the names in a folder that start with a batch number from first to last.
func (l *Log) list(ctx context.Context, dir string, first, last int64) (names []string, err error) {
	err = l.eachName(ctx, dir, first, last, func(name string) error {
		names = append(names, name)
		return nil
	})
	return names, err
}

// eachName visits, in order, the names in a folder that start with a batch number from first to last.
func (l *Log) eachName(ctx context.Context, dir string, first, last int64, visit func(name string) error) error {
	for after := numbered(first); ; {
		names, more, err := l.store.List(ctx, dir, after)
		if err != nil {
			return err
		}
		for _, name := range names {
			after = name
			switch n := batchOf(name); {
			case n < 0:
			case n > last:
				return nil
			default:
				if err := visit(name); err != nil {
					return err
				}
			}
		}
		if !more {
			return nil
		}
	}
}

// batchOf returns the batch number that a name starts with, or -1 if the name starts with no batch number.
func batchOf(name string) int64 {
	n, err := strconv.ParseInt(name[:min(len(name), NumberDigits)], 10, 64)
	if err != nil || len(name) < NumberDigits {
		return -1
	}
	return n
}
