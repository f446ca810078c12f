package kafka

import (
	"encoding/binary"
	"maps"
	"slices"
	"sort"

	"github.com/tailrace-cdc/tailrace/internal/spool"
)

const (
	// hashesInMemory is how many hashes are kept in memory, where they take about 20 MB.
	hashesInMemory = 1 << 20
	hashesPerPage  = 512
	hashBytes      = 8
)

// A hashSet is a set of hashes in bounded memory. Whenever its memory is full, the hashes move to a temporary file as
// one sorted run. The zero hashSet is empty.
type hashSet struct {
	recent map[uint64]struct{}
	file   spool.Spool
	buffer *spool.Buffer // nil until the first run
	// runs has the first hash of each page of each run, so that a lookup reads one page of a run.
	runs [][]uint64
	page [hashesPerPage * hashBytes]byte
}

func (s *hashSet) add(hash uint64) error {
	if s.recent == nil {
		s.recent = map[uint64]struct{}{}
	}
	s.recent[hash] = struct{}{}
	if len(s.recent) < hashesInMemory {
		return nil
	}
	return s.spill()
}

func (s *hashSet) spill() error {
	if s.buffer == nil {
		s.buffer = s.file.NewBuffer()
	}
	var firsts []uint64
	for page := range slices.Chunk(slices.Sorted(maps.Keys(s.recent)), hashesPerPage) {
		if err := binary.Write(s.buffer, binary.NativeEndian, page); err != nil {
			return err
		}
		firsts = append(firsts, page[0])
	}
	s.runs = append(s.runs, firsts)
	clear(s.recent)
	return nil
}

func (s *hashSet) has(hash uint64) (bool, error) {
	if _, found := s.recent[hash]; found {
		return true, nil
	}
	stored := func(i int) uint64 { return binary.NativeEndian.Uint64(s.page[i*hashBytes:]) }
	for run, firsts := range s.runs {
		next, found := slices.BinarySearch(firsts, hash)
		if found {
			return true, nil
		} else if next == 0 {
			continue
		}
		if _, err := s.buffer.ReadAt(s.page[:], int64(run*len(firsts)+next-1)*int64(len(s.page))); err != nil {
			return false, err
		}
		if i := sort.Search(hashesPerPage, func(i int) bool { return stored(i) >= hash }); i < hashesPerPage && stored(i) == hash {
			return true, nil
		}
	}
	return false, nil
}

// reset empties the set, and frees its file.
func (s *hashSet) reset() {
	s.file.Close()
	*s = hashSet{}
}
