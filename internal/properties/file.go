package properties

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// These limits are far more than any config needs.
const maxFileBytes, maxKeys = 4 << 20, 10_000

var errTooManyKeys = check.Errorf("it has more than %d keys", maxKeys).WithFix("check that it is a config")

// ReadFile reads a Java properties file, or a connector's JSON: either its
// config alone, or {"name": ..., "config": {...}}. No error quotes a value.
func ReadFile(path string) (Set, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	return parseFile(path, text)
}

// parseFile parses a config as JSON if its name or its first character says that it is JSON, and otherwise as Java
// properties.
func parseFile(path string, text []byte) (set Set, err error) {
	if strings.HasSuffix(strings.ToLower(path), ".json") || bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		set, err = parseJSON(text)
	} else {
		set, err = parseProperties(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return set, nil
}

// givenKey matches a key as it is written in a properties file or in JSON.
var givenKey = regexp.MustCompile(`(?m)^[ \t]*([^\s=:"{]+)[\s=:]|"([^"\n]*)"\s*:`)

// ReadStrictly is like ReadFile, but rejects a key that is given twice, where Java would use the last value.
func ReadStrictly(path string) (Set, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	set, err := parseFile(path, text)
	seen := map[string]bool{}
	for _, match := range givenKey.FindAllSubmatch(joinLines(text), -1) {
		key := string(match[1]) + string(match[2])
		if _, isKey := set[key]; isKey && seen[key] && key != "name" { // JSON may repeat the name outside its config.
			return nil, check.Errorf("%s: %.80q is given twice", path, key).WithFix("give it once, with commas between the items of a list")
		}
		seen[key] = true
	}
	return set, err
}

// ReadBytes reads a file that is small enough to be part of a config.
func ReadBytes(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, check.Errorf("%s is larger than %d MiB", path, maxFileBytes>>20).WithFix("check that it is a config")
	}
	return content, err
}

var lineEnd = regexp.MustCompile(`\r\n?`)

// ReadText reads a text file, and returns it as UTF-8 with line feeds. A byte order mark selects UTF-8 or UTF-16.
//
// A file without a mark is UTF-8, with one fallback: if it is not valid UTF-8, it is Latin-1. Neither encoding is enough
// alone, because Connect reads a worker's or a connector's properties file as Latin-1, and JSON and the files of
// FileConfigProvider as UTF-8. Either decoder would accept the other's files, and silently alter a password or a name.
func ReadText(path string) ([]byte, error) {
	text, err := ReadBytes(path)
	if err != nil {
		return nil, err
	}
	var fallback transform.Transformer = transform.Nop
	if !utf8.Valid(text) {
		fallback = charmap.ISO8859_1.NewDecoder()
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(fallback), text)
	if bytes.IndexByte(text, 0) >= 0 || !utf8.Valid(text) {
		return nil, check.Errorf("%s is not text", path).WithFix("save it as UTF-8")
	}
	return lineEnd.ReplaceAll(text, []byte("\n")), err
}
