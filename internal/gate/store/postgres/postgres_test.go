package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/fencesim/fencesim/internal/gate/store"
	"github.com/fencesim/fencesim/internal/needs"
)

// A bench plays the driver's part on a real server.
type bench struct {
	testing.TB
	server *Server
	db     store.Database
}

func newBench(t testing.TB, url, schema string) *bench {
	t.Helper()
	server, err := Connect(url)
	b := &bench{TB: t, server: server}
	b.check(err)
	t.Cleanup(server.Close)
	b.db, err = server.Origin(t.Context())
	b.check(err)
	if did := b.run(b.query(b.connect(), schema)); strings.Contains(string(did.Reply), "SERROR") {
		t.Fatalf("the schema: %q", did.Reply)
	}
	b.db.Close()
	b.db, err = server.Open(t.Context())
	b.check(err)
	t.Cleanup(b.db.Close)
	return b
}

func (b *bench) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) parse(s store.Session, messages ...pgproto3.Message) (all []store.Statement) {
	b.Helper()
	for input := encode(nil, messages...); len(input) > 0; {
		statement, size, err := s.Parse(input)
		b.check(err)
		if statement == nil {
			b.Fatalf("%q is incomplete", input)
		}
		all = append(all, statement)
		input = input[size:]
	}
	return all
}

func (b *bench) connect() store.Session {
	b.Helper()
	s := b.db.Accept()
	parameters := map[string]string{"user": b.server.user, "database": b.db.(*database).name}
	b.run(b.parse(s, &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: parameters})[0])
	return s
}

func (b *bench) query(s store.Session, sql string) store.Statement {
	return b.parse(s, &pgproto3.Query{String: sql})[0]
}

func (b *bench) private(statement store.Statement) bool {
	b.Helper()
	private, err := statement.Private(b.Context())
	b.check(err)
	return private
}

func (b *bench) run(statement store.Statement) store.Result {
	b.Helper()
	b.private(statement)
	result, err := statement.Run(b.Context())
	b.check(err)
	return result
}

// script runs queries to their ends, and returns the words of the last step.
func (b *bench) script(s store.Session, queries ...string) (did string) {
	b.Helper()
	for _, sql := range queries {
		statement := b.query(s, sql)
		result := b.run(statement)
		did = result.Did
		for result.Unfinished {
			result = b.run(statement)
		}
	}
	return did
}

func (b *bench) snapshot() store.Snapshot {
	b.Helper()
	snapshot, err := b.db.Snapshot(b.Context())
	b.check(err)
	slices.Sort(snapshot.Facts)
	return snapshot
}

func (b *bench) want(got, want string) {
	b.Helper()
	if !strings.Contains(got, want) {
		b.Errorf("got %q, want %q in it", got, want)
	}
}

const tables = `
CREATE TABLE t (id int PRIMARY KEY, log text); INSERT INTO t VALUES (1, ''), (2, '');
CREATE TABLE notes (note text);
CREATE FUNCTION take() RETURNS void LANGUAGE sql AS 'SELECT pg_advisory_lock(1)';
CREATE FUNCTION peek() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM t); END';
CREATE FUNCTION quiet_write() RETURNS void LANGUAGE plpgsql AS 'BEGIN INSERT INTO t VALUES (1); EXCEPTION WHEN OTHERS THEN END';
CREATE FUNCTION quiet_read() RETURNS void LANGUAGE plpgsql AS 'DECLARE n text; BEGIN SELECT note INTO STRICT n FROM notes; EXCEPTION WHEN OTHERS THEN END';
CREATE SEQUENCE tickets;
DO $$BEGIN EXECUTE format('ALTER DATABASE %I SET search_path = "$user", public, mine', current_database()); END$$;`

