package column

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// Declared has the column types that a user has given, by SCHEMA.TABLE and column name.
type Declared map[[2]string]Declaration

// Declaration is a column's type, and the schema to assume for values that come without a schema.
type Declaration struct {
	Type   envelope.Type
	Schema *schemas.Schema
}

// ParseDeclared reads CSV lines of the form SCHEMA.TABLE,COLUMN,TYPE. The first line may be a header.
func ParseDeclared(content []byte) (Declared, error) {
	reader, declared := csv.NewReader(bytes.NewReader(content)), Declared{}
	reader.FieldsPerRecord, reader.TrimLeadingSpace, reader.Comment = -1, true, '#'
	if first, _, _ := bytes.Cut(bytes.TrimSpace(content), []byte("\n")); bytes.Count(first, []byte(";")) >= 2 {
		reader.Comma = ';'
	} else if bytes.Count(bytes.TrimSpace(first), []byte("\t")) >= 2 {
		reader.Comma, reader.TrimLeadingSpace = '\t', false
	}
	for first := true; ; {
		fields, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return declared, nil
		} else if err != nil {
			return nil, err
		}
		line, _ := reader.FieldPos(0)
		switch {
		case strings.TrimSpace(strings.Join(fields, "")) == "":
			continue
		case len(fields) < 3:
			return nil, fmt.Errorf("line %d: write SCHEMA.TABLE,COLUMN,TYPE", line)
		}
		// The comma of numeric(10,2) needs no quotes.
		name, text := [2]string{strings.TrimSpace(fields[0]), strings.TrimSpace(fields[1])}, strings.Trim(strings.Join(fields[2:], ","), ", \t")
		d, known := declare(text)
		_, twice := declared[name]
		switch qualified := strings.Contains(name[0], "."); {
		case first && !qualified && !known:
		case !qualified:
			return nil, fmt.Errorf("line %d: write the table as SCHEMA.TABLE", line)
		case !known:
			return nil, check.Errorf("line %d: type %.80q is not known", line, text).
				WithFix("write it as Postgres does, or write text for an enum, or json for a structure")
		case twice && Describe(d.Type) != Describe(declared[name].Type):
			return nil, check.Errorf("line %d: column %s of %s has another type already", line, name[1], name[0]).WithFix("remove one")
		default:
			declared[name] = d
		}
		first = false
	}
}

// typePattern splits a type such as timestamp(3) with time zone into its parts.
var typePattern = regexp.MustCompile(`^([a-z0-9_ ]+?) ?(?:\( ?(\d{1,4}) ?(?:, ?(-?\d{1,4}) ?)?\))?( with(?:out)? time zone)?$`)

// simple has the types whose schema needs no more than a type and a name.
var simple = func() map[string]schemas.Schema {
	all := map[string]schemas.Schema{}
	for names, s := range map[string]schemas.Schema{
		"boolean,bool": {Type: schemas.TypeBoolean},
		"smallint,int2,tinyint,integer,int,int4,serial":                        {Type: schemas.TypeInt32},
		"bigint,int8,bigserial,oid,interval":                                   {Type: schemas.TypeInt64},
		"real,float4,double precision,double,float8,float":                     {Type: schemas.TypeFloat64},
		"text,varchar,character varying,char,character,bpchar,citext,name,xml": {Type: schemas.TypeString},
		"inet,cidr,macaddr,macaddr8,ltree,timetz,time with time zone":          {Type: schemas.TypeString},
		"int4range,int8range,numrange,daterange,tsrange,tstzrange,tsvector":    {Type: schemas.TypeString},
		"bytea,binary,varbinary,blob,bit,bit varying,varbit":                   {Type: schemas.TypeBytes},
		"uuid":                                 {Type: schemas.TypeString, Name: debezium + "data.Uuid"},
		"json,jsonb,hstore,point":              {Type: schemas.TypeString, Name: debezium + "data.Json"},
		"date":                                 {Type: schemas.TypeInt32, Name: debezium + "time.Date"},
		"timestamptz,timestamp with time zone": {Type: schemas.TypeString, Name: debezium + "time.ZonedTimestamp"},
	} {
		for name := range strings.SplitSeq(names, ",") {
			all[name] = s
		}
	}
	return all
}()

// declare reads a type's name. It assumes values in the form that Debezium's Postgres connector writes by default.
func declare(text string) (d Declaration, known bool) {
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	if element, isArray := strings.CutSuffix(text, "[]"); isArray {
		d, known = declare(element)
		return Declaration{envelope.Type{Kind: envelope.JSON}, &schemas.Schema{Type: schemas.TypeArray, Optional: true, Value: d.Schema}}, known
	}
	parts := typePattern.FindStringSubmatch(strings.Replace(text, "money", "numeric(19,2)", 1))
	if parts == nil {
		return d, false
	}
	name, size, scale := parts[1]+strings.TrimSuffix(parts[4], " without time zone"), parts[2], cmp.Or(parts[3], "0")
	s, known := simple[name]
	switch digits, _ := strconv.Atoi(cmp.Or(size, "6")); {
	case name == "bit" && (size == "" || size == "1"):
		s = simple["boolean"]
	case (name == "numeric" || name == "decimal") && size == "":
		s = schemas.Schema{Type: schemas.TypeStruct, Name: variableDecimal, Fields: []schemas.Field{
			schemas.Required("scale", schemas.TypeInt32), schemas.Required("value", schemas.TypeBytes),
		}}
	case name == "numeric" || name == "decimal":
		s = schemas.Schema{Type: schemas.TypeBytes, Name: schemas.DecimalName, Parameters: []schemas.Parameter{
			{Name: "scale", Value: scale}, {Name: "connect.decimal.precision", Value: size},
		}}
	case (name == "time" || name == "timestamp") && digits <= 9:
		unit := [...]string{"", "Micro", "Nano"}[max(digits-1, 0)/3]
		s = schemas.Schema{Type: schemas.TypeInt64, Name: debezium + "time." + unit + "T" + name[1:]}
	case !known:
		return d, false
	}
	s.Optional = true
	return Declaration{TypeOf(&s, "postgresql"), &s}, true
}
