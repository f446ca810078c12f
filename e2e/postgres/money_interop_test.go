//go:build interop

package postgres

import (
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// useCurrency sets that of a database, and of the test's session.
func useCurrency(source *rig.Source, locale string) {
	source.Exec("ALTER DATABASE "+source.Name+" SET lc_monetary = '"+locale+"'", "SET lc_monetary = '"+locale+"'")
}

const prices = `CREATE DOMAIN fee AS money; CREATE DOMAIN weight AS numeric(19,4);
	CREATE TABLE t (m money PRIMARY KEY, f fee, w weight DEFAULT 1.5);
	INSERT INTO t VALUES (1234, -5), (0, NULL), ((-9223372036854775808)::numeric * 10::numeric ^ -scale(0::money::numeric), 1)`

func TestMoneyIsMirroredInItsCurrency(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source := rig.NewSourceOn(t, rig.CurrencyServer(t), "")
		useCurrency(source, rig.Yen)
		source.Exec(prices)
		m := setup.Mirror(t, source)
		mustAgree := func() {
			t.Helper()
			m.Sync()
			if report := m.Verify().MustSucceed(t).Stdout; !strings.Contains(report, "rows fetched: 0") {
				t.Errorf("verify's sums differ: %s", report)
			}
		}
		m.Sync()
		source.Exec("ALTER TABLE t ADD late money DEFAULT 700", "INSERT INTO t VALUES (-1, 1000000); UPDATE t SET m = 7 WHERE m = 0::money")
		mustAgree()

		useCurrency(source, rig.Dinar)
		source.Exec("INSERT INTO t VALUES (2.005, -0.001)")
		mustAgree()
	})
}

func TestAnotherCurrencyIsNotVerifiedUntilItIsCopied(t *testing.T) {
	t.Parallel()
	source := rig.NewSourceOn(t, rig.CurrencyServer(t), "", prices)
	m := setups.Direct.Mirror(t, source)
	m.Start()
	m.AwaitEqual()
	useCurrency(source, rig.Yen)
	if result := m.Verify(); result.Code == 0 && m.Compare() != nil {
		t.Errorf("dollars passed for yen: %s", result.Stdout)
	}
	m.AwaitEqual()
}

func TestMoneyIsCapturedInItsCurrency(t *testing.T) {
	t.Parallel()
	source := rig.NewSourceOn(t, rig.CurrencyServer(t), "")
	useCurrency(source, rig.Yen)
	source.Exec(prices)
	c := fixture.ConnectorOn(t, source, "decimal.handling.mode=string").Start()
	source.Exec("INSERT INTO t VALUES (-1, 1000000)")
	c.CatchUp()
	c.MustHave("t", "m f", "r 1234 -5", "r 0 null", "r -9223372036854775808 1", "c -1 1000000")
}

func TestUnreadableCurrencyStopsOnlyMoney(t *testing.T) {
	t.Parallel()
	source := rig.NewSourceOn(t, rig.CurrencyServer(t), "ENCODING LATIN1 TEMPLATE template0", fixture.OneTable)
	useCurrency(source, rig.Euro) // Latin-1 has no euro sign
	m := setups.Direct.Mirror(t, source)
	m.Sync()
	source.Exec("ALTER TABLE t ADD m money")
	m.Once().MustFail(t, "currency", "lc_monetary")
}

// nestedMoney makes a table with money inside other types. With numeric for money, it makes the
// table's twin, which Postgres prints as a mirror should have it.
const nestedMoney = `CREATE SCHEMA $schema; SET search_path = $schema;
	CREATE DOMAIN fee AS $money; CREATE DOMAIN fees AS fee[]; CREATE TYPE band AS RANGE (subtype = $money);
	CREATE TYPE item AS (label text, price fee, history $money[]); CREATE TYPE cart AS (first item, rest item[], band band);
	CREATE TABLE t (id int PRIMARY KEY, list $money[], fees fees, item item, cart cart, band band, bands band_multirange); RESET search_path`

