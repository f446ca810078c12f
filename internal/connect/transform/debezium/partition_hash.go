package debezium

import (
	"encoding/binary"
	"math"
	"math/bits"
	"reflect"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// hashCode returns the hash that Java computes for a value, treating bytes as a ByteBuffer. stable is false if the
// value holds a struct, whose hash differs from one JVM to the next.
func hashCode(v any) (hash int32, stable bool) {
	stable = true
	nested := func(v any) int32 {
		hash, ok := hashCode(v)
		stable = stable && ok
		return hash
	}
	switch v := v.(type) {
	case string:
		hash = java.StringHash(v)
	case bool:
		hash = 1237
		if v {
			hash = 1231
		}
	case int8, int16, int32:
		hash = int32(reflect.ValueOf(v).Int())
	case int64:
		hash = int32(v ^ v>>32)
	case float32:
		hash = int32(math.Float32bits(v))
	case float64:
		hash = nested(int64(math.Float64bits(v)))
		if math.IsNaN(v) {
			hash = 0x7ff80000
		}
	case time.Time:
		hash = nested(v.UnixMilli())
	case schemas.Decimal:
		magnitude := v.Unscaled.FillBytes(make([]byte, (v.Unscaled.BitLen()+31)/32*4))
		for word := range slices.Chunk(magnitude, 4) {
			hash = 31*hash + int32(binary.BigEndian.Uint32(word))
		}
		hash = 31*hash*int32(v.Unscaled.Sign()) + int32(v.Scale)
	case []byte:
		hash = 1
		for _, b := range slices.Backward(v) {
			hash = 31*hash + int32(int8(b))
		}
	case []any:
		hash = 1
		for _, element := range v {
			hash = 31*hash + nested(element)
		}
	case schemas.Map:
		for _, e := range v {
			hash += nested(e.Key) ^ nested(e.Value)
		}
	case *schemas.Struct:
		stable = false
	}
	return hash, stable
}

// murmur computes Debezium's MurmurHash3. No library has this variant. It is an early draft of the algorithm, whose
// multipliers change with each block and whose last bytes are signed.
func murmur(data []byte) int32 {
	const seed = 9001
	h := [2]uint64{0x9368e53c2f6af274 ^ seed, 0x586dcd208f7cd3fd ^ seed}
	c := [2]uint64{0x87c37b91114253d5, 0x4cf5ad432745937f}
	for block := range slices.Chunk(data, 16) {
		var k [2]uint64
		for i, b := range block {
			wide := uint64(b)
			if len(block) < 16 {
				wide = uint64(int8(b))
			}
			k[i/8] ^= wide << (i % 8 * 8)
		}
		h[0] = (h[0] ^ bits.RotateLeft64(k[0]*c[0], 23)*c[1]) + h[1]
		h[1] = (bits.RotateLeft64(h[1], 41) ^ bits.RotateLeft64(k[1]*c[1], 23)*c[0]) + h[0]
		h = [2]uint64{3*h[0] + 0x52dce729, 3*h[1] + 0x38495ab5}
		c = [2]uint64{5*c[0] + 0x7b7d159c, 5*c[1] + 0x6bce6396}
	}
	h[1] ^= uint64(len(data))
	return int32((avalanche(h[0]+h[1]) + avalanche(h[0]+2*h[1])) >> 32)
}

func avalanche(k uint64) uint64 {
	k = (k ^ k>>33) * 0xff51afd7ed558ccd
	k = (k ^ k>>33) * 0xc4ceb9fe1a85ec53
	return k ^ k>>33
}
