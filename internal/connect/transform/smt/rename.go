package smt

import "github.com/tailrace-cdc/tailrace/internal/cache"

// Rename gives a topic's new name, if its old one matched a pattern, and otherwise the old.
type Rename func(topic string) (renamed string, matched bool, err error)

// Rename reads a pattern and its replacement.
func (c Config) Rename(patternName, replacementName string) Rename {
	pattern := c.Pattern(patternName)
	if pattern == nil {
		return nil
	}
	replacement, err := pattern.Replacement(c.Text(replacementName))
	if err != nil {
		c.Fail(replacementName, "%w", err)
	}
	type result struct {
		topic   string
		matched bool
	}
	var results cache.Cache[string, result]
	return func(topic string) (string, bool, error) {
		r, err := results.Get(topic, func() (result, error) {
			if matched, err := pattern.Matches(topic); !matched {
				return result{topic, false}, err
			}
			renamed, err := replacement.ReplaceFirst(topic)
			return result{renamed, true}, err
		})
		return r.topic, r.matched, err
	}
}
