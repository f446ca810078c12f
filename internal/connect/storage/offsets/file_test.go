package offsets

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// connect.offsets was written by Kafka Connect 4.4's FileOffsetBackingStore.
func copyOfConnects(t *testing.T, cut int) string {
	path := filepath.Join(t.TempDir(), "offsets")
	content, err := os.ReadFile("testdata/connect.offsets")
	if err == nil {
		err = os.WriteFile(path, content[:len(content)-cut], 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestConnectsFileIsReadAndKept(t *testing.T) {
	path := copyOfConnects(t, 0)
	want := map[string]string{"orders": `{"lsn":6000}`, "billing": `{"lsn":7000}`, "gone": ""}
	for range 2 {
		f, err := OpenFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all, _ := f.Load(t.Context())
		for name, offset := range want {
			if got := all[string(Key(name, Partition("shop")))]; string(got) != offset {
				t.Errorf("%s has the offset %s", name, got)
			}
		}
		if _, err := OpenFile(path); err == nil {
			t.Error("a second process can open the file")
		}
		want["orders"] = `{"lsn":9}`
		if err := f.Save(t.Context(), Key("orders", Partition("shop")), []byte(want["orders"])); err != nil {
			t.Fatal(err)
		}
		f.Close()
	}
}

func TestDamagedFileIsNeverTakenForAnEmptyOne(t *testing.T) {
	for cut := 1; cut < 200; cut++ {
		if _, err := OpenFile(copyOfConnects(t, cut)); err == nil || !strings.Contains(err.Error(), "restore it") {
			t.Fatalf("%d bytes short: %v", cut, err)
		}
	}
}
