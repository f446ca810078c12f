package parquetfile

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// A block of DELTA_BINARY_PACKED has a least delta, and each of its miniblocks has a bit width.
const (
	miniblocks, miniblockValues = 4, 64
	blockValues                 = miniblocks * miniblockValues
)

// appendDeltas appends INT64 values, which are given in the PLAIN encoding, in the encoding DELTA_BINARY_PACKED. A
// delta that overflows wraps around, as it does when it is read.
func appendDeltas(dst, plain []byte) []byte {
	for _, n := range [...]int{blockValues, miniblocks, len(plain) / 8} {
		dst = binary.AppendUvarint(dst, uint64(n))
	}
	if len(plain) == 0 {
		return binary.AppendVarint(dst, 0)
	}
	previous := int64(binary.LittleEndian.Uint64(plain))
	dst = binary.AppendVarint(dst, previous)
	var deltas [blockValues]int64
	for block := range slices.Chunk(plain[8:], 8*blockValues) {
		count := len(block) / 8
		for i := range count {
			value := int64(binary.LittleEndian.Uint64(block[8*i:]))
			deltas[i], previous = value-previous, value
		}
		dst = appendBlock(dst, &deltas, count)
	}
	return dst
}

// appendBlock appends a block of the first count deltas, and overwrites them. A miniblock without any takes no room.
func appendBlock(dst []byte, deltas *[blockValues]int64, count int) []byte {
	least := slices.Min(deltas[:count])
	var set [miniblocks]uint64 // the bits that any of a miniblock's values has
	for i := range count {
		deltas[i] -= least
		set[i/miniblockValues] |= uint64(deltas[i])
	}
	clear(deltas[count:])
	dst = binary.AppendVarint(dst, least)
	for _, s := range set {
		dst = append(dst, byte(bits.Len64(s)))
	}
	for i, s := range set {
		if s != 0 {
			dst = appendMiniblock(dst, deltas[i*miniblockValues:][:miniblockValues], bits.Len64(s))
		}
	}
	return dst
}

// appendMiniblock packs values of some width, from the lowest bit up. They fill a whole number of words.
func appendMiniblock(dst []byte, values []int64, width int) []byte {
	var word uint64
	used := 0
	for _, value := range values {
		word |= uint64(value) << used
		if used += width; used >= 64 {
			used -= 64
			dst, word = binary.LittleEndian.AppendUint64(dst, word), uint64(value)>>(width-used)
		}
	}
	return dst
}
