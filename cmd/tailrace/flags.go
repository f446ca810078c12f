package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/provider"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// mirrorFlags are some of a mirror's settings, as flags, as a file and as environment variables.
type mirrorFlags struct {
	cmd  *cobra.Command
	file string
	// strayName is set by config if only the environment names the mirror, although a flag or the file gives its target.
	strayName bool
}

func addMirrorFlags(cmd *cobra.Command, keys ...string) *mirrorFlags {
	f, flags, defaults := &mirrorFlags{cmd: cmd}, cmd.Flags(), mirror.Defaults()
	flags.SortFlags = false
	flags.StringVarP(&f.file, "file", "f", "", "the mirror's `file`, as properties or JSON; flags override its keys")
	for _, key := range keys {
		s := mirror.FindSetting(key)
		if flag := flags.VarPF(s.In(&defaults), s.Flag(), "", s.Usage); flag.Value.Type() == "bool" {
			flag.NoOptDefVal = "true"
		}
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

// config returns the Config of the environment, the file and the flags. It fails if a required key is missing.
//
// A flag overrides the other two, but these must agree. Either could be a leftover, and the wrong choice could let a
// column through, or have a command act on another mirror.
func (f *mirrorFlags) config(required ...string) (cfg mirror.Config, err error) {
	flags := f.given(mirror.Roles...)
	set, err := f.fromEnvironment(flags)
	if err != nil {
		return cfg, err
	}
	file, err := f.fromFile()
	if err != nil {
		return cfg, failed(err)
	}
	f.strayName = set["name"] != "" && file["name"] == "" && set["target"] == "" && flags["target"]+file["target"] != ""
	for _, key := range slices.Sorted(maps.Keys(file)) {
		if set[key] != "" && file[key] != "" && set[key] != file[key] {
			return cfg, check.Errorf("%s and the %s of %s differ", variableOf(key), key, f.file).WithFix("remove one of them")
		}
		set[key] = cmp.Or(file[key], set[key])
	}
	maps.Copy(set, flags)
	for _, key := range required {
		if set[key] == "" {
			return cfg, fmt.Errorf("required flag --%s is not set, nor is %[1]s in a --file, nor %s", key, variableOf(key))
		}
	}
	cfg, err = mirror.Parse(set)
	cfg.Logger = slog.New(slog.NewTextHandler(f.cmd.ErrOrStderr(), nil))
	return cfg, err
}

// fromEnvironment returns the environment's settings, apart from those that are overridden.
func (f *mirrorFlags) fromEnvironment(overrides properties.Set) (properties.Set, error) {
	given, err := environment()
	if err != nil {
		return nil, err
	}
	set := properties.Set{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if _, overridden := overrides[key]; overridden {
			continue
		}
		one, err := f.resolve(properties.Set{key: given[key]})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", variableOf(key), err)
		}
		maps.Copy(set, one)
	}
	return set, nil
}

func (f *mirrorFlags) fromFile() (properties.Set, error) {
	if !f.cmd.Flag("file").Changed {
		return nil, nil
	}
	given, err := properties.ReadStrictly(f.file)
	if err != nil {
		return nil, err
	}
	// The keys of a secret's file, given by mistake, would be quoted as unknown settings.
	if len(given) > 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(given)), func(key string) bool { return mirror.FindSetting(key) != nil }) {
		return nil, check.Errorf("%s has no setting of a mirror", f.file).WithFix("check the path, and write lines such as source = URL")
	}
	set, err := f.resolve(given)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.file, err)
	}
	return set, nil
}

// resolve replaces the placeholders in settings, validates them, and gives their keys and values one spelling. With
// --worker the placeholders stay, so that the worker resolves them and stores no secret.
func (f *mirrorFlags) resolve(given properties.Set) (properties.Set, error) {
	var report properties.Report
	config := provider.Resolved{Set: given}
	if worker := f.cmd.Flag("worker"); worker == nil || !worker.Changed {
		config = provider.Local().ResolveAll(given, &report)
	}
	cfg := mirror.Read(config.Section(&report))
	config.RedactReport(&report)
	set := properties.Set{}
	for name := range given {
		if s := mirror.FindSetting(name); s != nil {
			set[s.Key] = s.In(&cfg).String()
		}
	}
	return set, report.Err()
}

func require(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}
