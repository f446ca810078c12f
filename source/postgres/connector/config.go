package connector

import (
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/source/internal/access"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// config is a connector's configuration, checked and ready to run. It implements debezium.Configured.
type config struct {
	debezium.Common
	address *pgx.ConnConfig
	// bastion is empty unless the address is one behind an SSH bastion.
	bastion string
	// initial are the statements that each connection for queries starts with.
	initial []string

	slot                pg.NewSlot
	dropSlot, movesSlot bool
	trustSlot           bool
	slotRetries         int
	ceiling             uint64
	slotRetryDelay      time.Duration
	pluginOptions       []pg.PluginOption
	xminInterval        time.Duration
	readOnly            bool
	prefixes            debezium.Filter
	publication         publicationConfig

	// insertsOnly and incompleteKeys match the tables for which the user accepts that the log lacks updates and
	// deletes, or a part of the key.
	insertsOnly, incompleteKeys debezium.Patterns
	skipsFailures               bool
}

const ceilingKey = "tailrace.slot.wal.ceiling.mb"

var slotName = regexp.MustCompile(`^[a-z0-9_]{1,63}$`)

func newConnector(v properties.Values) plugin.Connector {
	c := &config{
		Common: debezium.ReadCommon(v, debezium.Schemas), initial: debezium.SplitStatements(v.Text("database.initial.statements")),
		slot:     pg.NewSlot{Name: v.Text("slot.name"), Failover: v.Bool("slot.failover")},
		dropSlot: v.Bool("slot.drop.on.stop"), movesSlot: v.Text("lsn.flush.mode") != "manual" && (v.Bool("flush.lsn.source") || v.Has("lsn.flush.mode")),
		trustSlot:   v.Text("offset.mismatch.strategy") == "trust_slot" || v.Text("offset.mismatch.strategy") == "trust_greater_lsn",
		slotRetries: v.AtLeast("slot.max.retries", 0), slotRetryDelay: v.Millis("slot.retry.delay.ms"),
		pluginOptions: readPluginOptions(v), xminInterval: v.Millis("xmin.fetch.interval.ms"), readOnly: v.Bool("read.only"),
		prefixes: debezium.ReadFilter(v, "message.prefix"), publication: readPublicationConfig(v),
		insertsOnly: debezium.ReadPatterns(v, insertsOnlyKey), incompleteKeys: debezium.ReadPatterns(v, incompleteKeyKey),
		skipsFailures: v.Text("event.processing.failure.handling.mode") != "fail",
	}
	reach := access.ReadProperties(v, v.Text(factoryKey) == iamFactory)
	c.address, c.bastion = readAddress(v, reach), reach.Bastion()
	c.ceiling = uint64(v.AtLeast(ceilingKey, 0)) << 20
	if c.ceiling > 0 && !c.Settings().Snapshot.OnGap {
		v.Fail(ceilingKey, "drops the slot, after which the connector needs a new snapshot").WithFix("set snapshot.mode=when_needed too")
	}
	if !slotName.MatchString(c.slot.Name) {
		v.Fail("slot.name", "is %.80q", c.slot.Name).WithFix("use up to 63 lower-case letters, digits and underscores")
	}
	style := &c.Settings().Records.Style
	style.Hstore, style.Interval = v.Text("hstore.handling.mode"), v.Text("interval.handling.mode")
	style.MoneyDigits, style.KeepUnknown = new(min(v.AtLeast("money.fraction.digits", 0), 1000)), v.Bool("include.unknown.datatypes")
	return c
}

// Conflict implements plugin.Connector.
func (c *config) Conflict(other plugin.Connector) string {
	o, ok := other.(*config)
	switch {
	case !ok || o.bastion != c.bastion || o.address.Host != c.address.Host || o.address.Port != c.address.Port:
		return ""
	case o.slot.Name == c.slot.Name:
		return "slot " + c.slot.Name + " at " + net.JoinHostPort(c.address.Host, strconv.Itoa(int(c.address.Port)))
	case o.address.Database == c.address.Database && o.publication.name == c.publication.name &&
		o.publication.mode == "filtered" && c.publication.mode == "filtered" && !c.Settings().SameTables(o.Settings()):
		return "publication " + c.publication.name + ", from which each would remove the other's tables"
	default:
		return ""
	}
}

func readPluginOptions(v properties.Values) []pg.PluginOption {
	options := []pg.PluginOption{{Name: "messages", Value: "true"}}
	for param := range strings.SplitSeq(v.Text("slot.stream.params"), ";") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(param), "="); strings.TrimSpace(name) {
		case "":
		case "origin":
			options = append(options, pg.PluginOption{Name: "origin", Value: strings.TrimSpace(value)})
		default:
			v.Fail("slot.stream.params", "%.80q is not supported, since it would change what pgoutput sends", name).
				WithFix("use only origin")
		}
	}
	return options
}