// The subtests share one server, since to start one costs more than all of them.
func TestOnAServer(t *testing.T) {
	url := needs.Postgres(t)
	b := newBench(t, url, tables+timedTables)
	start := b.snapshot()
	for name, test := range map[string]func(*bench){
		"only what is shared is a step":          onlyWhatIsSharedIsAStep,
		"an autocommit is two steps":             anAutocommitIsTwoSteps,
		"a pipeline is a step for each":          aPipelineIsAStepForEach,
		"waiters keep their order and snapshot":  waitersKeepTheirOrderAndSnapshot,
		"to prepare is no step":                  toPrepareIsNoStep,
		"a refusal frees a name":                 aRefusalFreesAName,
		"a deadlock ends at once":                aDeadlockEndsAtOnce,
		"a session shows what it holds":          aSessionShowsWhatItHolds,
		"what could wait for a row meddles":      whatCouldWaitForARowMeddles,
		"what cannot be followed is a gap":       whatCannotBeFollowedIsAGap,
		"the set-up's settings apply":            theSettingsOfTheSetUpApply,
		"a sequence always takes the same steps": aSequenceAlwaysTakesTheSameSteps,
		"all SQL sees the clock":                 allSQLSeesTheClock,
		"the real clock is a gap":                theRealClockIsAGap,
		"values change in every format":          valuesChangeInEveryFormat,
		"a stranger is turned away":              aStrangerIsTurnedAway,
		"no timeout runs by the real clock":      noTimeoutRunsByTheRealClock,
		"a waiter times out":                     aWaiterTimesOut,
		"an idle holder loses its lock":          anIdleHolderLosesItsLockBeforeItsWaiterTimesOut,
		"a timeout inside a query is a gap":      aTimeoutInsideAQueryIsAGap,
	} {
		t.Run(name, func(t *testing.T) {
			b := &bench{t, b.server, b.db}
			test(b)
			b.check(b.db.Restore(t.Context(), start))
		})
	}
	t.Run("any schema comes back", func(t *testing.T) { anySchemaComesBack(newBench(t, url, ordinary)) })
	t.Run("dead rows change no plan", func(t *testing.T) { deadRowsChangeNoPlan(newBench(t, url, tables)) })
	t.Run("a large table is read once it is written", func(t *testing.T) { everyWriteRaisesItsFlag(newBench(t, url, seeded)) })
	t.Run("also without a superuser", func(t *testing.T) {
		b.check(b.server.administer("CREATE ROLE plain LOGIN CREATEDB"))
		anySchemaComesBack(newBench(t, url+"&user=plain", ordinary))
		allSQLSeesTheClock(newBench(t, url+"&user=plain", timedTables))
		everyWriteRaisesItsFlag(newBench(t, url+"&user=plain", seeded))
	})
}

func onlyWhatIsSharedIsAStep(b *bench) {
	s := b.connect()
	for sql, private := range map[string]bool{
		"-- ping": true, "SELECT 1": true, "/* app */ BEGIN": true, "COMMIT": true, "SET search_path = public": true,
		"SELECT oid FROM pg_type WHERE typname = 't'": true, "DEALLOCATE _pg3_0": true, "SELECT pg_advisory_unlock_all(); RESET ALL": true,
		"TABLE t": false, "SELECT peek()": false, "SELECT take()": false, "SELECT pg_try_advisory_lock(2)": false,
		"SELECT quiet_write()": false, "SELECT quiet_read()": false,
		"SELECT nextval('tickets')": false, "EXECUTE mine": false, "no such words": false, "SELECT 1; DELETE FROM t": false,
	} {
		if got := b.private(b.query(s, sql)); got != private {
			b.Errorf("%s: private is %v", sql, got)
		}
	}
}

func anAutocommitIsTwoSteps(b *bench) {
	insert := b.query(b.connect(), "INSERT INTO notes VALUES ('x')")
	if first := b.run(insert); !first.Unfinished || first.Reply != nil || b.snapshot().Facts != nil {
		b.Errorf("the statement alone gave %+v", first)
	}
	second := b.run(insert)
	b.want(string(second.Reply), "INSERT 0 1\x00Z\x00\x00\x00\x05I")
	b.want(strings.Join(b.snapshot().Facts, ""), `notes {"note": "x"}`)
}

// One nextval in 32 is logged, and gives its transaction an id.
func aSequenceAlwaysTakesTheSameSteps(b *bench) {
	s := b.connect()
	pauses := map[bool]bool{}
	for range 34 {
		draw := b.query(s, "SELECT nextval('tickets')")
		unfinished := b.run(draw).Unfinished
		pauses[unfinished] = true
		if unfinished {
			b.run(draw)
		}
	}
	if len(pauses) > 1 {
		b.Error("it took one step, and at other times two")
	}
}

