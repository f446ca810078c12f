package spool

import (
	"math/rand/v2"
	"os"
	"testing"
	"testing/iotest"
)

func TestBuffersKeepTheirBytesAndLeaveNoFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	var s Spool
	defer s.Close()
	random := rand.NewChaCha8([32]byte{})
	tapes, want := []*Buffer{s.NewBuffer(), s.NewBuffer(), s.NewBuffer()}, make([][]byte, 3)
	for step := range 200 {
		i, chunk := step%3, make([]byte, []int{0, 1, pageBytes, 3000, 2*pageBytes + 1}[random.Uint64()%5])
		_, _ = random.Read(chunk)
		if _, err := tapes[i].Write(chunk); err != nil {
			t.Fatal(err)
		}
		want[i] = append(want[i], chunk...)
		if step%17 == 0 {
			if err := iotest.TestReader(tapes[i].Section(0, tapes[i].Size()), want[i]); err != nil {
				t.Fatal(err)
			}
			tapes[i].Release()
			want[i] = nil
		}
	}
	if files, _ := os.ReadDir(dir); len(files) > 0 || s.pages == 0 {
		t.Errorf("%d pages, in %v", s.pages, files)
	}
	for _, tape := range tapes {
		tape.Release()
	}
	if info, _ := s.file.Stat(); info.Size() > 0 {
		t.Errorf("%d bytes are left", info.Size())
	}
}
