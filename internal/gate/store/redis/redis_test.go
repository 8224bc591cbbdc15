package redis

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fencesim/fencesim/internal/gate/store"
	"github.com/fencesim/fencesim/internal/needs"
)

// words makes a command of a line, in which ~ stands for a space inside a word.
func words(line string) (c command) {
	for word := range strings.FieldsSeq(line) {
		c = append(c, strings.ReplaceAll(word, "~", " "))
	}
	return c
}

func wire(commands ...command) []byte {
	var out bytes.Buffer
	for _, c := range commands {
		_ = c.write(&out)
	}
	return out.Bytes()
}

// A bench is database 1 of a user's server behind the store, and a way around the store to database 2.
type bench struct {
	testing.TB
	url    string
	server store.Server
	db     store.Database
	other  *link
}

func newBench(t testing.TB) *bench {
	b := &bench{TB: t, url: needs.Redis(t)}
	var err error
	b.server, err = Connect(t.Context(), b.url+"?db=1")
	b.check(err)
	t.Cleanup(b.server.Close)
	b.db, err = b.server.Open(t.Context())
	b.check(err)
	err = b.db.SetClock(t.Context(), time.Now())
	b.check(err)
	a, err := parseAddress(b.url + "?db=2")
	b.check(err)
	b.other, err = a.dial(t.Context(), 2)
	b.check(err)
	return b
}

func (b *bench) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// try sends a pipeline, whose commands are separated by semicolons, and returns the results of its steps
// and all the bytes that came back.
func (b *bench) try(s store.Session, pipeline string) (steps []store.Result, replies []byte, err error) {
	var input []byte
	for line := range strings.SplitSeq(pipeline, ";") {
		input = append(input, wire(words(line))...)
	}
	for len(input) > 0 {
		statement, size, err := s.Parse(input)
		b.check(err)
		input = input[size:]
		private, err := statement.Private(b.Context())
		if err != nil {
			return nil, nil, err
		}
		result, err := statement.Run(b.Context())
		if err != nil {
			return nil, nil, err
		}
		if !private {
			steps = append(steps, result)
		}
		replies = append(replies, result.Reply...)
	}
	return steps, replies, nil
}

// did sends a pipeline, and requires its steps to read as given.
func (b *bench) did(s store.Session, pipeline string, want ...string) {
	b.Helper()
	steps, _, err := b.try(s, pipeline)
	b.check(err)
	var got []string
	for _, step := range steps {
		got = append(got, step.Did)
	}
	if !slices.Equal(got, want) {
		b.Errorf("%s\n did %q\nwant %q", pipeline, got, want)
	}
}

// saw sends a pipeline, and returns what its last step saw.
func (b *bench) saw(s store.Session, pipeline string) string {
	b.Helper()
	steps, _, err := b.try(s, pipeline)
	b.check(err)
	return steps[len(steps)-1].Saw
}

func (b *bench) snapshot() store.Snapshot {
	b.Helper()
	snapshot, err := b.db.Snapshot(b.Context())
	b.check(err)
	snapshot.Facts = slices.Sorted(slices.Values(snapshot.Facts))
	return snapshot
}

// withoutWording leaves only the code of each error, as servers word the rest in their own ways.
func withoutWording(replies []byte) []byte {
	return regexp.MustCompile(`(?m)^(-[A-Z]+) .*`).ReplaceAll(replies, []byte("$1"))
}

