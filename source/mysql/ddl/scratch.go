package ddl

import (
	"regexp"
	"strings"
)

var scratchNames = regexp.MustCompile("^(" + strings.Join([]string{
	`_.+_(gho|ghc|ghk|del)`,                     // gh-ost
	`_.+_(new|old)`,                             // pt-online-schema-change and Spirit
	`_.+_(chkpnt|old_[0-9_]+)|_spirit_sentinel`, // Spirit
	`lhmn_.+|lhma_[0-9]{4}_.+`,                  // Large Hadron Migrator
	`__osc_(new|old|chg|tmp|tbl)_.+`,            // OnlineSchemaChange
	`_vt_[A-Za-z]+_[0-9a-f]{32}_.+|_.+_vrepl`,   // Vitess
}, "|") + ")$")

// IsScratch reports whether the name is like that of a table that an online migration tool works in.
func (n Name) IsScratch() bool { return scratchNames.MatchString(n.Table) }
