package postgres

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/fencesim/fencesim/internal/gate/store"
	"github.com/fencesim/fencesim/internal/needs"
)

// jumble has messages that are well formed, but need make no sense in the order in which they come.
var jumble = []pgproto3.Message{
	&pgproto3.Sync{}, &pgproto3.Flush{}, &pgproto3.Execute{}, &pgproto3.Execute{Portal: "p", MaxRows: 1},
	&pgproto3.Parse{Query: "SELECT id, now() FROM t"}, &pgproto3.Parse{Name: "s", Query: "UPDATE t SET log = $1"}, &pgproto3.Parse{Query: "no such words"},
	&pgproto3.Bind{}, &pgproto3.Bind{DestinationPortal: "p", ResultFormatCodes: []int16{1, 1, 7}},
	&pgproto3.Bind{PreparedStatement: "s", ParameterFormatCodes: []int16{1}, Parameters: [][]byte{{0xff}}},
	&pgproto3.Describe{ObjectType: 'S'}, &pgproto3.Describe{ObjectType: 'P', Name: "p"}, &pgproto3.Close{ObjectType: 'S', Name: "s"},
	&pgproto3.Query{}, &pgproto3.Query{String: "BEGIN"}, &pgproto3.Query{String: "COMMIT"}, &pgproto3.Query{String: "VACUUM t"},
	&pgproto3.Query{String: "COPY notes FROM STDIN"}, &pgproto3.CopyData{Data: []byte("a\n")}, &pgproto3.CopyDone{}, &pgproto3.CopyFail{},
	&pgproto3.Parse{Query: "COPY notes FROM STDIN"},
}

// FuzzSession gives a real server any order of messages. An error is a fine answer, but a panic or a hang is not.
func FuzzSession(f *testing.F) {
	for _, seed := range [][]byte{{2, 0}, {4, 7, 2, 1, 2, 0}, {14, 5, 0, 9, 2, 0, 15}, {17, 18, 14}, {19, 18, 20}, {6, 7, 2, 13, 0}, {4, 8, 3, 3, 16}, {21, 7, 2, 0, 18, 19, 0}} {
		f.Add(seed)
	}
	shared := newBench(f, needs.Postgres(f), tables)
	start := shared.snapshot()
	f.Fuzz(func(t *testing.T, picks []byte) {
		b := &bench{t, shared.server, shared.db}
		var input []byte
		for _, pick := range picks[:min(len(picks), 12)] {
			input = encode(input, jumble[int(pick)%len(jumble)])
		}
		s := b.connect()
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		for len(input) > 0 {
			statement, size, err := s.Parse(input)
			b.check(err)
			if statement == nil || runToEnd(ctx, statement) != nil {
				break
			}
			input = input[size:]
		}
		b.check(ctx.Err())
		_ = s.Close(ctx) // The server may have hung up on such a gate.
		b.check(b.db.Restore(ctx, start))
	})
}

func runToEnd(ctx context.Context, statement store.Statement) error {
	valued := statement.(store.Valued)
	valued.ChangeValues(strings.TrimSpace)
	_, err := statement.Private(ctx)
	for result := (store.Result{Unfinished: true}); err == nil && result.Unfinished; {
		result, err = statement.Run(ctx)
		valued.ChangeReply(result.Reply, strings.TrimSpace)
	}
	return err
}