func TestAClientGetsTheBytesThatTheServerWouldSend(t *testing.T) {
	b := newBench(t)
	for _, protocol := range []string{"2", "3"} {
		s := b.db.Accept()
		_, _, err := b.try(s, "HELLO "+protocol+" AUTH anyone anything")
		b.check(err)
		_, err = b.other.must(words("HELLO " + protocol))
		b.check(err)
		for _, pipeline := range []string{
			"FLUSHDB; PING; ECHO x; GET k; SET k 1; INCR k; SET k 2 NX; GET; LPUSH k x; NOSUCH x",
			"SET t v EX 100; TTL t; SET t v NX PX 5000; SET t w GET KEEPTTL; TTL t; PERSIST t; TTL t; TTL none",
			"SETEX t 50 v; TTL t; GETEX t EX 70; TTL t; EXPIRE t 20 GT; EXPIRE t -1; GET t; EXPIRE t x; SET t v EX 0",
			"SET t v EXAT 1; GET t; SET t v; PEXPIREAT t 1; GET t",
			"HSET h a 1 b 2; HGETALL h; SADD s 1 2; SMEMBERS s; SSCAN s 0; ZADD z 1.5 m; ZSCORE z m; ZRANGE z 0 -1 WITHSCORES",
			"RPUSH l a; BLPOP l 0; BLPOP l 0.01; XADD x 1-1 f v; XREAD BLOCK 0 STREAMS x 0",
			"MULTI; SET k 1; HGETALL h; INCR h; TTL k; EXEC; EXEC; MULTI; MULTI; WATCH k; SET k 9; DISCARD; GET k",
			"WATCH k; MULTI; GET k; EXEC; WATCH k; SET k 2; MULTI; GET k; EXEC; WATCH k; UNWATCH; MULTI; EXEC",
			"EVAL return~{#ARGV,ARGV[1],redis.call('GET',KEYS[1]),redis.sha1hex('')} 1 k x; EVAL return~redis.pcall('GET','h').err 0",
			"EVAL (function()~end)()~return~redis.status_reply('fine') 0; EVALSHA ffffffffffffffffffffffffffffffffffffffff 0",
			"SCRIPT LOAD return~7; EVALSHA " + sha("return 7") + " 0; SCRIPT EXISTS " + sha("return 7") + " " + sha("none"),
		} {
			var commands []command
			for line := range strings.SplitSeq(pipeline, ";") {
				commands = append(commands, words(line))
			}
			_, got, err := b.try(s, pipeline)
			b.check(err)
			want, err := b.other.do(commands...)
			b.check(err)
			if joined := slices.Concat(want...); !bytes.Equal(withoutWording(got), withoutWording(joined)) {
				t.Errorf("in RESP%s, %s\ngave %q\nwant %q", protocol, pipeline, got, []byte(joined))
			}
		}
	}
}

func TestOnlyWhatTouchesDataIsAStep(t *testing.T) {
	b := newBench(t)
	s := b.db.Accept()
	b.did(s, "HELLO 3; CLIENT SETINFO LIB-NAME x; CLIENT MAINT_NOTIFICATIONS ON; SELECT 4; INFO; PING; CONFIG GET maxmemory")
	b.did(s, `set k {"a":~1}; GET k`, `SET k '{"a": 1}' ⇒ OK`, `GET k ⇒ '{"a": 1}'`)
	b.did(s, "MULTI; DEL k; GET k; EXEC", "MULTI; DEL k; GET k; EXEC ⇒ [1, nil]")

	// A miss in the script cache and the EVAL that follows it are the same step as a hit.
	const step = "EVAL «return ARGV[1]» k x ⇒ x"
	hit := "EVALSHA " + sha("return ARGV[1]") + " 1 k x"
	b.did(s, hit+"; EVAL return~ARGV[1] 1 k x", step)
	b.did(s, "SCRIPT FLUSH; "+hit, step)

	// A client that waits inside its transaction lets other calls put commands into it.
	b.did(s, "MULTI", "MULTI ⇒ OK")
	b.did(s, "GET k", "GET k ⇒ QUEUED")
	b.did(s, "EXEC; PING", "EXEC ⇒ [nil]")
}

func TestAWatchIsPartOfTheState(t *testing.T) {
	b := newBench(t)
	watcher, writer := b.db.Accept(), b.db.Accept()
	holds := func(want string) {
		t.Helper()
		if got := watcher.Holds().Text; got != want {
			t.Errorf("it holds %q, want %q", got, want)
		}
	}
	b.saw(watcher, "SET k 1; WATCH k j k")
	b.saw(writer, "SET other 1; SET k 2 NX")
	holds("a watch on j k")
	b.saw(writer, "SET k 1") // This leaves the data as it was.
	holds("a watch that fails the next EXEC")
	b.did(watcher, "MULTI; SET k 3; EXEC", "MULTI; SET k 3; EXEC ⇒ nil")
	holds("")

	b.saw(watcher, "WATCH k; SET k 4; MULTI; DEL k")
	b.check(watcher.Close(t.Context()))
	holds("")
	b.did(writer, "WATCH j; MULTI; GET k; EXEC", "WATCH j ⇒ OK", "MULTI; GET k; EXEC ⇒ [4]")
}

