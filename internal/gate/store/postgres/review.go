package postgres

import (
	"context"
	"slices"
	"strings"
)

// The error codes that matter to us.
const (
	activeTransaction  = "25001"
	noTransaction      = "25P01"
	invalidTermination = "2D000"
	unknownStatement   = "26000"
	cancelled          = "57014"
	deadlock           = "40P01"
)

// The commands by what they do, as the server names them when it has run one.
var (
	beginCommands = []string{"BEGIN", "START TRANSACTION"}
	endCommands   = []string{"COMMIT", "ROLLBACK"}
	// localCommands change nothing but the session's own settings.
	localCommands = []string{"BEGIN", "START TRANSACTION", "SAVEPOINT", "SET", "RESET", "SHOW", "DEALLOCATE", "DEALLOCATE ALL", "CLOSE CURSOR ALL", "UNLISTEN"}
	// dataCommands read or write rows.
	dataCommands = []string{"SELECT", "INSERT", "UPDATE", "DELETE", "MERGE", "CALL", "DO", "COPY", "TRUNCATE TABLE", "FETCH", "MOVE", "EXPLAIN"}
	// blockCommands are errors outside a transaction.
	blockCommands = []string{"LOCK TABLE", "DECLARE CURSOR"}
	// otherCommands are the rest of those whose whole effect we can follow.
	otherCommands = []string{"RELEASE", "SET CONSTRAINTS", "NOTIFY", "CLOSE CURSOR", "PREPARE", "DISCARD ALL", "DISCARD TEMP", "DISCARD PLANS"}

	knownCommands = slices.Concat(endCommands, localCommands, dataCommands, blockCommands, otherCommands)
)

func changesSchema(command string) string {
	return "a call runs " + command + ", whose effect a reset cannot take back; move it to the set-up"
}

// command drops the counts from a tag such as "INSERT 0 1".
func command(tag string) string { return strings.TrimRight(tag, " 0123456789") }

func (e *exchange) ran(commands []string) (count int) {
	for _, tag := range e.tags {
		if slices.Contains(commands, command(tag)) {
			count++
		}
	}
	return count
}

// needsNoWrapping says that our transaction around a statement has changed its result.
func (st *statement) needsNoWrapping() bool {
	e := st.query
	if !st.wrapped || !st.syncs() || st.holds.inTransaction() || e.ran(beginCommands) > 0 {
		return false
	}
	if e.failure != nil {
		return e.failure.Code == activeTransaction || e.failure.Code == invalidTermination
	}
	return len(e.tags) == 1 && e.ran([]string{"LOCK TABLE"}) == 1
}

// review learns what a statement that has just ended did to its session, and what of it we cannot follow.
func (st *statement) review(ctx context.Context) error {
	e := st.query
	if e.beganTwice && !st.wrapped {
		st.missForGood("a transaction was begun inside another, as when calls share one connection, and not every order of their statements is covered; " +
			"give each transaction a connection of its own")
	}
	if e.ran(beginCommands) > 0 || st.backend.status == idle {
		st.wrapped = false
	}
	if e.ran(localCommands) > e.ran(beginCommands) {
		st.backend.adjusted = true
	}
	for _, tag := range e.tags {
		switch name := command(tag); {
		case name == "LISTEN":
			st.missForGood("the gate listens for notifications, and what it does on one is not covered; leave the listener out of the gate")
		case name == "CREATE FUNCTION" || name == "DROP FUNCTION":
			// Sequelize makes a function for one insert, and drops it in the same query.
			if e.failure == nil && e.ran([]string{"CREATE FUNCTION"}) != e.ran([]string{"DROP FUNCTION"}) {
				st.gap = changesSchema(name)
			}
		case !slices.Contains(knownCommands, name):
			st.gap = changesSchema(name)
		}
	}
	if st.reach == shared && (e.ran(dataCommands) > 1 || e.ran(dataCommands) == 1 && e.ran([]string{"COMMIT"}) > 0) {
		st.gap = "several statements came as one query, and races between them cannot be seen; send them one by one: " + st.String()
	}
	switch {
	case !st.step && st.backend.status == idle:
		st.holds = holds{advisory: st.holds.advisory}
		return nil
	case !st.step, st.onlooker:
		return nil
	case st.reach == ending && st.backend.status == idle:
		return st.afterTransaction(ctx)
	}
	return st.look(ctx)
}

func (st *statement) missForGood(gap string) {
	st.gap = gap
	if !st.settingUp() {
		st.server.miss(gap)
	}
}

// afterTransaction forgets what a transaction held. Only an advisory lock can outlive it.
func (s *session) afterTransaction(ctx context.Context) error {
	if s.holds.advisory != "" {
		return s.look(ctx)
	}
	s.holds = holds{}
	return nil
}

// changedNothing says that a statement for which the call was held has turned out to be no step.
func (st *statement) changedNothing(before holds) bool {
	switch {
	case st.query.failure != nil:
		return false
	case st.portal == nil && st.reach == detached: // It has only prepared a query.
		return true
	}
	return st.holds == before && (st.reach <= detached || slices.Equal(st.query.tags, []string{"RELEASE"}))
}

// mayWaitUnseen says that a statement which has locked no row might still have waited for one, as ON CONFLICT DO NOTHING does.
func (st *statement) mayWaitUnseen() bool {
	if !st.step || st.query == nil {
		return false
	}
	isPlain := st.portal != nil && st.query.ran([]string{"SELECT", "UPDATE", "DELETE"}) > 0
	return !isPlain || st.hidesConflicts || strings.Contains(strings.ToLower(st.portal.sql), "conflict")
}

// askConflicts takes a function whose body it cannot see for one that has the word.
const askConflicts = `
SELECT FROM pg_proc p JOIN pg_language l ON l.oid = prolang
WHERE p.oid >= 16384 AND lanname NOT IN ('c', 'internal') AND (prosrc ILIKE '%conflict%' OR prosrc = '')`

func (d *database) findConflicts(ctx context.Context) error {
	rows, err := d.ask(ctx, askConflicts)
	d.hidesConflicts = len(rows) > 0
	return err
}

// mayHaveCommitted is given what the session held before the statement.
func (st *statement) mayHaveCommitted(before holds) bool {
	if st.reach == ending {
		return before.wrote && st.query.ran([]string{"COMMIT"}) > 0
	}
	return st.reach == shared && (st.backend.status == idle || st.query.ran([]string{"COMMIT"}) > 0)
}
