package redis

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/gate/store"
)

// A deadline is when a key expires, by the virtual clock.
type deadline struct {
	key string
	at  time.Duration
}

// deadlineAt reads the hours that guard.lua has made of a moment. One that the gate worked out from its
// own clock differs a little from run to run, so an odd one is rounded up to a whole second.
func deadlineAt(hours int64, clock time.Duration) time.Duration {
	left := time.Duration(hours)*time.Millisecond - clock
	if left > time.Second && left%(100*time.Millisecond) != 0 {
		left = left.Truncate(time.Second) + time.Second
	}
	return clock + left
}

// Expire implements store.Expiring.
func (d *database) Expire(span time.Duration) (did string, err error) {
	if _, err := d.Snapshot(context.Background()); err != nil {
		return "", err
	}
	d.clock += span
	remove := command{"DEL"}
	var words []string
	for _, each := range d.current.deadlines {
		if each.at <= d.clock {
			remove = append(remove, each.key)
			words = append(words, quote(each.key)+" expires")
		}
	}
	d.written()
	if words != nil {
		_, err = d.own(remove)
	}
	return strings.Join(words, "; "), err
}

// Age implements store.Database, for the values of strings, hashes and lists, and for scores.
func (d *database) Age(_ context.Context, now store.Snapshot, age func(string) string) error {
	var writes []command
	for _, restore := range now.Saved.(*contents).restore {
		key := restore[1]
		kind, err := d.own(command{"TYPE", key})
		if err != nil {
			return err
		}
		read := map[string]command{
			"string": {"MGET", key}, "hash": {"HGETALL", key}, "list": {"LRANGE", key, "0", "-1"}, "zset": {"ZRANGE", key, "0", "-1", "WITHSCORES"},
		}[kind.text()]
		if read == nil {
			continue
		}
		found, err := d.own(read)
		if err != nil {
			return err
		}
		values := texts(found.items())
		for i, value := range values {
			switch aged := age(value); {
			case aged == value:
			case kind.text() == "string":
				writes = append(writes, command{"SET", key, aged, "KEEPTTL"})
			case kind.text() == "list":
				writes = append(writes, command{"LSET", key, strconv.Itoa(i), aged})
			case kind.text() == "hash" && i%2 == 1:
				writes = append(writes, command{"HSET", key, values[i-1], aged})
			case i%2 == 1:
				writes = append(writes, command{"ZADD", key, aged, values[i-1]})
			}
		}
	}
	if writes == nil {
		return nil
	}
	d.written()
	_, err := d.own(writes...)
	return err
}
