package java

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"math/bits"
	"slices"
	"unicode/utf16"
)

// These are the pieces of Java's object serialization that a String and a HashMap<byte[], byte[]> are made of.
const (
	streamHeader = "\xac\xed\x00\x05"
	hashMapClass = "sr\x00\x11java.util.HashMap\x05\x07\xda\xc1\xc3\x16\x60\xd1\x03\x00\x02F\x00\x0aloadFactorI\x00\x09thresholdxp"
	// The first array describes its class, and later arrays refer back to that description.
	firstArray = "ur\x00\x02[B\xac\xf3\x17\xf8\x06\x08\x54\xe0\x02\x00\x00xp"
	laterArray = "uq\x00\x7e\x00\x02"

	nullMarker, endMarker = 'p', 'x'
	eightByteBlock        = "w\x08"
)

// SerializeString is what ObjectOutputStream writes for a String.
func SerializeString(s string) []byte {
	// The text is in modified UTF-8, which encodes each UTF-16 unit separately and has no zero byte.
	var text []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		switch {
		case 0 < unit && unit < 0x80:
			text = append(text, byte(unit))
		case unit < 0x800:
			text = append(text, 0xC0|byte(unit>>6), 0x80|byte(unit)&0x3F)
		default:
			text = append(text, 0xE0|byte(unit>>12), 0x80|byte(unit>>6)&0x3F, 0x80|byte(unit)&0x3F)
		}
	}
	if len(text) > math.MaxUint16 {
		return append(binary.BigEndian.AppendUint64([]byte(streamHeader+"|"), uint64(len(text))), text...)
	}
	return append(binary.BigEndian.AppendUint16([]byte(streamHeader+"t"), uint16(len(text))), text...)
}

// SerializeByteMap is what ObjectOutputStream writes for a HashMap<byte[], byte[]>.
func SerializeByteMap(m map[string][]byte) []byte {
	const loadFactor = 0.75
	buckets := uint32(max(16, 2<<bits.Len(uint(len(m)))))
	out := binary.BigEndian.AppendUint32([]byte(streamHeader+hashMapClass), math.Float32bits(loadFactor))
	out = append(binary.BigEndian.AppendUint32(out, buckets/4*3), eightByteBlock...)
	out = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(out, buckets), uint32(len(m)))
	array := firstArray
	for _, key := range slices.Sorted(maps.Keys(m)) {
		for _, item := range [][]byte{[]byte(key), m[key]} {
			if item == nil {
				out = append(out, nullMarker)
				continue
			}
			out, array = append(binary.BigEndian.AppendUint32(append(out, array...), uint32(len(item))), item...), laterArray
		}
	}
	return append(out, endMarker)
}

var errNoByteMap = errors.New("it is not a serialized Java map of bytes")

// DeserializeByteMap is the inverse of SerializeByteMap.
func DeserializeByteMap(data []byte) (map[string][]byte, error) {
	const sizing = 4 + 4 + len(eightByteBlock) + 4 // These bytes size the hash table, and are skipped.
	data, ok := bytes.CutPrefix(data, []byte(streamHeader+hashMapClass))
	if !ok || len(data) < sizing+4 {
		return nil, errNoByteMap
	}
	count, data := binary.BigEndian.Uint32(data[sizing:]), data[sizing+4:]
	array := firstArray
	next := func() (item []byte) {
		if rest, null := bytes.CutPrefix(data, []byte{nullMarker}); null {
			data = rest
			return nil
		}
		rest, found := bytes.CutPrefix(data, []byte(array))
		if !found || len(rest) < 4 || uint64(binary.BigEndian.Uint32(rest)) > uint64(len(rest)-4) {
			ok = false
			return nil
		}
		end := 4 + int(binary.BigEndian.Uint32(rest))
		data, array = rest[end:], laterArray
		return rest[4:end]
	}
	m := map[string][]byte{}
	for ; count > 0 && ok; count-- {
		key := string(next())
		m[key] = next()
	}
	if !ok || !bytes.Equal(data, []byte{endMarker}) {
		return nil, errNoByteMap
	}
	return m, nil
}
