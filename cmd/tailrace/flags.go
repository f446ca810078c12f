package main

import (
	"fmt"
	"log/slog"
	"maps"

	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// mirrorFlags are some of a mirror's settings, as flags and as a file.
type mirrorFlags struct {
	cmd  *cobra.Command
	file string
}

func addMirrorFlags(cmd *cobra.Command, keys ...string) *mirrorFlags {
	f, flags, defaults := &mirrorFlags{cmd: cmd}, cmd.Flags(), mirror.Defaults()
	flags.SortFlags = false
	flags.StringVarP(&f.file, "file", "f", "", "the mirror's `file`, as properties or JSON; flags override its keys")
	for _, key := range keys {
		s := mirror.FindSetting(key)
		flags.Var(s.In(&defaults), s.Flag(), s.Usage)
	}
	return f
}

// given returns the settings that were set as flags, and have one of the listed roles.
func (f *mirrorFlags) given(roles ...mirror.Role) properties.Set {
	set := properties.Set{}
	for _, key := range mirror.Keys(roles...) {
		if flag := f.cmd.Flag(mirror.FindSetting(key).Flag()); flag != nil && flag.Changed {
			set[key] = flag.Value.String()
		}
	}
	return set
}

// config returns the Config of the file, with the flags in place of its keys. It fails if a required key is missing.
func (f *mirrorFlags) config(required ...string) (cfg mirror.Config, err error) {
	set := properties.Set{}
	if f.cmd.Flag("file").Changed {
		if set, err = readMirrorFile(f.file); err != nil {
			return cfg, failed(err)
		}
	}
	maps.Copy(set, f.given(mirror.Roles...))
	for _, key := range required {
		if set[key] == "" {
			return cfg, fmt.Errorf("required flag --%s is not set, nor is %[1]s in a --file", key)
		}
	}
	cfg, err = mirror.Parse(set)
	cfg.Logger = slog.New(slog.NewTextHandler(f.cmd.ErrOrStderr(), nil))
	return cfg, err
}

func readMirrorFile(path string) (properties.Set, error) {
	set, err := properties.ReadStrictly(path)
	if err != nil {
		return nil, err
	}
	cfg, err := mirror.Parse(set)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return cfg.Properties(mirror.Roles...), nil
}

func require(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}
