package provider

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

func TestProvidersReadOnlyWhatIsAllowed(t *testing.T) {
	t.Setenv("TAILRACE_TEST_SECRET", "from-env")
	root := t.TempDir()
	dir := filepath.Join(root, "allowed")
	if err := errors.Join(
		os.Mkdir(dir, 0o700), os.Mkdir(dir+"-not", 0o700),
		os.WriteFile(filepath.Join(dir, "secrets"), []byte("key=hidden"), 0o600),
		os.WriteFile(filepath.Join(dir+"-not", "secrets"), []byte("key=private"), 0o600),
		os.Symlink("secrets", filepath.Join(dir, "inward")), os.Symlink(dir+"-not/secrets", filepath.Join(dir, "outward")),
	); err != nil {
		t.Fatal(err)
	}
	providers := Read(properties.Set{
		"config.providers":         "f,d,e",
		"config.providers.f.class": providerPackage + "FileConfigProvider", "config.providers.f.param.allowed.paths": dir,
		"config.providers.d.class": providerPackage + "DirectoryConfigProvider", "config.providers.d.param.allowed.paths": dir,
		"config.providers.e.class": providerPackage + "EnvVarConfigProvider", "config.providers.e.param.allowlist.pattern": "TAILRACE_TEST_.*",
	}.Section(new(properties.Report)))
	resolve := func(value string) (string, error) {
		var report properties.Report
		resolved := providers.Resolve(properties.Set{"k": strings.ReplaceAll(value, "DIR", dir)}, &report)
		return resolved.Set["k"], report.Err()
	}

	for value, want := range map[string]string{
		"${f:DIR/secrets:key}.x":    "hidden.x",
		"${f:DIR/inward:key}":       "hidden",
		"${d:DIR:secrets}":          "key=hidden",
		"${e:TAILRACE_TEST_SECRET}": "from-env",
		"${topic}-${vault:a:b}":     "${topic}-${vault:a:b}",
	} {
		if got, err := resolve(value); got != want || err != nil {
			t.Errorf("%s: want %q, got %q and %v", value, want, got, err)
		}
	}
	for value, want := range map[string]string{
		"${f:DIR/secrets:missing}":            "no such key",
		"${f:DIR-not/secrets:key}":            "allowed.paths",
		"${f:DIR-not/missing:key}":            "allowed.paths",
		"${f:DIR/../allowed-not/secrets:key}": "allowed.paths",
		"${f:DIR/outward:key}":                "allowed.paths",
		"${d:DIR:outward}":                    "allowed.paths",
		"${d:DIR:../allowed-not/secrets}":     "not the name of a file",
		"${e:PATH}":                           "allowlist.pattern",
	} {
		if got, err := resolve(value); got != "" || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want an error with %q, got %q and %v", value, want, got, err)
		}
	}
}

func TestWhatAProviderGaveIsNotRepeated(t *testing.T) {
	const secret = `hun"ter,2`
	var report properties.Report
	config := Providers{"p": func(_, _ string) (string, error) { return secret, nil }}.Resolve(properties.Set{"port": "${p:x}", "mode": "${p:x}"}, &report)
	config.Section(&report).Read(properties.Definitions{{Name: "port", Kind: properties.Int}, {Name: "mode", Choices: []string{"a"}}})
	config.RedactReport(&report)
	if len(report.Errors) != 2 || strings.Contains(report.Err().Error(), "ter,2") {
		t.Error(report.Err())
	}
	if got := config.Redact("no role " + secret); got != "no role ${p:x}" {
		t.Error(got)
	}
}
