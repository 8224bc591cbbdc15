package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"
)

// begin sends the gate's messages, always with a Sync, since only that makes the server tell the state
// of the transaction. Where there is none, we open one, which we commit when the gate's own Sync is due.
func (st *statement) begin(ctx context.Context) error {
	st.resolve()
	if st.copy != nil {
		copied := st.copy
		if st.first() != 'c' && st.first() != 'f' {
			return errors.New("the gate sent a statement in the middle of a COPY")
		}
		st.query = copied.endCopy(st.parts[0].raw)
		st.parts = copied.parts[:1]
		st.portal = copied.portal
		return st.await(ctx, st.query)
	}

	e := &exchange{}
	st.query = e
	if st.skipping {
		e.done = true
		return nil
	}
	b := st.backend
	if b.status == idle {
		b.progress = progress{}
		st.begunAt = st.passed
	}
	b.stepped = b.stepped || st.step
	b.touched = b.touched || st.reach == shared
	st.tellTime(e)
	outlivesSync := !st.syncs() && st.bound != nil
	if st.backend.status == idle && !st.bare && (st.reach == shared || outlivesSync && st.reach != alone) {
		e.addOurs("BEGIN")
		st.wrapped = true
	}
	if st.onlooker && st.step && st.reach != ending && (st.wrapped || st.backend.status == inTransaction) {
		e.addOurs("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
	}
	bound := st.bound
	for _, p := range st.parts {
		var expect awaited
		switch m := p.decoded.(type) {
		case *pgproto3.Sync, *pgproto3.Flush:
			continue
		case *pgproto3.Query:
			expect.simple = true
		case *pgproto3.Describe:
			if m.ObjectType == 'S' {
				expect.describes = cmp.Or(st.statements[m.Name], &preparedStatement{})
			}
		case *pgproto3.Bind:
			// Binary values can be read only by their types, which a gate need never ask for.
			if !bound[0].described && st.reach == shared {
				e.request = encode(e.request, &pgproto3.Describe{ObjectType: 'S', Name: m.PreparedStatement})
				e.awaited = append(e.awaited, awaited{ours: true, describes: bound[0]})
			}
			bound = bound[1:]
		}
		e.request = append(e.request, st.redirected(p)...)
		e.awaited = append(e.awaited, expect)
		if m, ok := p.decoded.(*pgproto3.Execute); ok && m.Portal == "" && (m.MaxRows == 0 || st.syncs()) {
			// A portal that is done with would keep its snapshot, and look like a higher isolation level.
			e.request = encode(e.request, &pgproto3.Close{ObjectType: 'P'})
			e.awaited = append(e.awaited, awaited{ours: true})
		}
	}
	if st.preparesAside() && !b.stepped {
		e.addOurs("ROLLBACK AND CHAIN") // To prepare has taken the transaction's snapshot, which is its first query's to take.
	}
	if st.first() != 'Q' {
		e.sync()
	}
	return st.await(ctx, e)
}

// endCopy returns the rest of a COPY's exchange, which begins with the message that ends its data.
func (st *statement) endCopy(last []byte) *exchange {
	st.copy = nil
	e := &exchange{request: slices.Clip(last), awaited: []awaited{{simple: true}}}
	if st.first() != 'Q' {
		e.sync()
	}
	return e
}

// repeatBare runs a statement again that the server takes only outside a transaction.
func (st *statement) repeatBare(ctx context.Context) error {
	if err := st.giveUp(ctx); err != nil {
		return err
	}
	st.bare = true
	if st.query.failure != nil {
		st.gap = "a statement commits by itself, so races inside it cannot be seen: " + st.String()
	}
	// The server has the prepared statement already, so the first answer stands for it.
	parsed := slices.IndexFunc(st.parts, func(p part) bool { return p.raw.kind() == 'P' })
	if parsed >= 0 {
		if err := st.unprepare(ctx, st.parts[parsed].decoded.(*pgproto3.Parse).Name); err != nil {
			return err
		}
	}
	return st.begin(ctx)
}

func (s *session) unprepare(ctx context.Context, name string) error {
	e := exchange{request: encode(nil, &pgproto3.Close{ObjectType: 'S', Name: name}, &pgproto3.Sync{})}
	return errors.Join(s.backend.send(ctx, e.request), s.backend.finish(ctx, &e))
}

func (st *statement) beginCommit(ctx context.Context) error {
	st.commit = &exchange{}
	st.commit.addOurs("COMMIT") // That is a rollback after an error.
	st.commit.sync()
	return st.await(ctx, st.commit)
}