func aPipelineIsAStepForEach(b *bench) {
	one := func(sql string) []pgproto3.Message {
		bind := &pgproto3.Bind{ParameterFormatCodes: []int16{1}, Parameters: [][]byte{binary.BigEndian.AppendUint32(nil, 2)}, ResultFormatCodes: []int16{1}}
		return []pgproto3.Message{&pgproto3.Parse{Query: sql}, bind, &pgproto3.Execute{}}
	}
	s := b.connect()
	all := b.parse(s, slices.Concat(one("DELETE FROM t WHERE id = $1 RETURNING id"), one("SELECT 1 / ($1 - 2) FROM t"), one("SELECT $1::int"),
		[]pgproto3.Message{&pgproto3.Sync{}})...)
	b.want(b.run(all[0]).Did, "DELETE FROM t WHERE id = 2 RETURNING id ⇒ [2]")
	b.want(b.run(all[1]).Did, "division by zero")
	if last := b.run(all[2]); string(last.Reply) != "Z\x00\x00\x00\x05I" || b.snapshot().Facts != nil {
		b.Errorf("an error must skip the rest and take back the start, but the end was %+v", last)
	}
}

func waitersKeepTheirOrderAndSnapshot(b *bench) {
	holder := b.connect()
	waiters := []store.Session{b.connect(), b.connect(), b.connect()}
	for range 10 {
		b.script(holder, "DELETE FROM notes", "BEGIN", "UPDATE t SET log = '' WHERE id = 1", "INSERT INTO notes VALUES ('unseen')")
		var updates []store.Statement
		for i, s := range waiters {
			update := b.query(s, "UPDATE t SET log = log || '"+"abc"[i:i+1]+"' WHERE id = 1 RETURNING log, (SELECT count(*) FROM notes)")
			b.want(b.run(update).Did, "waits for a lock")
			updates = append(updates, update)
		}
		b.script(holder, "COMMIT")
		for i, update := range updates {
			if slices.ContainsFunc(updates[i+1:], func(later store.Statement) bool { return !later.Waits() }) {
				b.Fatal("a waiter has overtaken an older one")
			}
			b.want(b.run(update).Did, "[log="+"abc"[:i+1]+" count=0]")
			b.run(update)
		}
	}
}

func aRefusalFreesAName(b *bench) {
	s := b.connect()
	prepare := &pgproto3.Parse{Name: "again", Query: "TABLE notes"}
	b.run(b.parse(s, prepare, &pgproto3.Sync{})[0])
	_, err := b.parse(s, &pgproto3.Close{ObjectType: 'S', Name: "again"}, prepare, &pgproto3.Sync{})[0].Refuse(b.Context())
	b.check(err)
	if reply := b.run(b.parse(s, prepare, &pgproto3.Sync{})[0]).Reply; strings.Contains(string(reply), "already exists") {
		b.Errorf("the reply is %q", reply)
	}
}

func toPrepareIsNoStep(b *bench) {
	s, other := b.connect(), b.connect()
	prepare := func(name string) store.Statement {
		return b.parse(s, &pgproto3.Parse{Name: name, Query: "TABLE notes"}, &pgproto3.Sync{})[0]
	}
	for i, c := range []struct {
		before  string
		private bool
		sees    string
	}{
		{"BEGIN ISOLATION LEVEL REPEATABLE READ", true, "[1 repeatable read]"},
		{"BEGIN; INSERT INTO notes VALUES ('kept')", true, "[2 read committed]"},
		{"BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL work_mem = 99", false, "[0 repeatable read]"},
	} {
		b.script(s, c.before)
		statement := prepare(fmt.Sprint("p", i))
		if b.private(statement) != c.private {
			b.Errorf("after %s, private should be %t", c.before, c.private)
		}
		b.run(statement)
		b.script(other, "INSERT INTO notes VALUES ('later')")
		b.want(b.script(s, "SELECT count(*) || ' ' || current_setting('transaction_isolation') FROM notes"), c.sees)
		b.script(s, "ROLLBACK", "DELETE FROM notes")
	}
}

func aDeadlockEndsAtOnce(b *bench) {
	first, second := b.connect(), b.connect()
	b.script(first, "BEGIN", "DELETE FROM t WHERE id = 1")
	b.script(second, "BEGIN", "DELETE FROM t WHERE id = 2")
	waiting := b.query(first, "DELETE FROM t WHERE id = 2")
	b.run(waiting)
	b.want(b.script(second, "DELETE FROM t WHERE id = 1"), "deadlock detected (SQLSTATE 40P01)")
	b.want(b.run(waiting).Did, "⇒ 1 row")
	b.check(errors.Join(first.Close(b.Context()), second.Close(b.Context())))
}

