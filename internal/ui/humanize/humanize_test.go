package humanize

import "testing"

func TestQuantitiesKeepToThreeDigits(t *testing.T) {
	for _, c := range [][2]string{
		{Bytes(0), "0 B"}, {Bytes(999), "999 B"}, {Bytes(1000), "0.977 KiB"}, {Bytes(3 << 29), "1.5 GiB"}, {Bytes(1023_700), "0.976 MiB"},
		{Count(0.04), "0"}, {Count(2.54), "2.5"}, {Count(999.6), "1k"}, {Count[uint64](12_345), "12.3k"}, {Count[uint64](999_999), "1M"},
		{Seconds(0), "0s"}, {Seconds(0.26), "0.3s"}, {Seconds(59.6), "1m 0s"}, {Seconds(3725), "1h 2m"}, {Seconds(90_000), "1d 1h"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestOneThingIsSingular(t *testing.T) {
	if got := Plural(1, "batches") + " " + Plural(1, "changes") + " " + Plural(0, "batches"); got != "batch change batches" {
		t.Error(got)
	}
}
