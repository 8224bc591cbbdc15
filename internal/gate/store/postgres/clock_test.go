package postgres

import (
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/fencesim/fencesim/internal/gate/store"
)

// redirections has "@" for the schema of clock.sql.
var redirections = map[string]string{
	`SELECT NOW ( ), pg_catalog.now(), "now"(), app.now(), now, now(1)`:   `SELECT @now ( ), @now(), @now(), app.now(), now, now(1)`,
	`DEFAULT CURRENT_TIMESTAMP(3) CHECK (d<=current_date)`:                `DEFAULT @"current_timestamp"(3) CHECK (d<=@"current_date"())`,
	`SELECT t.current_date, 1 AS localtime, "current_date"`:               ``,
	`SELECT age(f(a, b)), age(a, b), age FROM age`:                        `SELECT @age(f(a, b)), age(a, b), age FROM age`,
	`INSERT INTO age (n) VALUES ('now()', E'\'now()', $x$ now() $x$)`:     ``,
	"SELECT 1 -- now()\n/* now() /* ' */ now() */, now()":                 "SELECT 1 -- now()\n/* now() /* ' */ now() */, @now()",
	`CREATE FUNCTION f() AS $f$ EXECUTE 'SELECT ''a'', now()' $f$; $1`:    `CREATE FUNCTION f() AS $f$ EXECUTE 'SELECT ''a'', @now()' $f$; $1`,
	`DO LANGUAGE plpgsql 'BEGIN PERFORM ''x'', clock_timestamp(); END'`:   `DO LANGUAGE plpgsql 'BEGIN PERFORM ''x'', @clock_timestamp(); END'`,
	`CREATE FUNCTION now() RETURNS int AS $$ never closed now()`:          ``,
	`SELECT CAST(now() AS date), CAST(x AS text) FROM t WHERE m = 'now' `: `SELECT CAST(@now() AS date), CAST(x AS text) FROM t WHERE m = 'now' `,
	`CREATE VIEW v AS SELECT now() WHERE EXISTS (SELECT now())`:           `CREATE VIEW v AS SELECT @now() WHERE EXISTS (SELECT @now())`,
}

func TestOnlyReadingsOfTheClockAreRedirected(t *testing.T) {
	for sql, want := range redirections {
		got, literal := redirect(sql)
		if got = strings.ReplaceAll(got, " fencesim_time.", "@"); got != want && (want != "" || got != sql) || literal != "" {
			t.Errorf("%s\nbecame %s, with the literal %q", sql, got, literal)
		}
	}
	for _, sql := range []string{"SELECT 'now'::timestamptz", "SELECT date 'Today'", "WHERE a<'now'", "DEFAULT ('now'::text)::date"} {
		if _, literal := redirect(sql); literal == "" {
			t.Errorf("%s was not noticed", sql)
		}
	}
}

func FuzzRedirect(f *testing.F) {
	for sql := range redirections {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		once, _ := redirect(sql)
		if twice, _ := redirect(once); twice != once {
			t.Errorf("%q became %q, and then %q", sql, once, twice)
		}
	})
}

const timedTables = `
CREATE TABLE stamps (n int, made timestamptz DEFAULT now(), day date DEFAULT CURRENT_DATE, touched timestamp(0));
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.touched := LOCALTIMESTAMP; RETURN NEW; END$$;
CREATE TRIGGER touch BEFORE INSERT ON stamps FOR EACH ROW EXECUTE FUNCTION touch();
CREATE VIEW ages AS SELECT age(made), now() - made AS old FROM stamps;`

var leapDay = time.Date(2032, 2, 29, 12, 0, 0, 1e6, time.UTC)

func (b *bench) setClock(after time.Duration) {
	b.check(b.db.SetClock(b.Context(), leapDay.Add(after)))
}

