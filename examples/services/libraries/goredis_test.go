package libraries

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fencesim/fencesim/harness/fencetest"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// onGoRedis is a service on go-redis that is its own gate. The fix is to watch the run that was read.
type onGoRedis struct {
	db    *redis.Client
	fixed bool
}

var startScript = redis.NewScript(`
	if redis.call("EXISTS", KEYS[1]) == 1 then return 0 end
	return redis.call("HSET", KEYS[1], "status", "open", unpack(ARGV))`)

func keysOf(id gate.ID) (run, approvals string) {
	run = fmt.Sprintf("run:%s:%d", id.Attempt, id.Generation)
	return run, run + ":approvals"
}

func (s onGoRedis) Open(ctx context.Context, id gate.ID, hash string) error {
	run, _ := keysOf(id)
	return startScript.Run(ctx, s.db, []string{run}, "id", rand.Text(), "error", hash, "started", time.Now()).Err()
}

func (s onGoRedis) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	if label != "yes" {
		return gate.Reject, nil
	}
	run, approvals := keysOf(id)
	var watched []string
	if s.fixed {
		watched = []string{run}
	}
	result := gate.Reject
	err := s.db.Watch(ctx, func(tx *redis.Tx) error {
		fields, err := tx.HGetAll(ctx, run).Result()
		if err != nil || fields["status"] != "open" || fields["error"] != hash {
			return err
		}
		pipe := tx.TxPipeline()
		added := pipe.SAdd(ctx, approvals, fields["id"])
		_, err = pipe.Exec(ctx)
		result = gate.Accept
		if added.Val() == 0 {
			result = gate.Duplicate
		}
		return err
	}, watched...)
	if errors.Is(err, redis.TxFailedErr) {
		return s.Label(ctx, id, hash, label)
	}
	return result, err
}

func (s onGoRedis) Seal(ctx context.Context, id gate.ID) (int, error) {
	run, approvals := keysOf(id)
	pipe := s.db.Pipeline()
	pipe.HSet(ctx, run, "status", "sealed")
	count := pipe.SCard(ctx, approvals)
	_, err := pipe.Exec(ctx)
	return int(count.Val()), err
}

func (s onGoRedis) Read(ctx context.Context, id gate.ID) (gate.Record, error) {
	run, approvals := keysOf(id)
	pipe := s.db.Pipeline()
	fields := pipe.HGetAll(ctx, run)
	count := pipe.SCard(ctx, approvals)
	_, err := pipe.Exec(ctx)
	return gate.Record{Status: gate.Status(fields.Val()["status"]), Auths: int(count.Val())}, err
}

func (s onGoRedis) Close() error { return s.db.Close() }

var onlyRedis = fencetest.Stores{Use: []string{"redis"}}

func connectGoRedis(urls fencetest.URLs) (*redis.Client, error) {
	options, err := redis.ParseURL(urls.Redis)
	if err != nil {
		return nil, err
	}
	return redis.NewClient(options), nil
}

func checkGoRedis(t testing.TB, fixed bool, settings ...string) {
	fencetest.CheckStores(t, onlyRedis, func(urls fencetest.URLs) (onGoRedis, error) {
		db, err := connectGoRedis(urls)
		return onGoRedis{db, fixed}, err
	}, options(settings)...)
}