func aSessionShowsWhatItHolds(b *bench) {
	s := b.connect()
	for script, want := range map[string]store.Holding{
		"BEGIN, TABLE t":                                      {},
		"BEGIN, SELECT FROM t FOR SHARE":                      {Unseen: true},
		"BEGIN, LOCK t IN SHARE MODE":                         {Unseen: true, Wide: true},
		"BEGIN ISOLATION LEVEL REPEATABLE READ, SELECT 1":     {Unseen: true, Follows: store.FollowsWrites},
		"BEGIN ISOLATION LEVEL SERIALIZABLE, TABLE t":         {Unseen: true, Follows: store.FollowsAll, Wide: true},
		"SELECT take()":                                       {Text: "ExclusiveLock:0:1:1", Wide: true},
		"SELECT take(), SELECT pg_advisory_unlock_all()":      {},
		"BEGIN, SELECT pg_advisory_xact_lock(1), /* */COMMIT": {},
	} {
		b.script(s, strings.Split(script, ", ")...)
		if got := s.Holds(); got != want {
			b.Errorf("after %s it holds %+v, want %+v", script, got, want)
		}
		b.check(s.Wipe(b.Context()))
	}
}

func whatCouldWaitForARowMeddles(b *bench) {
	const upsert = "INSERT INTO t VALUES (1) ON CONFLICT DO NOTHING"
	s := b.connect()
	meddles := func(sql string) bool {
		b.script(s, "BEGIN")
		defer func() { b.check(s.Wipe(b.Context())) }()
		return b.run(b.query(s, sql)).Meddles
	}
	for sql, want := range map[string]bool{
		"TABLE t":                                false,
		"SELECT peek()":                          false,
		"DELETE FROM t WHERE id = 9":             false,
		"DELETE FROM t WHERE id = 1":             true,
		"SELECT FROM t FOR KEY SHARE":            true,
		upsert:                                   true,
		"WITH added AS (" + upsert + ") TABLE t": true,
	} {
		if got := meddles(sql); got != want {
			b.Errorf("it is %v that %s meddles", got, sql)
		}
	}

	d := b.db.(*database)
	b.script(s, "CREATE FUNCTION make() RETURNS void LANGUAGE sql AS '"+upsert+"'")
	b.check(d.findConflicts(b.Context()))
	if !meddles("SELECT make()") {
		b.Error("an insert in a function does not meddle")
	}
	b.script(s, "DROP FUNCTION make")
}

func whatCannotBeFollowedIsAGap(b *bench) {
	s := b.connect()
	b.script(s, "BEGIN")
	b.want(b.run(b.query(s, "CREATE TABLE more ()")).Gap, "runs CREATE TABLE")
	b.want(b.run(b.query(s, "TABLE t; DELETE FROM t")).Gap, "several statements came as one query")
	b.want(b.run(b.query(s, "LISTEN jobs")).Gap, "listens for notifications")
	b.script(s, "BEGIN")
	b.want(b.snapshot().Gap, "begun inside another")
	b.check(s.Close(b.Context()))
	b.server.gap.Store(nil)

	around, err := b.server.connect(b.Context(), b.db.(*database).name, nil)
	b.check(err)
	defer around.Close(context.Background())
	b.db.(*database).schema.snapshots = 0
	b.want(b.snapshot().Gap, "goes around the proxy")
}

func theSettingsOfTheSetUpApply(b *bench) {
	b.want(string(b.run(b.query(b.connect(), "SHOW search_path")).Reply), `"$user", public, mine`)
}

func aStrangerIsTurnedAway(b *bench) {
	for _, parameters := range []map[string]string{{"user": "postgres", "database": b.db.(*database).name}, {"user": b.server.user, "database": "postgres"}} {
		result := b.run(b.parse(b.db.Accept(), &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: parameters})[0])
		if !result.Hangup || !strings.Contains(string(result.Reply), "28000") {
			b.Errorf("%v got %q", parameters, result.Reply)
		}
	}
}

const ordinary = `
CREATE TABLE shops (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, "odd name" text, twice int GENERATED ALWAYS AS (id % 7 * 2) STORED, tags text[], data jsonb, raw bytea);
CREATE TABLE visits (shop int REFERENCES shops DEFERRABLE INITIALLY DEFERRED, day int) PARTITION BY RANGE (day);
CREATE TABLE visits_all PARTITION OF visits DEFAULT;
CREATE SCHEMA books; CREATE TABLE books.ledger (shop int REFERENCES shops);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO books.ledger VALUES (NEW.id); RETURN NEW; END';
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''append only''; END';
CREATE TRIGGER note AFTER INSERT ON shops FOR EACH ROW EXECUTE FUNCTION note();
CREATE TRIGGER refuse BEFORE DELETE OR TRUNCATE ON books.ledger EXECUTE FUNCTION refuse();
ALTER TABLE books.ledger ENABLE ALWAYS TRIGGER refuse;
INSERT INTO shops ("odd name", tags, data, raw) VALUES (E'it''s \\ "é"', '{a,NULL}', '{"a": [1]}', '\x00ff');
INSERT INTO visits VALUES (1, 1);`

