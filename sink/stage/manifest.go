// Package stage keeps a mirror's changes as an append-only log of batches in
// an object store. docs/reference/formats.md describes the files.
//
// A batch is some data files and a manifest that lists them. The manifest is
// written last, and only if its number is free: that one write commits the
// batch, stores the source's position, and fences off any other writer. A
// data file that no manifest lists does not count, so a retry may cut
// elsewhere, and no name is ever used for two sets of rows.
package stage

import (
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// Format is the version of everything that this package stores.
const Format = 1

// NumberDigits is the width of the batch number that starts each file's name.
const NumberDigits = 12

// Manifest describes one batch: the way from one source commit to a later one.
type Manifest struct {
	Format int    `json:"format"`
	Mirror string `json:"mirror"`
	// Batch counts from 1, without gaps.
	Batch int64 `json:"batch"`
	// Copy is the latest batch, up to this one, that holds a full copy.
	// Nothing before it matters to the mirror's contents.
	Copy int64 `json:"copy"`
	// Schema names the list of tables as of the batch's end.
	Schema string `json:"schema"`
	// Layout is the latest batch, up to this one, whose tables a warehouse has
	// to be made ready for.
	Layout   int64             `json:"layout"`
	Position envelope.Position `json:"position"`
	// NextSeq is above the sequence number of every row so far.
	NextSeq   uint64    `json:"next_seq"`
	CreatedAt time.Time `json:"created_at"`
	Contents
	// Held is what this batch adds to the copies that are under way. The batch
	// that completes them lists all that they hold among its own Contents.
	Held Contents `json:"held,omitzero"`
	// HeldSince is the batch in which those copies began, or 0 without any.
	HeldSince int64 `json:"held_since"`
}

// Contents is some files, and what their rows do.
type Contents struct {
	Files  []File     `json:"files,omitempty"`
	Tables []Activity `json:"tables,omitempty"`
}

// Add takes in another's contents.
func (c *Contents) Add(other Contents) {
	c.Files = append(c.Files, other.Files...)
	places := make(map[string]int, len(c.Tables))
	for i, a := range c.Tables {
		places[a.Lineage] = i
	}
	for _, a := range other.Tables {
		i, found := places[a.Lineage]
		if !found {
			c.Tables = append(c.Tables, a)
			continue
		}
		sum := &c.Tables[i]
		sum.Begun, sum.Truncates, sum.Copied = sum.Begun+a.Begun, sum.Truncates+a.Truncates, sum.Copied+a.Copied
		sum.Inserted, sum.Changed, sum.Partial = sum.Inserted+a.Inserted, sum.Changed+a.Changed, sum.Partial+a.Partial
	}
}

// Bytes returns the size of the files before compression.
func (c *Contents) Bytes() (size int64) {
	for _, file := range c.Files {
		size += file.Bytes
	}
	return size
}

// File is one data file of a batch.
type File struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
	// Bytes is the size before compression, and LongestRow that of one line.
	Bytes      int64 `json:"bytes"`
	LongestRow int   `json:"longest_row"`
}

// Activity counts the changes to one table.
type Activity struct {
	Lineage string `json:"lineage"`
	// Begun counts the truncation that starts a copy, and Truncates the others.
	Begun     int64 `json:"begun"`
	Truncates int64 `json:"truncates"`
	Copied    int64 `json:"copied"`
	Inserted  int64 `json:"inserted"`
	// Changed counts what may find its row there, and Partial those of them that lack a value.
	Changed int64 `json:"changed"`
	Partial int64 `json:"partial"`
}
