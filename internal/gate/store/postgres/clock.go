package postgres

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

// The server's clock cannot be moved. So redirect makes all SQL call the functions of clock.sql in its
// place, and the proxy tells those the time.

//go:embed clock.sql
var clockSchema string

// clockRead is the code of the notice that those functions send.
const clockRead = "FSCLK"

// SetClock implements store.Database.
func (d *database) SetClock(ctx context.Context, now time.Time) error {
	jumps := now.Unix() != d.now.Unix()
	d.now = now
	if !jumps {
		return nil
	}
	_, err := d.ask(ctx, "SELECT setval('fencesim_time.clock', $1)", strconv.FormatInt(now.Truncate(time.Second).UnixMilli(), 10))
	return err
}

// tellTime adds to an exchange the times that the statement's SQL is to see.
func (st *statement) tellTime(e *exchange) {
	b := st.backend
	if b.began.IsZero() || st.onlooker {
		b.began = st.now
	}
	// The other kinds read no clock, and some of them must be the first in their transaction.
	if b.status != aborted && (st.reach == shared || st.reach == detached) {
		e.addOurs(fmt.Sprintf("SET fencesim.times = '%d %d'", b.began.UnixMilli(), st.now.UnixMilli()))
	}
}

// stallsAfterBegin says that the BEGIN before the statement must be a step after all, since the statement
// is the first of its transaction and may meet a now() that has grown old.
func (st *statement) stallsAfterBegin() bool {
	b := st.backend
	if st.reach != shared || b.status != inTransaction || b.touched || st.wrapped || st.portal == nil {
		return false
	}
	b.touched = true
	redirected, _ := redirect(st.portal.sql)
	return redirected != st.portal.sql
}

// lag is how far the clock has jumped since the gate began its transaction, whose now() stands still.
func (s *session) lag() time.Duration {
	if s.backend == nil || s.backend.status != inTransaction || s.backend.began.IsZero() || s.onlooker || s.wrapped {
		return 0
	}
	return time.Duration(s.now.Unix()-s.backend.began.Unix()) * time.Second
}

// askFunctions lists the user's functions that are written as text.
const askFunctions = `
SELECT lower(proname), prosrc FROM pg_proc p JOIN pg_language l ON l.oid = prolang
WHERE p.oid >= 16384 AND pronamespace <> 'fencesim_time'::regnamespace AND lanname IN ('sql', 'plpgsql')`

// findRealClocks finds the functions that read the real clock because they did not come through the
// proxy, as with those of an extension.
func (d *database) findRealClocks(ctx context.Context) error {
	rows, err := d.ask(ctx, askFunctions)
	for _, row := range rows {
		if body := string(row[1]); redirectBody(body) != body {
			d.realClocks = append(d.realClocks, string(row[0]))
		}
	}
	d.watchFor(d.server.setUp.String())
	return err
}

// watchFor reports SQL that calls such a function.
func (d *database) watchFor(sql string) {
	if d.settingUp() {
		d.server.setUp.WriteString(sql + "\n")
	}
	for _, name := range d.realClocks {
		if strings.Contains(strings.ToLower(sql), name+"(") {
			d.server.miss("the function " + name + " reads the real clock, which fencesim cannot move; create it in the set-up, and not by an extension")
		}
	}
}

// redirected returns a message of the gate's as the server is to get it.
func (d *database) redirected(p part) []byte {
	switch m := p.decoded.(type) {
	case *pgproto3.Query:
		return encode(nil, &pgproto3.Query{String: d.redirect(m.String)})
	case *pgproto3.Parse:
		return encode(nil, &pgproto3.Parse{Name: m.Name, Query: d.redirect(m.Query), ParameterOIDs: m.ParameterOIDs})
	}
	return p.raw
}

func (d *database) redirect(sql string) string {
	d.watchFor(sql)
	redirected, literal := redirect(sql)
	if literal != "" {
		d.server.miss("the SQL has " + literal + " as a time, which the server takes from the real clock; write now() or CURRENT_DATE in its place")
	}
	return redirected
}
