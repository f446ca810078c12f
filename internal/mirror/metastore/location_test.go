package metastore

import (
	"os"
	"path/filepath"
	"testing"
)

func TestIsNowFollowsAMovedFileButNotACopy(t *testing.T) {
	dir := t.TempDir()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	path := func(name string) string { return filepath.Join(dir, name) }
	locate := func(name string) Location { return FileLocation("duckdb", path(name)) }
	for _, name := range []string{"original", "copy", "before"} {
		must(os.WriteFile(path(name), nil, 0o600))
	}
	original, before := locate("original"), locate("before")
	must(os.Rename(path("before"), path("after")))
	must(os.Symlink(path("original"), path("link")))
	elsewhere := Location{URL: before.URL, Host: "another " + before.Host, Inode: before.Inode}
	database := Location{URL: "snowflake://acme/SHOP"}

	for name, c := range map[string]struct {
		was, now Location
		want     bool
	}{
		"the same file":                         {original, locate("original"), true},
		"a link to the file":                    {original, locate("link"), true},
		"a copy beside the original":            {original, locate("copy"), false},
		"a moved file":                          {before, locate("after"), true},
		"the same inode under another host":     {elsewhere, locate("after"), true},
		"a file whose original is on a machine": {elsewhere, locate("copy"), false},
		"an unknown earlier location":           {Location{}, original, true},
		"an unknown current location":           {original, Location{}, true},
		"the same database":                     {database, database, true},
		"a clone of the database":               {database, Location{URL: "snowflake://acme/CLONE"}, false},
		"a database in place of a missing file": {Location{URL: before.URL}, database, false},
	} {
		if got := c.was.IsNow(c.now); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestOnlyAnotherInodeOnAnotherHostMayBeACopy(t *testing.T) {
	was := Location{Host: "a", Inode: 1}
	for now, want := range map[Location]bool{
		{Host: "b", Inode: 2}: true,
		{Host: "a", Inode: 2}: false,
		{Host: "b", Inode: 1}: false, // A new container has the same volume.
		{Host: "b"}:           false, // The file does not exist.
	} {
		if was.MayBeCopied(now) != want || now.MayBeCopied(was) != want {
			t.Errorf("%+v: want %t", now, want)
		}
	}
}
