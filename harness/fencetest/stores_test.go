package fencetest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/model/fence/gate"
	"github.com/fencesim/fencesim/reports"
)

const jobsSchema = `
CREATE TABLE runs (id bigserial PRIMARY KEY, token uuid DEFAULT gen_random_uuid(), made timestamptz DEFAULT now(),
                   job text, n int, status text, hash text, UNIQUE (job, n));
CREATE TABLE approvals (id serial, run bigint UNIQUE REFERENCES runs, note jsonb);`

const (
	findRun   = "SELECT id FROM runs WHERE job = $1 AND n = $2 AND status = 'open' AND hash = $3"
	approve   = "INSERT INTO approvals (run, note) VALUES ($1, jsonb_build_object('run', $1::bigint)) ON CONFLICT DO NOTHING"
	cancelRun = "INSERT INTO runs (job, n, status) VALUES ($1, $2, 'sealed') ON CONFLICT (job, n) DO UPDATE SET status = 'sealed'"
	countAll  = "SELECT count(*) FROM approvals JOIN runs ON run = runs.id WHERE job = $1 AND n = $2"
)

// jobs is a service on pgx's own pool. As it stands it is racy: its label locks nothing.
type jobs struct {
	pool   *pgxpool.Pool
	habits `fencesim:"-"`
	// mu, if the habits use it, is a lock that exists in one process only.
	mu sync.Mutex
}

// habits are the ways in which the tests vary the service.
type habits struct {
	isolation pgx.TxIsoLevel
	// lock is added to the label's query, and url to the address.
	lock, url string
	// mutex takes the process's lock around each label and seal.
	mutex bool
	// batch sends the seal's statements as one pipeline, and savepoint nests the label's insert.
	batch, savepoint bool
	// wrap puts another gate around the service.
	wrap func(*jobs) gate.Gate
}

func (h habits) newGate(urls URLs) (gate.Gate, error) {
	pool, err := pgxpool.New(context.Background(), urls.Postgres+h.url)
	j := &jobs{pool: pool, habits: h}
	if h.wrap != nil {
		return h.wrap(j), err
	}
	return j, err
}

func (j *jobs) Close() { j.pool.Close() }

func (j *jobs) transaction(ctx context.Context, work func(pgx.Tx) error) error {
	if j.mutex {
		j.mu.Lock()
		defer j.mu.Unlock()
	}
	return pgx.BeginTxFunc(ctx, j.pool, pgx.TxOptions{IsoLevel: j.isolation}, work)
}

func (j *jobs) Open(ctx context.Context, id gate.ID, hash string) error {
	_, err := j.pool.Exec(ctx, "INSERT INTO runs (job, n, status, hash) VALUES ($1, $2, 'open', $3) ON CONFLICT DO NOTHING", id.Attempt, id.Generation, hash)
	return err
}

func (j *jobs) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	result := gate.Reject
	if label != "yes" {
		return result, nil
	}
	err := j.transaction(ctx, func(tx pgx.Tx) error {
		var run int64
		err := tx.QueryRow(ctx, findRun+j.lock, id.Attempt, id.Generation, hash).Scan(&run)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		insert := func(tx pgx.Tx) error {
			tag, err := tx.Exec(ctx, approve, run)
			result = []gate.Result{gate.Duplicate, gate.Accept}[tag.RowsAffected()]
			return err
		}
		if j.savepoint {
			return pgx.BeginFunc(ctx, tx, insert)
		}
		return insert(tx)
	})
	return result, err
}

func (j *jobs) Seal(ctx context.Context, id gate.ID) (auths int, err error) {
	if j.batch {
		var batch pgx.Batch
		batch.Queue(cancelRun, id.Attempt, id.Generation)
		batch.Queue(countAll, id.Attempt, id.Generation).QueryRow(func(row pgx.Row) error { return row.Scan(&auths) })
		err = j.pool.SendBatch(ctx, &batch).Close()
		return auths, err
	}
	err = j.transaction(ctx, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, cancelRun, id.Attempt, id.Generation); err != nil {
			return err
		}
		return tx.QueryRow(ctx, countAll, id.Attempt, id.Generation).Scan(&auths)
	})
	return auths, err
}

func (j *jobs) Read(ctx context.Context, id gate.ID) (record gate.Record, err error) {
	query := "SELECT coalesce((SELECT status FROM runs WHERE job = $1 AND n = $2), 'absent'), (" + countAll + ")"
	err = j.pool.QueryRow(ctx, query, id.Attempt, id.Generation).Scan(&record.Status, &record.Auths)
	return record, err
}

const forShare = " FOR SHARE"

// answersOnce answers only the first seal with its count, so it breaks if that answer is lost.
type answersOnce struct{ *jobs }

func (g answersOnce) Seal(ctx context.Context, id gate.ID) (int, error) {
	if record, err := g.Read(ctx, id); err != nil || record.Status == gate.Sealed {
		return 0, err
	}
	return g.jobs.Seal(ctx, id)
}

// counting keeps a part of each record in the memory of the instance that sealed it.
type counting struct {
	*jobs
	sealedHere map[gate.ID]bool
}

func (g counting) Seal(ctx context.Context, id gate.ID) (int, error) {
	auths, err := g.jobs.Seal(ctx, id)
	g.sealedHere[id] = true
	return auths, err
}

func (g counting) Read(ctx context.Context, id gate.ID) (gate.Record, error) {
	record, err := g.jobs.Read(ctx, id)
	if g.sealedHere[id] {
		record.Outcome = "refunded"
	}
	return record, err
}

