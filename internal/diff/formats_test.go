package diff

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/linkedin/goavro/v2"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	keySchema   = `{"type":"struct","fields":[{"type":"int32","optional":false,"field":"id"}],"optional":false,"name":"PREFIX.public.keyed.Key"}`
	valueSchema = `{"type":"struct","fields":[{"type":"struct","fields":[{"type":"int32","optional":false,"field":"id"},` +
		`{"type":"string","optional":true,"default":"x","field":"v"}],"optional":true,"name":"PREFIX.public.keyed.Value","field":"after"},` +
		`{"type":"struct","fields":[],"optional":true,"name":"event.block","version":1,"field":"transaction"}],"optional":false,"name":"PREFIX.public.keyed.Envelope","version":2}`

	avroKey   = `{"type":"record","name":"Key","namespace":"PREFIX.public.keyed","fields":[{"name":"id","type":"int"}],"connect.name":"PREFIX.public.keyed.Key"}`
	avroValue = `{"type":"record","name":"Envelope","namespace":"PREFIX.public.keyed","fields":[
		{"name":"before","type":["null",{"type":"record","name":"Value","fields":[
			{"name":"id","type":"int"},{"name":"v","type":["null","string"]},{"name":"n","type":{"type":"int","connect.type":"int16"}},
			{"name":"tags","type":{"type":"map","values":{"type":"array","items":"double"}},"default":{}}],"connect.name":"PREFIX.public.keyed.Value"}]},
		{"name":"after","type":["null","Value"]},
		{"name":"source","type":{"type":"record","name":"Source","namespace":"io.debezium.connector.postgresql","fields":[
			{"name":"version","type":"string"},{"name":"connector","type":"string"},{"name":"name","type":"string"},{"name":"ts_ms","type":"long"},
			{"name":"snapshot","type":["string","null"]},{"name":"db","type":"string"},{"name":"sequence","type":["null","string"]},
			{"name":"ts_us","type":["null","long"]},{"name":"ts_ns","type":["null","long"]},{"name":"schema","type":"string"},{"name":"table","type":"string"},
			{"name":"txId","type":["null","long"]},{"name":"lsn","type":["null","long"]},{"name":"xmin","type":["null","long"]},
			{"name":"origin","type":["null","string"]},{"name":"origin_lsn","type":["null","long"]}]}},
		{"name":"transaction","type":"null"},{"name":"op","type":"string"},
		{"name":"ts_ms","type":["null","long"]},{"name":"ts_us","type":["null","long"]},{"name":"ts_ns","type":["null","long"]}]}`
)

// convert rewrites the table that has a key, and partitions it by the new keys.
func (r *rig) convert(encode func(prefix string, isKey bool, plain []byte) []byte) {
	keyless := func(record *kgo.Record) bool { return record.Key == nil }
	r.a, r.b = slices.DeleteFunc(r.a, keyless), slices.DeleteFunc(r.b, keyless)
	r.both(func(prefix string, record *kgo.Record) {
		record.Key = encode(prefix, true, record.Key)
		if record.Value != nil {
			record.Value = encode(prefix, false, record.Value)
		}
		record.Partition = int32(kgo.StickyKeyPartitioner(nil).ForTopic("").Partition(record, 3))
	})
}

func withSchema(prefix string, isKey bool, plain []byte) []byte {
	schema := map[bool]string{true: keySchema, false: valueSchema}[isKey]
	return fmt.Appendf(nil, `{"schema":%s,"payload":%s}`, strings.ReplaceAll(schema, "PREFIX", prefix), plain)
}

// avro converts the logs, and starts a registry. edits are replacements in the second side's schemas.
func (r *rig) avro(edits ...string) {
	schemas := []string{""}
	r.convert(func(prefix string, isKey bool, plain []byte) []byte {
		schema := strings.ReplaceAll(map[bool]string{true: avroKey, false: avroValue}[isKey], "PREFIX", prefix)
		if prefix == r.Prefixes[1] {
			schema = strings.NewReplacer(edits...).Replace(schema)
		}
		if !slices.Contains(schemas, schema) {
			schemas = append(schemas, schema)
		}
		codec, err := goavro.NewCodecForStandardJSON(schema)
		must(r.T, err)
		native, _, err := codec.NativeFromTextual(plain)
		must(r.T, err)
		encoded, err := codec.BinaryFromNative(binary.BigEndian.AppendUint32([]byte{0}, uint32(slices.Index(schemas, schema))), native)
		must(r.T, err)
		return encoded
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		id, _ := strconv.Atoi(path.Base(request.URL.Path))
		switch user, password, _ := request.BasicAuth(); {
		case password != "secret":
			http.Error(w, user+password, http.StatusUnauthorized)
		case id >= len(schemas):
			http.NotFound(w, request)
		default:
			_ = json.NewEncoder(w).Encode(map[string]string{"schema": schemas[id]})
		}
	}))
	r.Cleanup(server.Close)
	r.SchemaRegistry = strings.Replace(server.URL, "//", "//me:secret@", 1)
}

