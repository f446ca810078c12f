package envelope

import (
	"testing"
	"time"
)

func TestAUsualTimestampOfEveryDayIsReadExactly(t *testing.T) {
	var text []byte
	for at := time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC); at.Year() <= 9999; at = at.Add(24*time.Hour - 1001*time.Microsecond*7) {
		text = at.AppendFormat(text[:0], "2006-01-02 15:04:05.999999-07")
		m, ok := parseUsualTimestamp(text, "+00")
		if got, _ := m.in(1); !ok || got != at.UnixMicro() {
			t.Fatalf("%s gives %d, %t", text, got, ok)
		}
	}
}

func TestOtherTimestampsAreLeftToTheScanner(t *testing.T) {
	for _, text := range []string{
		"", "infinity", "2024-02-29 10:20:30", "2024-02-29 10:20:30+01", "2024-02-29 10:20:30+00 BC", "2024-02-29 10:20:30+05:30",
		"12024-02-29 10:20:30+00", "0000-02-29 10:20:30+00", "2024-13-29 10:20:30+00", "2024-00-29 10:20:30+00", "2024-02-2x 10:20:30+00",
		"2024-02-29T10:20:30+00", "2024-02-29 10:20:30.+00", "2024-02-29 10:20:30.1234567+00", "2024-02-29 10:20:30.1x+00", "2024-02-29 10:20:301+00",
	} {
		if m, ok := parseUsualTimestamp([]byte(text), "+00"); ok {
			t.Errorf("%q gives %+v", text, m)
		}
	}
}