func anySchemaComesBack(b *bench) {
	start := b.snapshot()
	s := b.connect()
	b.script(s, "INSERT INTO shops DEFAULT VALUES", "DELETE FROM visits")
	changed := b.snapshot()
	if len(changed.Facts) != 3 {
		b.Fatalf("the changes are %q", changed.Facts)
	}
	b.db.(*database).schema.bloated = true
	for _, to := range []store.Snapshot{start, changed, start} {
		b.check(b.db.Restore(b.Context(), to))
		if got := b.snapshot(); !slices.Equal(got.Facts, to.Facts) {
			b.Errorf("got %q back, want %q", got.Facts, to.Facts)
		}
	}
	b.script(s, "INSERT INTO shops DEFAULT VALUES", "DELETE FROM visits")
	if got := b.snapshot(); !slices.Equal(got.Facts, changed.Facts) {
		b.Errorf("the triggers and sequences now give %q, and before gave %q", got.Facts, changed.Facts)
	}
	b.want(b.script(s, "DELETE FROM books.ledger"), "append only")
}

func deadRowsChangeNoPlan(b *bench) {
	start := b.snapshot()
	s := b.connect()
	const explain = "EXPLAIN SELECT * FROM notes"
	plan := b.script(s, explain)
	b.want(plan, "cost=")
	for i := range 100 {
		b.check(b.db.Restore(b.Context(), start))
		if now := b.script(s, "INSERT INTO notes SELECT 'x' FROM generate_series(1, 50)", explain); now != plan {
			b.Fatalf("after %d restores, %s has become %s", i, plan, now)
		}
	}
	b.want(b.script(s, "SELECT reloptions FROM pg_class, t WHERE relname = 'notes'"), "autovacuum_enabled=off")
}

func TestBadInputGetsAClearError(t *testing.T) {
	for input, want := range map[string]string{
		"Q\x7f\xff\xff\xff":       "over 64 MiB",
		"Q\x00\x00\x00\x01":       "impossible length",
		"F":                       "not supported",
		"Q\x00\x00\x00\x05x":      "malformed",
		"!GET / HTTP/1.1\r\n":     "does not begin as",
		"!\x00\x00\x00\x08abcd":   "only 3 is supported",
		"!\x16\x03\x01\x02\x00a.": "does not begin as",
	} {
		rest, fresh := strings.CutPrefix(input, "!")
		_, _, err := (&session{greeted: !fresh}).Parse([]byte(rest + "\x00"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", input, err, want)
		}
	}
	if _, err := Connect("postgres://me:hunter2%zz@[db/jobs"); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a malformed URL gave %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(false, encode(nil, &pgproto3.SSLRequest{}, &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "u"}}))
	f.Add(true, encode(nil, &pgproto3.Query{String: "SELECT 1"}, &pgproto3.CopyData{Data: []byte("1")}, &pgproto3.CopyDone{}, &pgproto3.Terminate{}))
	f.Add(true, encode(nil, &pgproto3.Parse{Query: "SELECT $1, $9", ParameterOIDs: []uint32{1007}},
		&pgproto3.Bind{ParameterFormatCodes: []int16{1}, Parameters: [][]byte{{1}, nil}}, &pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{}, &pgproto3.Sync{}))
	f.Fuzz(func(t *testing.T, greeted bool, input []byte) {
		s := (&database{server: &Server{}, name: "copy", types: pgtype.NewMap()}).Accept().(*session)
		s.greeted = greeted
		for len(input) > 0 {
			parsed, size, err := s.Parse(input)
			if err != nil || parsed == nil {
				return
			}
			if size <= 0 || size > len(input) {
				t.Fatalf("a statement of %d bytes in %d", size, len(input))
			}
			if st, ok := parsed.(*statement); ok {
				st.ChangeValues(func(text string) string { return text + "1" })
				st.resolve()
				for _, p := range st.parts {
					st.redirected(p)
				}
			}
			_ = parsed.String()
			input = input[size:]
		}
	})
}