const nestedAmounts = `INSERT INTO $schema.t VALUES ($id, '[0:2]={1234,NULL,-5}', '{{1234567},{0}}', '("$12.34 ""each"", \\ ok",1234,"{1,-123456}")',
	ROW(ROW('$5.00', 500, '{123456,7}'), ARRAY[ROW(NULL, NULL, NULL), ROW('', -100000, '{}')]::$schema.item[], '[1,100000)'), '(,123456]', '{[1,2),[100000,)}')`

// withTwin runs SQL for schema public, and for schema twin with numeric in place of money.
func withTwin(source *rig.Source, sql, id string) {
	source.Exec(strings.NewReplacer("CREATE SCHEMA $schema;", "", "$schema", "public", "$money", "money", "$id", id).Replace(sql),
		strings.NewReplacer("$schema", "twin", "$money", "numeric", "$id", id).Replace(sql))
}

func mustHoldTwin(m *rig.Mirror) {
	var want []string
	for _, row := range m.Source.Query("SELECT id, to_json(fees), item, cart, band, bands FROM twin.t ORDER BY id") {
		want = append(want, strings.Join(row, " "))
	}
	m.MustHold("SELECT id, fees, item, cart, band, bands FROM public.t ORDER BY id", want...)
	m.MustHold("SELECT DISTINCT list::VARCHAR FROM public.t", `{"bounds":"[0:2]","elements":[1234,null,-5]}`)
}

func TestMoneyInsideOtherTypesIsInItsCurrency(t *testing.T) {
	t.Parallel()
	source := rig.NewSourceOn(t, rig.CurrencyServer(t), "")
	useCurrency(source, rig.Yen)
	withTwin(source, nestedMoney, "")
	withTwin(source, nestedAmounts, "1")
	upgraded, m := setups.Direct.Mirror(t, source), setups.ThroughKafka.Mirror(t, source)
	upgraded.Flags = append(upgraded.Flags, "--name", rig.UniqueName())
	rig.WithFirstRelease(t, func() { upgraded.Once().MustSucceed(t) })
	m.Once().MustSucceed(t)
	c := fixture.ConnectorOn(t, source, "include.unknown.datatypes=true", "table.include.list=public.t").Start()
	withTwin(source, nestedAmounts, "2")

	for _, m := range []*rig.Mirror{m, upgraded} {
		m.Once().MustSucceed(t)
		mustHoldTwin(m)
		m.Verify().MustSucceed(t)
	}
	c.CatchUp()
	cart := source.Value("SELECT replace(encode(convert_to(cart::text, 'UTF8'), 'base64'), E'\\n', '') FROM twin.t")
	c.MustHave("t", "cart", "r "+cart, "c "+cart)
	if header := fixture.ExactHeaders(c.Records(".public.t"))[1]; header != `{"after":{"list":"[0:2]={1234,NULL,-5}","fees":"{{1234567},{0}}"}}` {
		t.Errorf("the header of exact texts is %s", header)
	}
}

func TestThirdDigitOfMoneyReachesAMirrorOfTopics(t *testing.T) {
	t.Parallel()
	source := rig.NewSourceOn(t, rig.CurrencyServer(t), "")
	useCurrency(source, rig.Dinar)
	source.Exec("CREATE TABLE t (id int PRIMARY KEY, m money, list money[]); INSERT INTO t VALUES (1, 2.005, ARRAY[-0.001, 1.5])")
	c := rig.NewCapture(t, source, setups.ThroughKafka.Broker(t), source.Name).Tailrace().Start()
	m := fixture.MirrorOfTopics(t, setups.Direct, source, c.Broker)
	m.Once().MustSucceed(t)
	m.MustHold("SELECT m, list::VARCHAR FROM public.t", "2.005 [-0.001,1.500]")
}
