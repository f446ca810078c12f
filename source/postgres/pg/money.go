package pg

import (
	"context"
	"fmt"
	"strconv"
	"sync"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

// Postgres stores money as a count of the smallest unit, and lc_monetary alone says
// what that is. Under PinOutput the count always prints as dollars and cents.
const (
	moneyOID       = 790
	moneyArrayOID  = 791
	moneyPrecision = 19
)

// firstUserOID is the lowest OID that does not belong to a built-in object.
const firstUserOID = 16384

// IsMoney reports whether the type is money, or a domain over it.
func (t Type) IsMoney() bool { return t.BaseOID == moneyOID && !t.Array }

// HoldsMoney reports whether the type's values are or have amounts of money.
func (t Type) HoldsMoney() bool { return t.IsMoney() || t.MoneyLayout != "" }

// resolveMoney records in each type where its values hold money, and in what currency.
func resolveMoney(ctx context.Context, conn *pgx.Conn, types []Type) error {
	var bases []uint32
	for _, t := range types {
		if t.BaseOID == moneyArrayOID || (t.BaseOID >= firstUserOID && !t.Enum) {
			bases = append(bases, t.BaseOID)
		}
	}
	containers, err := readContainers(ctx, conn, bases)
	if err != nil {
		return err
	}
	// A currency that cannot be read must not stop a database that holds no money.
	currencyOf := sync.OnceValues(func() (currency, error) { return readCurrency(ctx, conn) })
	for i := range types {
		t := &types[i]
		if layout := containers.moneyLayout(t.BaseOID); t.Array {
			t.MoneyLayout = envelope.ArrayOf(layout)
		} else if !t.IsMoney() {
			t.MoneyLayout = layout
		}
		if t.HoldsMoney() {
			c, err := currencyOf()
			if err != nil {
				return err
			}
			t.MoneyDigits, t.Dollars = c.digits, c.dollars
		}
	}
	return nil
}

type currency struct {
	// digits is the number of digits after the decimal point.
	digits int
	// dollars is set if the currency prints just as it does under PinOutput.
	dollars bool
}

// readCurrency returns the currency of the lc_monetary that the session began with.
func readCurrency(ctx context.Context, conn *pgx.Conn) (c currency, err error) {
	results, err := conn.PgConn().Exec(ctx, "RESET lc_monetary; SELECT scale(0::money::numeric), 0::money::text; "+PinOutput).ReadAll()
	if HasCode(err, pgerrcode.UntranslatableCharacter) {
		return c, check.Errorf("a table has money, in a currency that the database's encoding cannot represent: %w", err).
			WithFix("give the role another lc_monetary")
	}
	if err != nil {
		return c, fmt.Errorf("read the source's currency: %w", err)
	}
	row := results[1].Rows[0]
	c.dollars = string(row[1]) == "$0.00"
	c.digits, err = strconv.Atoi(string(row[0]))
	return c, err
}

// A container is a type whose values are made of those of other types.
type container struct {
	OID uint32
	// Kind is the type's typtype. An array has that of a base type.
	Kind  string
	Parts []uint32
}

type containers map[uint32]container

const containersQuery = `
SELECT t.oid, t.typtype::text, CASE t.typtype
  WHEN 'd' THEN ARRAY[t.typbasetype]
  WHEN 'c' THEN ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)
  WHEN 'r' THEN ARRAY(SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid)
  WHEN 'm' THEN ARRAY(SELECT rngtypid FROM pg_range WHERE rngmultitypid = t.oid)
  ELSE ARRAY(SELECT t.typelem WHERE t.typoutput = 'array_out'::regproc) END
FROM pg_type t WHERE t.oid = ANY($1)`

// readContainers reads the given types, and recursively the types that they are made of.
func readContainers(ctx context.Context, conn *pgx.Conn, oids []uint32) (containers, error) {
	all := containers{}
	for len(oids) > 0 {
		found, err := Collect[container](ctx, conn, containersQuery, oids)
		if err != nil {
			return nil, fmt.Errorf("read the parts of the source's types: %w", err)
		}
		oids = nil
		for _, c := range found {
			if _, known := all[c.OID]; !known {
				all[c.OID], oids = c, append(oids, c.Parts...)
			}
		}
	}
	return all, nil
}

func (all containers) moneyLayout(oid uint32) envelope.MoneyLayout {
	if oid == moneyOID {
		return envelope.Amount
	}
	c := all[oid]
	if len(c.Parts) == 0 {
		return ""
	}
	parts := make([]envelope.MoneyLayout, len(c.Parts))
	for i, part := range c.Parts {
		parts[i] = all.moneyLayout(part)
	}
	switch c.Kind {
	case "d":
		return parts[0]
	case "c":
		return envelope.CompositeOf(parts...)
	case "r":
		return envelope.RangeOf(parts[0])
	case "m":
		return envelope.MultirangeOf(parts[0])
	default:
		return envelope.ArrayOf(parts[0])
	}
}

// MirroredDecimal returns an expression for a value as a mirror's decimal column has it, which differs only for money.
// A stored type does not tell a domain over money from one over numeric, so the expression suits both.
func MirroredDecimal(column string, t envelope.Type) string {
	const pinnedDigits = 2
	if t.Precision != moneyPrecision || t.Scale == pinnedDigits {
		return column
	}
	return fmt.Sprintf("round(%s::numeric * 10::numeric ^ (scale(%[1]s::numeric) - %d), %[2]d)", column, t.Scale)
}
