package envelope

import (
	"fmt"
	"testing"
)

func TestTimeWriterMatchesFormattedNumbers(t *testing.T) {
	var s timeWriter
	for _, micros := range []int64{1767225600000000, 1767225600000007, 1767225600001999, 1000, 999, 0, -1, -1001} {
		got := string(s.appendFine(s.appendMillis(nil, micros), micros, 42))
		if want := fmt.Sprintf(`%d,"ts_us":%d,"ts_ns":%d`, micros/1000, micros, micros*1000+42); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