func TestABlockingCommandWaitsOnlyWithoutATimeout(t *testing.T) {
	b := newBench(t)
	s := b.db.Accept()
	b.did(s, "BRPOP q 3600; BRPOP q 0; XREAD BLOCK 0 STREAMS x 0", "BRPOP q 3600 ⇒ nil", "BRPOP q 0 waits", "XREAD BLOCK 0 STREAMS x 0 waits")
	b.did(s, "LPUSH q job; BRPOP q 0", "LPUSH q job ⇒ 1", "BRPOP q 0 ⇒ [q, job]")
}

func TestASnapshotHoldsEveryTypeAndComesBack(t *testing.T) {
	b := newBench(t)
	s := b.db.Accept()
	empty := b.snapshot()
	b.saw(s, "SET s a~b; RPUSH l 2 1; HSET h y 2 x 1; SADD t m; ZADD z 1.5 m; SETBIT bits 0 1; "+
		"XADD x 1-1 f v; XGROUP CREATE x g 0; XREADGROUP GROUP g c STREAMS x >")
	full := b.snapshot()
	want := []string{
		"consumer x g c", "group x g 1-1", "hash h x 1", "hash h y 2", "list l [2, 1]", "pending x g 1-1 c 1", "set t m",
		"stream x [[1-1, [f, v]]] 1-1", `string bits "\x80"`, "string s 'a b'", "zset z m 1.5",
	}
	if !slices.Equal(full.Facts, want) || full.Gap != "" {
		t.Errorf("the facts are %q, with the gap %q", full.Facts, full.Gap)
	}
	b.did(s, "HGETALL h; SCAN 0 MATCH [hl] COUNT 1", "HGETALL h ⇒ [x, 1, y, 2]", "SCAN 0 MATCH '[hl]' COUNT 1 ⇒ [0, [h, l]]")

	b.check(b.db.Restore(t.Context(), empty))
	b.did(s, "DBSIZE; SET new 1", "DBSIZE ⇒ 0", "SET new 1 ⇒ OK")
	b.check(b.db.Restore(t.Context(), full))
	b.saw(s, "DEL none") // This makes the next snapshot ask the server.
	if again := b.snapshot(); !slices.Equal(again.Facts, want) {
		t.Errorf("it came back as %q", again.Facts)
	}
}

func TestRealTimeExpiresNothingButAJumpDoes(t *testing.T) {
	b := newBench(t)
	s := b.db.Accept()
	b.saw(s, "SET a v PX 1; PSETEX b 1 v; SET c v; MULTI; PEXPIRE c 1; EXEC; EVAL return~redis.call('set','d','v','px',2) 0")
	time.Sleep(10 * time.Millisecond)
	saved := b.snapshot()
	b.saw(s, "FLUSHDB")
	b.check(b.db.Restore(t.Context(), saved))
	time.Sleep(10 * time.Millisecond)
	if got := b.saw(s, "MULTI; PTTL a; PTTL b; PTTL c; PTTL d; EXEC"); got != "[1, 1, 1, 2]" {
		t.Errorf("the times to live are %s", got)
	}
	if len(saved.Timers) != 4 || !slices.Contains(saved.Facts, "expires d due 2ms") {
		t.Errorf("the timers are %v, and the facts are %q", saved.Timers, saved.Facts)
	}
	_, err := b.db.(store.Expiring).Expire(time.Millisecond)
	b.check(err)
	if got := b.saw(s, "MULTI; EXISTS a b c; PTTL d; EXEC"); got != "[0, 1]" {
		t.Errorf("after a jump, the keys and the time to live are %s", got)
	}
}