func allSQLSeesTheClock(b *bench) {
	s, other := b.connect(), b.connect()
	b.script(s, "SET timezone = 'UTC'")
	b.setClock(0)
	b.want(b.script(s, "INSERT INTO stamps (n) VALUES (1) RETURNING *"), "made=2032-02-29 12:00:00.001+00 day=2032-02-29 touched=2032-02-29 12:00:00]")
	b.setClock(48 * time.Hour)
	b.want(b.script(s, "TABLE ages"), "[age=1 day 11:59:59.999 old=2 days]")
	b.want(b.script(s, "SELECT CURRENT_TIMESTAMP(0), current_time, localtime, now()::date"),
		"SELECT CURRENT_TIMESTAMP(0), current_time, localtime, now()::date ⇒ "+
			"[current_timestamp=2032-03-02 12:00:00+00 current_time=12:00:00.001+00 localtime=12:00:00.001 now=2032-03-02]")
	for sql, reads := range map[string]bool{"SELECT now()": true, "TABLE ages": true, "TABLE stamps": false} {
		statement := b.query(s, sql)
		if b.private(statement) || b.run(statement).Clock != reads || s.Holds() != (store.Holding{}) {
			b.Errorf("%s should be a step that holds nothing, and reads the clock: %t", sql, reads)
		}
	}

	// One jump falls after the BEGIN, and another while the statement waits for its row.
	b.setClock(0)
	b.script(s, "BEGIN")
	b.script(other, "BEGIN", "UPDATE stamps SET n = 2")
	b.setClock(time.Minute)
	b.want(s.Holds().Text, "begun 1m0s ago")
	update := b.query(s, "UPDATE stamps SET n = 3 RETURNING now()::time, statement_timestamp()::time, clock_timestamp()::time(0)")
	b.want(b.run(update).Did, "BEGIN")
	b.want(b.run(update).Did, "waits for a lock")
	b.setClock(time.Hour)
	b.script(other, "COMMIT")
	b.want(b.run(update).Did, "[now=12:00:00.001 statement_timestamp=12:01:00.001 clock_timestamp=13:00:00]")
	b.script(s, "ROLLBACK")
}

func theRealClockIsAGap(b *bench) {
	d := b.db.(*database)
	b.check(d.monitor.Exec(b.Context(), "CREATE FUNCTION foreign_now() RETURNS timestamptz LANGUAGE sql AS 'SELECT now()'").Close())
	b.check(d.findRealClocks(b.Context()))
	for sql, gap := range map[string]string{"SELECT 'now'::timestamp": "'now' as a time", "SELECT foreign_now()": "foreign_now reads the real clock"} {
		b.script(b.connect(), sql)
		b.want(b.snapshot().Gap, gap)
		b.server.gap.Store(nil)
	}
}

func valuesChangeInEveryFormat(b *bench) {
	s := b.connect()
	types := pgtype.NewMap()
	kinds := []uint32{pgtype.TimestamptzOID, pgtype.Int8OID, pgtype.JSONBOID, pgtype.TextOID}
	bind := &pgproto3.Bind{ParameterFormatCodes: []int16{pgtype.BinaryFormatCode}, ResultFormatCodes: []int16{pgtype.BinaryFormatCode}}
	for i, value := range []any{leapDay, 2032, "[2032]", "in 2032"} {
		encoded, err := types.Encode(kinds[i], pgtype.BinaryFormatCode, value, nil)
		b.check(err)
		bind.Parameters = append(bind.Parameters, encoded)
	}
	statement := b.parse(s, &pgproto3.Parse{Query: "SELECT $1, $2, $3, $4, 2032 FROM t LIMIT 1", ParameterOIDs: kinds}, bind, &pgproto3.Execute{}, &pgproto3.Sync{})[0]
	valued := statement.(store.Valued)
	valued.ChangeValues(strings.NewReplacer("2032", "2036").Replace)
	result := b.run(statement)
	if strings.Count(result.Saw, "2036") != 5 {
		b.Errorf("the server got %s", result.Saw)
	}
	var seen []string
	changed := valued.ChangeReply(result.Reply, strings.NewReplacer("2036", "2040").Replace)
	valued.ChangeReply(changed, func(text string) string {
		seen = append(seen, text)
		return text
	})
	b.want(strings.Join(seen, ", "), ", 2040, [2040], in 2040, 2040")
	b.want(seen[0], "2040-02-29")
}
