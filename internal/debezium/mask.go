package debezium

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/go-faster/jx"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

const (
	truncateFamily = "column.truncate.to.*.chars"
	starsFamily    = "column.mask.with.*.chars"
	hashFamily     = "column.mask.hash.*"
)

// Declaration is how JDBC describes a column. Masks and propagated source types depend on it.
type Declaration struct {
	TypeName string
	// Length and Scale are -1 if the type has none.
	Length, Scale int
	// Character marks the types that can be masked.
	Character bool
	// Hiding is what HiddenColumns says of the column.
	Hiding Hiding
}

// columnRule changes the fields whose column name it matches, or whose type name if byType is set. If several rules
// match, only one applies.
type columnRule struct {
	patterns Patterns
	byType   bool
	// hides is set if the rule is there to keep values secret.
	hides bool
	// truncates is set if the rule keeps only the start of a value.
	truncates bool
	// constant is set if what the rule writes does not depend on the value.
	constant bool
	apply    func(f *envelope.FieldOptions, column string, d Declaration)
}

func readColumnRules(v properties.Values) (rules []columnRule) {
	length := func(name string) int {
		n, err := strconv.ParseUint(strings.Split(name, ".")[3], 10, 20)
		if err != nil {
			v.Fail(name, "must have a number of characters before .chars")
		}
		return int(n)
	}
	for _, name := range v.Family(truncateFamily) {
		rules = append(rules, columnRule{patterns: ReadPatterns(v, name), truncates: true, apply: truncation(length(name))})
	}
	for _, name := range v.Family(starsFamily) {
		stars := `"` + strings.Repeat("*", length(name)) + `"`
		rule := maskRule(ReadPatterns(v, name), func(dst, _ []byte, _ int) []byte { return append(dst, stars...) })
		rule.constant = true
		rules = append(rules, rule)
	}
	rules = append(rules,
		columnRule{patterns: ReadPatterns(v, "column.propagate.source.type"), apply: propagate},
		columnRule{patterns: ReadPatterns(v, "datatype.propagate.source.type"), byType: true, apply: propagate})
	for _, name := range v.Family(hashFamily) {
		rules = append(rules, readHashRule(v, name))
	}
	return rules
}

func maskRule(patterns Patterns, mask func(dst, value []byte, length int) []byte) columnRule {
	return columnRule{patterns: patterns, hides: true, apply: func(f *envelope.FieldOptions, _ string, d Declaration) {
		f.Parameters = []schemas.Parameter{{Name: "masked", Value: "true"}}
		if d.Character {
			f.Rewrite = func(dst, value []byte, _ *schemas.Schema) []byte { return mask(dst, value, d.Length) }
		}
	}}
}

var (
	hashKey = regexp.MustCompile(`^column\.mask\.hash\.(v2\.)?([^.]+)\.with\.salt\.(.+)$`)
	digests = map[string]func() hash.Hash{
		"MD5": md5.New, "SHA": sha1.New, "SHA1": sha1.New, "SHA224": sha256.New224, "SHA256": sha256.New,
		"SHA384": sha512.New384, "SHA512": sha512.New, "SHA512/224": sha512.New512_224, "SHA512/256": sha512.New512_256,
		"SHA3224": func() hash.Hash { return sha3.New224() }, "SHA3256": func() hash.Hash { return sha3.New256() },
		"SHA3384": func() hash.Hash { return sha3.New384() }, "SHA3512": func() hash.Hash { return sha3.New512() },
	}
)

// readHashRule reads a column.mask.hash property. Its errors never repeat the property's key, which holds the salt.
func readHashRule(v properties.Values, name string) columnRule {
	const shown = "column.mask.hash.ALGORITHM.with.salt.SALT"
	parts := hashKey.FindStringSubmatch(name)
	patterns, err := CompilePatterns(v.Text(name))
	if err != nil {
		v.Fail(shown, "%w", err)
	}
	if parts == nil {
		v.Fail(shown, "is the form that a key after column.mask.hash must have, with or without v2 before the algorithm")
		return columnRule{}
	}
	newDigest := digests[strings.ReplaceAll(strings.ToUpper(parts[2]), "-", "")]
	if newDigest == nil {
		v.Fail(shown, "the algorithm %.40q is not supported", parts[2]).
			WithFix("choose MD5, SHA-1, SHA-256 or another of SHA-2 and SHA-3")
	}
	plain, salt := parts[1] != "", []byte(parts[3])
	return maskRule(patterns, func(dst, value []byte, length int) []byte {
		text, err := jx.DecodeBytes(value).StrBytes()
		if err != nil {
			return append(dst, "null"...)
		}
		if !plain {
			text = java.SerializeString(string(text))
		}
		digest := newDigest()
		digest.Write(salt)
		digest.Write(text)
		sum := hex.EncodeToString(digest.Sum(nil))
		if length > 0 {
			sum = sum[:min(len(sum), length)]
		}
		return strconv.AppendQuote(dst, sum)
	})
}

func truncation(length int) func(*envelope.FieldOptions, string, Declaration) {
	return func(f *envelope.FieldOptions, _ string, d Declaration) {
		if d.Length >= 0 && d.Length <= length {
			return
		}
		f.Parameters = []schemas.Parameter{{Name: "truncateLength", Value: strconv.Itoa(length)}}
		f.Rewrite = func(dst, value []byte, of *schemas.Schema) []byte {
			text, err := jx.DecodeBytes(value).StrBytes()
			switch {
			case err == nil && of.Type == schemas.TypeString:
				return schemas.AppendJSONString(dst, firstUnits(text, length))
			case err == nil && of.Type == schemas.TypeBytes && of.Name == "":
				raw, _ := base64.StdEncoding.AppendDecode(nil, text)
				return strconv.AppendQuote(dst, base64.StdEncoding.EncodeToString(raw[:min(len(raw), length)]))
			default:
				return append(dst, value...)
			}
		}
	}
}

// firstUnits returns the start of a text. It counts UTF-16 units, as Java does, but leaves out a character that it
// would cut in half.
func firstUnits(text []byte, units int) []byte {
	for i, r := range string(text) {
		if units -= utf16.RuneLen(r); units < 0 {
			return text[:i]
		}
	}
	return text
}

func propagate(f *envelope.FieldOptions, column string, d Declaration) {
	add := func(name, value string, known bool) {
		if known {
			f.Parameters = append(f.Parameters, schemas.Parameter{Name: "__debezium.source.column." + name, Value: value})
		}
	}
	add("type", strings.ToUpper(d.TypeName), true)
	add("length", strconv.Itoa(d.Length), d.Length != -1)
	add("scale", strconv.Itoa(d.Scale), d.Scale != -1)
	add("name", column, true)
}