// around connects to the real server, by the name of its database.
func around(url string) func(*jobs) gate.Gate {
	return func(j *jobs) gate.Gate {
		name := j.pool.Config().ConnConfig.Database
		j.pool.Close()
		j.pool, _ = pgxpool.New(context.Background(), url+"&dbname="+name)
		return j
	}
}

func TestSoundServicesPass(t *testing.T) {
	needs.CI(t)
	stores := Stores{Use: []string{needs.Postgres(t)}, Schema: jobsSchema}
	for name, c := range map[string]struct {
		habits
		set string
	}{
		"a row lock, with ids and times in every row": {habits{lock: forShare}, "faults.restarts.log=1"},
		"three calls at once":                         {habits{lock: " FOR UPDATE"}, "bounds.retries=1"},
		"serializable, with no lock":                  {habits{isolation: pgx.Serializable}, ""},
		"a pipeline and a savepoint":                  {habits{lock: forShare, batch: true, savepoint: true}, ""},
		"the simple protocol":                         {habits{lock: forShare, url: "&default_query_exec_mode=simple_protocol"}, ""},
		"a pool of one":                               {habits{lock: forShare, url: "&pool_max_conns=1"}, ""},
		"a mutex, in the only instance":               {habits{mutex: true}, "bounds.instances=1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			CheckStores(t, stores, c.newGate, append(slices.Clip(tiny), Set(strings.Fields(c.set)...))...)
		})
	}
}

func TestNoDoubtfulServicePasses(t *testing.T) {
	needs.CI(t)
	url := needs.Postgres(t)
	stores := Stores{Use: []string{url}, Schema: jobsSchema}
	const late = `(?s)violated.*\[sealed-auth-count-unchanged\]`
	for name, c := range map[string]struct {
		habits
		set, message string
	}{
		"no lock":                     {habits{}, "", late + `.*SELECT id FROM runs WHERE job = 'a1' AND n = 1 [^\n]*⇒ \[<id>\]`},
		"repeatable read and a lock":  {habits{isolation: pgx.RepeatableRead, lock: forShare}, "", late},
		"a race against a pipeline":   {habits{batch: true}, "", late},
		"a mutex, with two instances": {habits{mutex: true}, "", late + ".*reaches instance 2"},
		"a pool of one as the lock":   {habits{url: "&pool_max_conns=1"}, "", late + ".*reaches instance 2"},
		"a crash between a commit and its reply": {habits{lock: forShare, wrap: func(j *jobs) gate.Gate { return answersOnce{j} }},
			"faults.restarts.log=1", `(?s)violated.*seal\(g1\) +commit.*RESTART.*returns 0`},
		"a record in one instance's memory": {habits{lock: forShare, wrap: func(j *jobs) gate.Gate { return counting{j, map[gate.ID]bool{}} }},
			"bounds.overlap=1", "(?s)inconclusive.*lives partly in the memory"},
		"a connection around the proxy": {habits{wrap: around(url)}, "", "(?s)inconclusive.*(around|through) the proxy"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			needs.Failure(t, c.message, func(t testing.TB) {
				CheckStores(t, stores, c.newGate, append(slices.Clip(tiny), Set(strings.Fields(c.set)...))...)
			})
		})
	}
}

// plodding is a driver that may take no shortcut.
type plodding struct{ live.Driver }

func (d plodding) Exchange(requests []live.Request, _ bool) ([]live.Response, error) {
	return d.Driver.Exchange(requests, false)
}

// noting has a memory that decides nothing, so that none of its steps are merged.
type noting struct {
	*jobs
	opened map[gate.ID]bool
}

func (g noting) Open(ctx context.Context, id gate.ID, hash string) error {
	g.opened[id] = true
	return g.jobs.Open(ctx, id, hash)
}

func TestShortcutsOnAStoreChangeNothing(t *testing.T) {
	needs.CI(t)
	stores := Stores{Use: []string{needs.Postgres(t)}, Schema: jobsSchema}
	check := func(t *testing.T, h habits, plods bool, set ...string) reports.Result {
		s := onStores(t, stores, h.newGate, append(slices.Clip(tiny), Set(set...)))
		if start := s.supply.Start; plods {
			s.supply.Start = func(config fence.Config) live.Driver { return plodding{start(config)} }
		}
		result, err := harness.Checker{NoExplain: true}.Check(t.Context(), protocol.Of(s.scenarios()[0]))
		s.must(t, err)
		return result
	}
	t.Run("restoring data", func(t *testing.T) {
		t.Parallel()
		const restart = "faults.restarts.log=1"
		quick, slow := check(t, habits{lock: forShare}, false, restart), check(t, habits{lock: forShare}, true, restart)
		if quick.Verdict != slow.Verdict || quick.States != slow.States || quick.Histories != slow.Histories {
			t.Errorf("with shortcuts: %s in %s states; without: %s in %s", quick.Verdict, quick.States, slow.Verdict, slow.States)
		}
	})
	for name, lock := range map[string]string{"racy": "", "sound": forShare} {
		t.Run("merging steps, "+name, func(t *testing.T) {
			t.Parallel()
			const one = "bounds.instances=1"
			merged := check(t, habits{lock: lock}, false, one)
			apart := check(t, habits{lock: lock, wrap: func(j *jobs) gate.Gate { return noting{j, map[gate.ID]bool{}} }}, false, one)
			if merged.Verdict != apart.Verdict || !slices.Equal(merged.Named(reports.Violated), apart.Named(reports.Violated)) {
				t.Errorf("merged: %v\napart: %v", merged.Properties, apart.Properties)
			}
		})
	}
}
