package postgres

import (
	"errors"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/gate/store"
)

// pass lets time pass, and words the timeouts that fire.
func (b *bench) pass(span time.Duration) string {
	b.Helper()
	did, err := b.db.(store.Impatient).TimeOut(b.Context(), span)
	b.check(err)
	return strings.Join(did, "; ")
}

func (b *bench) wantNoTimeoutIn(span time.Duration) {
	b.Helper()
	if did := b.pass(span); did != "" {
		b.Errorf("within %s, %s", span, did)
	}
}

func noTimeoutRunsByTheRealClock(b *bench) {
	s := b.connect()
	b.script(s, "SET statement_timeout = '200ms'")
	b.want(b.script(s, "SELECT 'slept' FROM t, pg_sleep(0.25) WHERE id = 1"), "⇒ [slept]")
	b.check(s.Close(b.Context()))
}

func aWaiterTimesOut(b *bench) {
	for setting, code := range map[string]string{"statement_timeout": "57014", "lock_timeout": "55P03"} {
		holder, waiter := b.connect(), b.connect()
		b.script(holder, "BEGIN", "DELETE FROM t")
		b.script(waiter, "BEGIN", "SET LOCAL "+setting+" = '3s'")
		b.wantNoTimeoutIn(time.Hour)
		update := b.query(waiter, "UPDATE t SET log = 'late'")
		b.run(update)
		b.wantNoTimeoutIn(2 * time.Second)
		if left := waiter.Holds().Timeout; left != time.Second {
			b.Errorf("%s has %s left", setting, left)
		}
		b.want(b.pass(time.Second), setting+" runs out")
		b.want(b.run(update).Did, "SQLSTATE "+code)

		// The setting has ended with its transaction.
		b.script(waiter, "ROLLBACK", "UPDATE t SET log = 'patient'")
		b.wantNoTimeoutIn(time.Hour)
		b.check(errors.Join(waiter.Close(b.Context()), holder.Close(b.Context())))
	}
}

func anIdleHolderLosesItsLockBeforeItsWaiterTimesOut(b *bench) {
	holder, waiter := b.connect(), b.connect()
	b.script(holder, "SET idle_in_transaction_session_timeout = '1min'", "BEGIN", "DELETE FROM t")
	b.script(waiter, "SET lock_timeout = '2min'", "BEGIN")
	lock := b.query(waiter, "SELECT id FROM t WHERE id = 1 FOR UPDATE")
	b.run(lock)
	if did := b.pass(time.Hour); did != "idle_in_transaction_session_timeout runs out" {
		b.Errorf("the hour gave %q", did)
	}
	b.want(b.run(lock).Did, "⇒ [1]")
	b.want(b.script(holder, "COMMIT"), "SQLSTATE 25P03")
	b.check(errors.Join(waiter.Close(b.Context()), holder.Close(b.Context())))
}

func aTimeoutInsideAQueryIsAGap(b *bench) {
	holder, waiter := b.connect(), b.connect()
	b.script(holder, "BEGIN", "DELETE FROM t")
	b.script(waiter, "SELECT set_config('lock_timeout', '1h', true), pg_advisory_xact_lock(id) FROM t FOR UPDATE")
	b.check(errors.Join(waiter.Close(b.Context()), holder.Close(b.Context())))
	b.want(b.snapshot().Gap, "set it by a statement of its own")
	b.server.gap.Store(nil)
}