func TestCommandsAndScriptsSeeTheClock(t *testing.T) {
	b := newBench(t)
	s := b.db.Accept()
	b.check(b.db.SetClock(t.Context(), time.UnixMilli(2_000_000_000_007)))
	for pipeline, want := range map[string]string{
		"TIME":                             "[2000000000, 7000]",
		"EVAL return~redis.call('time') 0": "[2000000000, 7000]",
		"SET k v EXAT 2000000030; TTL k":   "30",
		"XADD a * n *; XADD a MAXLEN = 5 * n 2; XADD a NOMKSTREAM MINID 1 * n 3":     "2000000000007-2",
		"XADD b 3000000000000-4 n 1; EVAL return~redis.call('xadd','b','*','n',2) 0": "3000000000000-5",
		"XADD c 1-1 n *; XRANGE c - +":                                               "[[1-1, [n, *]]]",
	} {
		steps, _, err := b.try(s, pipeline)
		b.check(err)
		if got := steps[len(steps)-1].Saw; got != want || !steps[0].Clock {
			t.Errorf("%s gave %s, want %s; it read the clock: %t", pipeline, got, want, steps[0].Clock)
		}
	}
	steps, _, err := b.try(s, "GET k; XGROUP CREATE a g 0; XAUTOCLAIM a g me 30000 0")
	b.check(err)
	if steps[0].Clock || !strings.Contains(steps[2].Gap, "real clock") {
		t.Errorf("the steps are %v", steps)
	}
}

func TestAGateCannotReachOtherDatabases(t *testing.T) {
	b := newBench(t)
	_, err := b.other.must(words("SET precious 1"))
	b.check(err)
	for pipeline, refusal := range map[string]string{
		"FLUSHDB; FLUSHALL; DEL precious; SET k 1":       "",
		"EVAL redis.call('flushall') 0; PUBLISH news hi": "",
		"SWAPDB 1 2":                     "SWAPDB, which reaches beyond",
		"SET k 1; MULTI; MOVE k 2; EXEC": "MOVE, which reaches beyond",
		"SET k 1; COPY k k DB 2":         "COPY, which reaches beyond",
		"EVAL redis.call('select',2)~redis.call('flushdb') 0": "SELECT, which reaches beyond",
		"MULTI; SELECT 2; FLUSHDB; EXEC":                      "SELECT, which reaches beyond",
		"GET k; SELECT 3; GET k":                              "both database 2 and database 3",
		"CONFIG SET maxmemory 1":                              "CONFIG SET, which fencesim does not support",
		"SUBSCRIBE news":                                      "SUBSCRIBE news, which fencesim does not support",
		"CLIENT TRACKING ON":                                  "turn client-side caching off",
	} {
		_, _, err := b.try(b.db.Accept(), "SELECT 2; "+pipeline)
		if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("%s gave the error %v, want %q", pipeline, err, refusal)
		}
	}
	b.server.Close()
	left, err := b.other.do(words("KEYS *"), words("SELECT 1"), words("KEYS *"))
	b.check(err)
	if got := showAll(left, " "); got != "[precious] OK []" {
		t.Errorf("afterwards the two databases hold %s", got)
	}
}

func TestADatabaseInUseIsRefusedAndKept(t *testing.T) {
	b := newBench(t)
	_, err := b.other.must(words("SET precious 1"))
	b.check(err)
	for url, want := range map[string]string{
		b.url + "?db=1":            "another check is using it",
		b.url + "?db=2":            "it is not empty (DBSIZE is 1)",
		b.url + "?db=999":          "DB index is out of range",
		"redis://:secret@host/one": "is a number",
		"redis://:secret%@host":    "malformed",
		"memcached://:secret@host": "starts with redis://",
	} {
		if _, err := Connect(t.Context(), url); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v, want %q", url, err, want)
		}
	}
	if kept, err := b.other.must(words("GET precious")); err != nil || kept.text() != "1" {
		t.Errorf("the key is now %s (%v)", kept, err)
	}
}

func TestEachDriverStartsFromWhatTheSetUpLeft(t *testing.T) {
	needs.Redis(t)
	b := &bench{TB: t}
	server, err := Start(t.Context())
	b.check(err)
	defer server.Close()
	origin, err := server.Origin(t.Context())
	b.check(err)
	b.saw(origin.Accept(), "SCRIPT LOAD return~redis.call('incr','n'); SET n 5")
	origin.Close()
	for i := range 3 {
		db, err := server.Open(t.Context())
		b.check(err)
		if got := b.saw(db.Accept(), "EVALSHA "+sha("return redis.call('incr','n')")+" 0"); got != "6" {
			t.Errorf("driver %d counts to %s", i, got)
		}
		if i == 1 {
			db.Close() // The third driver gets this database again.
		}
	}
}
