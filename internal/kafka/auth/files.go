package auth

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/kafka/auth/jaas"
)

// TokenFiles returns the token files that a property names, under whichever client's prefix. Their content is sent to a broker.
func TokenFiles(key, value string) (paths []string) {
	var addresses []string
	switch value = strings.TrimSpace(value); {
	case strings.HasSuffix(key, endpointKey):
		addresses = append(addresses, value)
	case strings.HasSuffix(key, jaasKey):
		module, _ := jaas.Parse(value) // Read reports a module that cannot be parsed.
		if path := module.Options["oauth.access.token.location"]; path != "" {
			paths = append(paths, path)
		}
		addresses = append(addresses, module.Options["oauth.token.endpoint.uri"])
	}
	for _, address := range addresses {
		if at, err := url.Parse(address); err == nil && at.Scheme == "file" {
			paths = append(paths, filePath(at))
		}
	}
	return paths
}

// filePath returns the path of a file: URL, which may be relative.
func filePath(at *url.URL) string {
	relative, _ := url.PathUnescape(at.Opaque)
	return cmp.Or(at.Path, relative)
}
