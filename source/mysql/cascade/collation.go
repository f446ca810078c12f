package cascade

import (
	"bytes"
	"context"
	"maps"
	"regexp"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// A child refers to its parent under their columns' collation, so 'abc ' may refer to 'ABC'. The target does not know
// that collation. It is asked for every row that might be equal, and the source's weights then tell which ones are.

// plainCollations are those under which two texts of printable ASCII can be equal only if they differ in nothing but
// letter case and trailing spaces. Some languages' collations also take one letter for another.
var plainCollations = regexp.MustCompile(
	`^(latin1_swedish_ci|(utf8|utf8mb3|utf8mb4|latin1|ascii)_(bin|general_c[is]|unicode(_520)?_ci|(0900|uca1400)_a[is]_c[is]))$`)

// loosen returns the values of a key as a Loose condition lists them, or nil if no such condition finds every equal
// row.
func (k *Key) loosen(values envelope.Row) envelope.Row {
	loose := slices.Clone(values)
	for n, i := range k.columns {
		if t := k.child.Table.Columns[i].Type; t.Kind != envelope.Text || t.IsHashed() {
			continue
		}
		isPlain := !slices.ContainsFunc(values[n].Text, func(b byte) bool { return b < ' ' || b > '~' })
		if !isPlain || (k.collations[n] != "" && !plainCollations.MatchString(k.collations[n])) {
			return nil
		}
		loose[n].Text = bytes.ToLower(bytes.TrimRight(values[n].Text, " "))
	}
	return loose
}

// weights holds the weights of texts, and the texts whose weights were missed, each by collation.
type weights struct {
	known   map[string]map[string]string
	missing map[string]map[string]bool
}

func newWeights() *weights {
	return &weights{known: map[string]map[string]string{}, missing: map[string]map[string]bool{}}
}

// of returns a string that is the same for the values of a key that the server takes for equal. The result means
// nothing while any weight is missing.
func (w *weights) of(k *Key, values envelope.Row) string {
	weighed := slices.Clone(values)
	for n, collation := range k.collations {
		if collation == "" {
			continue
		}
		if weight, has := w.known[collation][string(values[n].Text)]; has {
			weighed[n].Text = []byte(weight)
		} else {
			put(w.missing, collation, string(values[n].Text), true)
		}
	}
	return string(pack(weighed))
}

// fetch gets the missing weights.
func (w *weights) fetch(ctx context.Context, weigh func(context.Context, string, []string) ([]string, error)) error {
	for collation, missing := range w.missing {
		texts := slices.Collect(maps.Keys(missing))
		found, err := weigh(ctx, collation, texts)
		if err != nil {
			return err
		}
		for i, text := range texts {
			put(w.known, collation, text, found[i])
		}
	}
	clear(w.missing)
	return nil
}

// put sets a value in a map of maps.
func put[K comparable, V any](m map[K]map[string]V, outer K, inner string, value V) {
	if m[outer] == nil {
		m[outer] = map[string]V{}
	}
	m[outer][inner] = value
}
