package redis

import (
	"strings"
	"testing"

	"github.com/fencesim/fencesim/internal/gate/store"
)

// jumble has words that need make no sense in the order in which they come. A semicolon ends a command.
var jumble = strings.Fields("; k 0 1 * -1 MULTI EXEC DISCARD WATCH UNWATCH SET GET EX EXPIRE TTL GETEX XADD MAXLEN BLPOP XREAD BLOCK STREAMS SCAN HSCAN " +
	"EVAL EVALSHA return~redis.call(unpack(ARGV)) SCRIPT LOAD EXISTS CLIENT SETNAME HELLO 3 SELECT OBJECT COPY RESTORE TIME")

// FuzzSession gives a real server commands of any shape. An error is a fine answer, but a panic is not.
func FuzzSession(f *testing.F) {
	for _, seed := range [][]byte{{25}, {26, 0, 28, 30}, {6, 0, 25, 27, 0, 7}, {9, 0, 7, 0, 10}, {17, 4}, {19}, {25, 27, 2, 17, 1, 4}, {31, 32, 0, 33, 3}, {24, 1, 2}} {
		f.Add(seed)
	}
	shared := newBench(f)
	empty := shared.snapshot()
	f.Fuzz(func(t *testing.T, picks []byte) {
		b := &bench{TB: t, db: shared.db}
		var line []string
		for _, pick := range picks[:min(len(picks), 24)] {
			line = append(line, jumble[int(pick)%len(jumble)])
		}
		s := b.db.Accept()
		for text := range strings.SplitSeq(strings.Join(line, " "), ";") {
			if strings.TrimSpace(text) == "" {
				continue
			}
			statement, _, err := s.Parse(wire(words(text)))
			b.check(err)
			if _, err := statement.Private(t.Context()); err != nil {
				break
			}
			result, err := statement.Run(t.Context())
			if err != nil {
				break
			}
			if !result.Blocked {
				statement.(store.Valued).ChangeReply(result.Reply, strings.TrimSpace)
			}
			s.Holds()
		}
		b.check(s.Close(t.Context()))
		b.snapshot()
		b.check(b.db.Restore(t.Context(), empty))
	})
}