func TestFormats(t *testing.T) {
	cases{
		"JSON with schemas": func(r *rig) {
			r.convert(withSchema)
			r.equal(11)
		},
		"schema members": func(r *rig) {
			r.convert(withSchema)
			r.replace(r.b[0], `"int32"`, `"int64"`)
			r.replace(r.b[1], `keyed.Envelope`, `keyed.Other`)
			r.replace(r.a[2], `"default":"x"`, `"default":"dbz.x"`)
			r.replace(r.b[2], `"default":"x"`, `"default":"trial.x"`)
			r.replace(r.b[3], `"payload":`, `"payload": `)
			r.differs(4, "value schema.fields.after.fields.id.type differs", `"<prefix>.public.keyed.Other"`,
				"value schema.fields.after.fields.v.default differs", "value has equal members")
		},
		"a schema on one side": func(r *rig) {
			r.b[create4].Value = withSchema("trial", false, r.b[create4].Value)
			r.differs(1, "value schema differs")
		},
		"a key with a schema that is not where it hashes to": func(r *rig) {
			r.convert(withSchema)
			r.b[10].Partition = (r.a[10].Partition + 1) % 3
			if hashed := int32(kgo.StickyKeyPartitioner(nil).ForTopic("").Partition(r.b[10], 3)); hashed == r.b[10].Partition {
				r.b[10].Partition = (hashed + 1) % 3
			}
			r.differs(1, "the partition differs")
		},
		"strings and bytes": func(r *rig) {
			plain := func(prefix string, values ...string) (l log) {
				for _, value := range values {
					l = append(l, &kgo.Record{Topic: prefix + ".outbox", Key: []byte("Struct{id=1}"), Value: []byte(value), Timestamp: epoch})
				}
				return l
			}
			r.a, r.b = plain("dbz", "\x00\x00\x00\x00\x01same", "lost", "b"), plain("trial", "\x00\x00\x00\x00\x01same", "b")
			r.differs(1, "key Struct{id=1}: only dbz has this record\n dbz.outbox partition 0 offset 1: lost")
			r.a, r.b = plain("dbz", "\xff\x01"), plain("trial", "")
			r.differs(2, "value differs", "(empty)", `\xff\x01`)
		},
		"Avro": func(r *rig) {
			r.avro()
			r.equal(11)
		},
		"Avro values": func(r *rig) {
			r.replace(r.a[create4], `"n":4`, `"n":4,"tags":{"a":[1,2]}`)
			r.replace(r.b[create4], `"v":"four","n":4`, `"v":null,"n":4,"tags":{"a":[1,2.5]}`)
			r.avro()
			r.differs(2, `key {"id":4}: value.after.v differs`, `: "four"`, "value.after.tags.a[1] differs", ": 2.5")
		},
		"Avro schemas": func(r *rig) {
			r.avro("int16", "int8")
			r.differs(9, "value schema.fields.before.type[1].fields.n.type.connect.type differs")
		},
		"Avro with no registry": func(r *rig) {
			r.avro()
			r.SchemaRegistry = ""
			r.fails("looks like Avro", "--schema-registry URL")
		},
		"Avro with the wrong password": func(r *rig) {
			r.avro()
			r.SchemaRegistry = strings.Replace(r.SchemaRegistry, "secret", "secret2", 1)
			r.fails("HTTP 401", "!secret")
		},
		"Avro of an unknown schema": func(r *rig) {
			r.avro()
			r.b[4].Value[4] = 99
			r.fails("schema id 99: the schema registry has no such schema", "!secret")
		},
		"Avro cut short": func(r *rig) {
			r.avro()
			r.b[4].Value = r.b[4].Value[:20]
			r.fails("does not fit")
		},
	}.run(t)
}

func TestPrefixInSchemaNames(t *testing.T) {
	for spelling, prefix := range map[string]string{
		"a_b": "a-b", "a_u002db_u005fc": "a-b_c", "_1a": "1a", "x1a": "1a", "_u00311a": "11a", "event": "event",
	} {
		t.Run(spelling, func(t *testing.T) {
			r := newRig(t, "shop-old", prefix)
			r.convert(func(own string, isKey bool, plain []byte) []byte {
				return withSchema(map[string]string{"shop-old": "shop_old", prefix: spelling}[own], isKey, plain)
			})
			r.equal(11)
		})
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(` {"a": [1, {"b":"\u0041"}], "a":null} `))
	f.Add([]byte("\x02\x08\x02\x02x\x08\x01\x06\x02a\x00\x00\x00"))
	avro := newAvroSchema(avroValue, nil)
	f.Fuzz(func(t *testing.T, raw []byte) {
		tree := parseBytes(raw)
		nameFields(tree) // parses all of it
		trees := []*node{tree}
		if tree, err := avro.decode(raw); err == nil {
			trees = append(trees, tree)
		}
		for _, tree := range trees {
			if got := tree.appendMasked(nil); string(got) != string(raw) {
				t.Errorf("%q came back as %q", raw, got)
			}
		}
	})
}
