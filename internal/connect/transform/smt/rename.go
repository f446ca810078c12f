package smt

import "github.com/tailrace-cdc/tailrace/internal/cache"

// Rename is a function that returns a topic's new name if the topic matches a pattern, and otherwise the same name.
type Rename func(topic string) (renamed string, matched bool, err error)

// Rename builds a Rename from the options that hold a pattern and its replacement. It reports an error if either is
// invalid.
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
