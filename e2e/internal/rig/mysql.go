package rig

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	_ "github.com/go-sql-driver/mysql" // which shares no code with the product's client
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
)

// The shared servers. Between them they have GTIDs and none, and a zone that is not UTC.
var (
	SharedMySQL   = sharedMySQL("8.4.2", "--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--default-time-zone=-03:30")
	SharedMariaDB = sharedMySQL(peer.MariaDB)
)

func sharedMySQL(release string, options ...string) func(testing.TB) *peer.MySQL {
	return shared(func(t testing.TB) (server *peer.MySQL, _ func() error, _ error) {
		err := onDatabaseHost(t, func(ip string) (err error) {
			server, err = peer.StartMySQL(context.Background(), ip, release, options...)
			return err
		})
		if err != nil {
			return nil, nil, err
		}
		return server, server.Stop, nil
	})
}

// OwnMySQL starts a server for one test.
func OwnMySQL(t testing.TB, release string, options ...string) *peer.MySQL {
	t.Helper()
	server, err := peer.StartMySQL(context.Background(), "127.0.0.1", release, options...)
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	return server
}

// MySQL is a database of MySQL or MariaDB that belongs to one test.
type MySQL struct {
	t      testing.TB
	Server *peer.MySQL
	Name   string
	db     *sql.DB
}

// NewMySQL makes one, and runs SQL in it.
func NewMySQL(t testing.TB, server *peer.MySQL, setup ...string) *MySQL {
	t.Helper()
	d := &MySQL{t: t, Server: server, Name: UniqueName()}
	admin := (&MySQL{t: t, Server: server}).Session()
	Eventually(t, func() error { return admin.Try("CREATE DATABASE " + d.Name) })
	admin.Exec("CREATE USER " + d.Name + " IDENTIFIED BY '" + mysqlPassword + "'; GRANT SELECT, RELOAD, SHOW DATABASES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO " + d.Name)
	must(t, admin.db.Close())
	d = d.Session()
	d.Exec(setup...)
	return d
}

const mysqlPassword = "hunter2"

// Session returns the same database on a connection of its own, which is in UTC, and takes zero dates.
func (d *MySQL) Session() *MySQL {
	db, err := sql.Open("mysql", "root@tcp("+d.Server.Address+")/"+d.Name+"?multiStatements=true&time_zone=%27%2B00:00%27&sql_mode=%27%27")
	must(d.t, err)
	db.SetMaxOpenConns(1)
	d.t.Cleanup(func() { _ = db.Close() })
	return &MySQL{d.t, d.Server, d.Name, db}
}

// On returns the database as another server has it.
func (d *MySQL) On(server *peer.MySQL) *MySQL {
	return (&MySQL{t: d.t, Server: server, Name: d.Name}).Session()
}

// IsMariaDB reports whether its server is.
func (d *MySQL) IsMariaDB() bool { return d.Server.Release == peer.MariaDB }

// URL is that of a user with just the grants that Debezium asks for.
func (d *MySQL) URL() string {
	return "mysql://" + d.Name + ":" + mysqlPassword + "@" + d.Server.Address + "/" + d.Name
}

// Source returns what a Mirror or a Capture takes.
func (d *MySQL) Source() *Source { return &Source{t: d.t, Name: d.Name, URL: d.URL(), mysql: d} }

// Try runs statements that the server may refuse.
func (d *MySQL) Try(statements string) error {
	_, err := d.db.ExecContext(context.Background(), statements)
	return err
}

// Exec runs each string, which may have several statements.
func (d *MySQL) Exec(scripts ...string) {
	d.t.Helper()
	for _, script := range scripts {
		if err := d.Try(script); err != nil {
			d.t.Fatalf("%.300s: %v", script, err)
		}
	}
}

// Query returns rows as the server prints them.
func (d *MySQL) Query(query string) (all [][]string) {
	d.t.Helper()
	rows, err := d.db.QueryContext(context.Background(), query)
	if err != nil {
		d.t.Fatalf("%.300s: %v", query, err)
	}
	defer rows.Close()
	columns, err := rows.Columns()
	must(d.t, err)
	for rows.Next() {
		values, into, row := make([]sql.NullString, len(columns)), make([]any, len(columns)), make([]string, len(columns))
		for i := range values {
			into[i] = &values[i]
		}
		must(d.t, rows.Scan(into...))
		for i, value := range values {
			row[i] = value.String
			if !value.Valid {
				row[i] = Null
			}
		}
		all = append(all, row)
	}
	must(d.t, rows.Err())
	return all
}

// MariaDBConnector is the class for that server.
const MariaDBConnector = "io.debezium.connector.mariadb.MariaDbConnector"

// Capture returns a connector's config for the database, and then the given properties.
func (d *MySQL) Capture(broker, prefix string, properties ...string) *Capture {
	class := "io.debezium.connector.mysql.MySqlConnector"
	if d.IsMariaDB() {
		class = MariaDBConnector
	}
	d.Exec("CREATE TABLE IF NOT EXISTS marks (id INT AUTO_INCREMENT PRIMARY KEY)")
	host, port, _ := net.SplitHostPort(d.Server.Address)
	name := UniqueName()
	c := &Capture{t: d.t, Source: d.Source(), Broker: broker, Config: map[string]string{
		"name": name, "connector.class": class, "topic.prefix": prefix, "database.include.list": d.Name,
		"database.hostname": host, "database.port": port, "database.user": d.Name, "database.password": mysqlPassword,
		"database.server.id":                  strconv.Itoa(1000 + rand.IntN(1<<30)),
		"schema.history.internal.kafka.topic": "history-" + name, "schema.history.internal.kafka.bootstrap.servers": broker,
		"poll.interval.ms": "10", "retriable.restart.connector.wait.ms": "100",
	}}
	for _, property := range properties {
		c.Set(strings.ReplaceAll(property, "${database}", d.Name))
	}
	return c
}

// awaitMark writes a row, and waits for its record, since no slot tells how far a connector is.
func (c *Capture) awaitMark(checkAlive func()) {
	c.t.Helper()
	c.Source.mysql.Exec("INSERT INTO marks VALUES ()")
	mark := regexp.MustCompile(`"id":` + c.Source.mysql.Query("SELECT LAST_INSERT_ID()")[0][0] + `\b`)
	Eventually(c.t, func() error {
		checkAlive()
		if !slices.ContainsFunc(c.Records("."+c.Source.Name+".marks"), func(r *kgo.Record) bool { return mark.Match(r.Key) }) {
			return errors.New("the connector has not caught up")
		}
		return nil
	})
}

// AwaitRecord waits for a table's topic to have a value with the given text.
func (c *Capture) AwaitRecord(table, text string) {
	c.t.Helper()
	Eventually(c.t, func() error {
		if !slices.ContainsFunc(c.Records("."+c.Source.Name+table), func(r *kgo.Record) bool { return strings.Contains(string(r.Value), text) }) {
			return errors.New("no record has " + text)
		}
		return nil
	})
}
