package mirror

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/hashing"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
)

// Paths returns the local files and folders that the Config's addresses name,
// by the key of the setting. Unlike New, it reads none of them.
func (c Config) Paths() map[string][]string {
	paths := map[string][]string{}
	for key, address := range c.Properties(Address) {
		paths[key] = parameterPaths(address)
	}
	if c.HashKeyFile != "" {
		paths["hash.key.file"] = []string{c.HashKeyFile}
	}
	if c.KafkaConfig != "" {
		paths["kafka.config"] = []string{c.KafkaConfig}
	}
	// An address that cannot be parsed is never opened, and New reports it.
	if stage, _ := objectstore.ParseLocation(c.Stage); stage.Bucket == "" && stage.Path != "" {
		paths["stage"] = append(paths["stage"], stage.Path)
	}
	if target, err := ParseTarget(c.Target); err == nil {
		paths["target"] = append(paths["target"], target.Info().Paths...)
	}
	return paths
}

// fileParameter matches the parameters by which the URL of a source or a target names a file.
var fileParameter = regexp.MustCompile(`^(.*file|ssl-?(ca|cert|rootcert|key)|config|types)$`)

// parameterPaths returns the files that a URL's parameters name. Drivers differ
// on where the parameters start, so each ? and & counts as the start of one.
func parameterPaths(address string) (paths []string) {
	unescape := func(text string) string {
		text, _ = url.PathUnescape(text) // Every driver rejects a stray %.
		return strings.TrimSpace(text)
	}
	for i, character := range address {
		if character != '?' && character != '&' {
			continue
		}
		pair, _, _ := strings.Cut(address[i+1:], "&")
		name, value, _ := strings.Cut(pair, "=")
		name, value = unescape(name), unescape(value)
		systemRoots := name == "sslrootcert" && value == "system"
		if fileParameter.MatchString(name) && value != "" && !systemRoots {
			paths = append(paths, value)
		}
	}
	return paths
}

// readHashKey reads the key of the hashed columns. It returns nil if there is nothing to hash.
func (c Config) readHashKey() (*hashing.Key, error) {
	switch {
	case len(c.HashColumns) == 0:
		return nil, nil
	case c.HashKeyFile == "":
		return nil, check.Errorf("--hash-columns needs a key").WithFix("make one with openssl rand -hex 32 > FILE, and give --hash-key-file FILE")
	case c.Files != nil:
		if err := c.Files.CheckPath(c.HashKeyFile); err != nil {
			return nil, err
		}
	}
	return hashing.ReadKey(c.HashKeyFile)
}
