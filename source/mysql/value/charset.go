package value

import (
	"errors"
	"fmt"
	"sync"
	"unicode/utf8"
)

// Charsets converts text to UTF-8 exactly as a server does, by asking the server once for each distinct character. It
// is safe for concurrent use.
type Charsets struct {
	// Convert returns the UTF-8 of the given bytes in a character set.
	Convert func(charset string, raw []byte) ([]byte, error)

	mu    sync.Mutex
	known map[string]*charsetCache
}

// A charsetCache has the UTF-8 of the characters of one character set. It has "" for a character that is not converted
// yet.
type charsetCache struct {
	single [256]string
	longer map[string]string
}

// Append appends text in a character set to dst as UTF-8.
func (cs *Charsets) Append(dst []byte, charset string, raw []byte) ([]byte, error) {
	if isUTF8(charset) {
		return append(dst, raw...), checkUTF8(raw)
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	a := cs.known[charset]
	if a == nil {
		a = &charsetCache{longer: map[string]string{}}
		if cs.known == nil {
			cs.known = map[string]*charsetCache{}
		}
		cs.known[charset] = a
	}
	for width := widthIn(charset); len(raw) > 0; {
		character := raw[:min(len(raw), width(raw))]
		text := a.single[raw[0]]
		if len(character) > 1 {
			text = a.longer[string(character)]
		}
		if text == "" {
			var err error
			if text, err = cs.convertCharacter(a, charset, character); err != nil {
				return dst, err
			}
		}
		dst, raw = append(dst, text...), raw[len(character):]
	}
	return dst, nil
}

func (cs *Charsets) convertCharacter(a *charsetCache, charset string, character []byte) (string, error) {
	answer, err := cs.Convert(charset, character)
	if err != nil {
		return "", err
	}
	// The server puts a question mark for what it cannot convert.
	text, code := string(answer), 0
	for _, b := range character {
		code += int(b)
	}
	if text == "" || (text == "?" && code != '?') || !utf8.Valid(answer) {
		return "", valueError{fmt.Errorf("holds bytes that are no character of %s", charset)}
	}
	if len(character) == 1 {
		a.single[character[0]] = text
	} else {
		a.longer[string(character)] = text
	}
	return text, nil
}

func isUTF8(charset string) bool { return charset == "utf8mb4" || charset == "utf8mb3" }

func checkUTF8(text []byte) error {
	if !utf8.Valid(text) {
		return valueError{errors.New("holds bytes that are not UTF-8")}
	}
	return nil
}

// widthIn returns a function that gives the size in bytes of a text's first character.
func widthIn(charset string) func(text []byte) int {
	switch charset {
	case "ucs2":
		return func([]byte) int { return 2 }
	case "utf32":
		return func([]byte) int { return 4 }
	case "utf16":
		return func(text []byte) int { return either(text[0]&0xFC == 0xD8, 4, 2) }
	case "utf16le":
		return func(text []byte) int { return either(len(text) > 1 && text[1]&0xFC == 0xD8, 4, 2) }
	case "sjis", "cp932":
		return func(text []byte) int { return either(text[0] < 0x80 || (0xA1 <= text[0] && text[0] <= 0xDF), 1, 2) }
	case "ujis", "eucjpms":
		return func(text []byte) int { return either(text[0] < 0x80, 1, either(text[0] == 0x8F, 3, 2)) }
	case "big5", "euckr", "gb2312", "gbk", "gb18030":
		return func(text []byte) int {
			return either(text[0] < 0x80, 1, either(len(text) > 1 && text[1]-'0' <= 9, 4, 2))
		}
	default:
		return func([]byte) int { return 1 }
	}
}

func either(condition bool, yes, no int) int {
	if condition {
		return yes
	}
	return no
}
