package toolcache

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
)

// Debian unpacks one of the distribution's packages, with the dependencies that the machine lacks, and returns their
// root folder. Unlike installing them, this needs no root access and starts no service.
func Debian(ctx context.Context, name string) (string, error) {
	if _, err := exec.LookPath("apt-get"); err != nil {
		return "", err
	}
	return Ensure(ctx, name+"-debian", func(dir string) error {
		apt := filepath.Join(dir, "apt")
		defer os.RemoveAll(apt)
		options := []string{"-o", "Dir::State::lists=" + apt + "/lists", "-o", "Dir::Cache=" + apt, "-o", "Debug::NoLocking=1", "--yes"}
		err := errors.Join(os.MkdirAll(apt+"/lists/partial", 0o755), os.MkdirAll(apt+"/archives/partial", 0o755))
		if err == nil {
			err = Run(ctx, "apt-get", append(options, "update")...)
		}
		if err == nil {
			err = Run(ctx, "apt-get", append(options, "install", "--download-only", "--reinstall", "--no-install-recommends", name)...)
		}
		packages, _ := filepath.Glob(apt + "/archives/*.deb")
		for _, deb := range packages {
			if err == nil {
				err = Run(ctx, "dpkg-deb", "--extract", deb, dir)
			}
		}
		return err
	})
}
