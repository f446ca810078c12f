package rig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A scenario that has been renamed would silently drop out of make test-redpanda.
func TestBrokerScenariosExist(t *testing.T) {
	var source strings.Builder
	for _, folder := range []string{"mirror", "connect", "topics", "s3"} {
		paths, _ := filepath.Glob(filepath.Join("..", "..", folder, "*_test.go"))
		for _, path := range paths {
			text, err := os.ReadFile(path)
			must(t, err)
			source.Write(text)
		}
	}
	for _, name := range brokerScenarios {
		if !strings.Contains(source.String(), "\nfunc "+name+"(") {
			t.Errorf("there is no %s", name)
		}
	}
}
