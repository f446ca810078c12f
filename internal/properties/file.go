package properties

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// These are far more than any config needs.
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

// ReadStrictly is ReadFile, but refuses a key that is given twice, of which Java takes the last.
func ReadStrictly(path string) (Set, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	set, err := parseFile(path, text)
	seen := map[string]bool{}
	for _, match := range givenKey.FindAllSubmatch(joinLines(text), -1) {
		key := string(match[1]) + string(match[2])
		if _, isKey := set[key]; isKey && seen[key] && key != "name" { // JSON may have the name beside its config too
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

// ReadText returns UTF-8 with line feeds. It goes by a byte order mark, and takes what is not
// UTF-8 for Latin-1, which is how Java reads properties.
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
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, check.Errorf("%s is not text", path).WithFix("save it as UTF-8")
	}
	return lineEnd.ReplaceAll(text, []byte("\n")), err
}

var (
	lineEnd = regexp.MustCompile(`\r\n?`)
	// escapedPair matches other escapes too, so that \\u is never taken for one.
	escapedPair = regexp.MustCompile(`(?i)\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})|\\.`)
	lineNumber  = regexp.MustCompile(`Line (\d+)`)
	givenKey    = regexp.MustCompile(`(?m)^[ \t]*([^\s=:"{]+)[\s=:]|"([^"\n]*)"\s*:`)
)

// joinLines takes out each backslash that continues a line, which the library knows only within
// a value. Empty lines follow what was joined, so that later ones keep their numbers.
func joinLines(text []byte) (joined []byte) {
	start, spanned := 0, 0
	for line := range bytes.SplitSeq(text, []byte("\n")) {
		line = bytes.TrimLeft(line, " \t\f")
		comment := len(joined) == start && len(line) > 0 && (line[0] == '#' || line[0] == '!')
		backslashes := len(line) - len(bytes.TrimRight(line, `\`))
		spanned++
		if backslashes%2 == 1 && !comment {
			joined = append(joined, line[:len(line)-1]...)
			continue
		}
		joined = append(append(joined, line...), bytes.Repeat([]byte("\n"), spanned)...)
		start, spanned = len(joined), 0
	}
	return append(joined, '\n')
}

func parseProperties(text []byte) (Set, error) {
	// The library reads the halves of a surrogate pair apart.
	text = escapedPair.ReplaceAllFunc(joinLines(text), func(escape []byte) []byte {
		if len(escape) < len(`\uD800\uDC00`) {
			return escape
		}
		high, _ := strconv.ParseInt(string(escape[2:6]), 16, 32)
		low, _ := strconv.ParseInt(string(escape[8:]), 16, 32)
		return utf8.AppendRune(nil, utf16.DecodeRune(rune(high), rune(low)))
	})
	parsed, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes(text)
	if err != nil {
		return nil, check.Errorf("%s is not key=value", strings.ToLower(cmp.Or(lineNumber.FindString(err.Error()), "a line"))).
			WithFix(`write a backslash as \\`)
	}
	if parsed.Len() > maxKeys {
		return nil, errTooManyKeys
	}
	return parsed.Map(), nil
}

func parseJSON(text []byte) (Set, error) {
	var top, config map[string]json.RawMessage
	if err := json.Unmarshal(text, &top); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line := 1 + bytes.Count(text[:syntax.Offset], []byte("\n"))
			return nil, check.Errorf("line %d is not valid JSON", line).
				WithFix("look for a missing quote or brace, a comma too many, a comment, or a single backslash")
		}
		return nil, errors.New(`it must hold one JSON object, such as {"name": ..., "config": {...}}`)
	}
	if json.Unmarshal(top["config"], &config) != nil || config == nil {
		config = top
	}
	for _, key := range []string{"name", "initial_state"} {
		if value, given := top[key]; given && config[key] == nil {
			config[key] = value
		}
	}
	set, _, err := FromJSON(config)
	return set, err
}

// FromJSON takes numbers and booleans for their text, and lists the keys whose value is null.
func FromJSON(config map[string]json.RawMessage) (set Set, nulls []string, err error) {
	if len(config) > maxKeys {
		return nil, nil, errTooManyKeys
	}
	set = Set{}
	for key, raw := range config {
		var text string
		switch {
		case string(raw) == "null":
			nulls = append(nulls, key)
		case json.Unmarshal(raw, &text) == nil:
			set[key] = text
		case raw[0] == '{' || raw[0] == '[':
			return nil, nil, check.Errorf("the value of %.200q is a JSON object or array", withoutSalt(key)).
				WithFix("write a string, with commas between the items of a list")
		default:
			set[key] = string(raw)
		}
	}
	return set, nulls, nil
}
