package properties

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

func read(t *testing.T, text string) (Set, error) { return ReadFile(save(t, text)) }

func save(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const plain = "name=é😀\nport=5432\nlist=a\\\\.b,${x}\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	want := Set{"name": "é😀", "port": "5432", "list": `a\.b,${x}`}
	for _, text := range []string{
		plain, wide, "\uFEFF" + plain, strings.ReplaceAll(plain, "\n", "\r\n"), strings.ReplaceAll(plain, "\n", "\r"),
		"# Latin-1\n  name : \xe9\\uD83D\\ude00\nport 5432\nlist=a\\\\.b,\\\r\n   ${x}",
		"# no sequel \\\nna\\\n  me \\\n  = é😀\nport\\\r\n=54\\\r\n\t32\\\n\nlist=a\\\\\\\n.b,${x}\\",
		`{"name": "é😀", "config": {"port": 5432, "list": "a\\.b,${x}", "unset": null}, "tasks": []}`,
		"\uFEFF" + `{"name": "é😀", "port": "5432", "list": "a\\.b,${x}"}`,
	} {
		if got, err := read(t, text); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
}

// Connect reads a properties file as Latin-1, in which the bytes from 0x80 to 0x9F are not those of Windows-1252.
func TestEveryLatin1ByteIsReadAsConnectReadsIt(t *testing.T) {
	padding := "#" + strings.Repeat("-", 8<<10) + "\n"
	for b := 0x80; b <= 0xFF; b++ {
		got, err := read(t, padding+"password=a"+string([]byte{byte(b)})+"z")
		if want := "a" + string(rune(b)) + "z"; err != nil || got["password"] != want {
			t.Errorf("byte %#x: %q, %v", b, got, err)
		}
	}
}

func TestNumbersAndBooleansAreTheirText(t *testing.T) {
	got, err := read(t, `{"config": {"long": 9223372036854775807 , "on": true, "ratio": 0.10}}`)
	if err != nil || !maps.Equal(got, Set{"long": "9223372036854775807", "on": "true", "ratio": "0.10"}) {
		t.Error(got, err)
	}
}

func TestBadFilesShowNoValue(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"password\": \"hunter2\",\n}":                  "line 3 is not valid JSON",
		`{"password": ["hunter2"]}`:                         "commas between",
		`{"column.mask.hash.MD5.with.salt.hunter2": ["a"]}`: "commas between",
		"a=b\npassword=hunter2\\u12":                        "line 2",
		"a=b,\\\nc\npassword=hunter2\\u12":                  "line 3",
		manyKeys("", "k%d=hunter2\n", ""):                   "more than 10000 keys",
		manyKeys("{", `"k%d": "hunter2",`, `"k": 1}`):       "more than 10000 keys",
		strings.Repeat(`{"hunter2":`, 100_000):              "line 1 is not valid JSON",
		"password=hunter2\x00":                              "not text",
		"\uFEFFpassword=hunter2\xe9":                        "save it as UTF-8",
		strings.Repeat("hunter2=\n", 1<<20):                 "larger than 4 MiB",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40q: %v", text, err)
		}
	}
}

func manyKeys(start, each, end string) string {
	text := []byte(start)
	for i := range maxKeys + 1 {
		text = fmt.Appendf(text, each, i)
	}
	return string(text) + end
}

func TestKeyThatIsGivenTwice(t *testing.T) {
	for text, twice := range map[string]bool{
		"tables=a\n  tables : b":                            true,
		`{"tables": "a", "tables": "b"}`:                    true,
		"{\n  \"tables\": \"a\",\n  \"tables\": \"b\"\n}":   true,
		"tables=a\n#tables=b\nschemas=c,\\\n  tables \n":    false,
		`{"name": "m", "config": {"name": "m", "x": true}}`: false,
	} {
		if _, err := ReadStrictly(save(t, text)); (err != nil) != twice || (twice && !strings.Contains(err.Error(), `"tables" is given twice`)) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

// FuzzProperties writes a key and a value as Java stores them, continues the line at any place, and saves it in any way.
func FuzzProperties(f *testing.F) {
	f.Add("table.include.list", `a\.b,${x}`, uint8(5), uint8(0))
	f.Add("a b:c=", " #!é😀\\u0041\r\n", uint8(12), uint8(5))
	f.Add("#", "", uint8(2), uint8(10))
	f.Fuzz(func(t *testing.T, key, value string, place, way uint8) {
		if key == "" || !utf8.ValidString(key) || !utf8.ValidString(value) {
			return
		}
		line := stored(key) + []string{"=", " = ", ":", "\t"}[way%4] + stored(value)
		// Java drops the blanks after a continuation, and one cannot follow a single backslash.
		if head := line[:int(place)%len(line)]; !strings.HasSuffix(head, `\`) && !strings.ContainsAny(line[len(head):][:1], " \t") {
			line = head + "\\\n \t" + line[len(head):]
		}
		text := strings.ReplaceAll("! a comment\\\n"+line+"\n", "\n", []string{"\n", "\r\n", "\r"}[way/4%3])
		text = []string{"", "\uFEFF"}[way/12%2] + text
		if got, err := read(t, text); err != nil || !maps.Equal(got, Set{key: value}) {
			t.Errorf("%q: %q, %v", text, got, err)
		}
	})
}

func stored(text string) string {
	var escaped []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit < ' ' || unit > '~':
			escaped = fmt.Appendf(escaped, `\u%04X`, unit)
		case strings.ContainsRune(` \=:#!`, rune(unit)):
			escaped = append(escaped, '\\', byte(unit))
		default:
			escaped = append(escaped, byte(unit))
		}
	}
	return string(escaped)
}

// FuzzAnyFile has whatever is taken for a config come back the same from a connector's JSON.
func FuzzAnyFile(f *testing.F) {
	f.Add("a=b\\\n c\n#d\ne")
	f.Add("\xef\xbb\xbfa=\xe9")
	f.Add("\xff\xfea\x00=\x00")
	f.Add(`{"name": "n", "config": {"port": 5432, "big": 12345678901234567890, "on": true, "off": null}}`)
	f.Fuzz(func(t *testing.T, text string) {
		set, err := read(t, text)
		if err != nil {
			return
		}
		wrapped, _ := json.Marshal(map[string]Set{"config": set})
		if again, err := parseJSON(wrapped); err != nil || !maps.Equal(set, again) {
			t.Errorf("%q is %q, and then %q: %v", text, set, again, err)
		}
	})
}
