package gogate

import (
	"cmp"
	"net"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/gate/gogate/bubble"
)

// usualPatience is the shortest default of go-redis's ReadTimeout. It stands in for one that the gate does not show.
const usualPatience = 3 * time.Second

var usesRedis = regexp.MustCompile(`\ngithub\.com/(redis/go-redis|go-redis|gomodule/redigo)/`)

// Patience implements store.Transparent. Of several clients, the least patient stands for all.
func (s *service) Patience(local net.Addr) time.Duration {
	if _, trace := s.findReader(local); !usesRedis.Match(trace) {
		return 0
	}
	if s.readTimeouts == nil {
		return usualPatience
	}
	return cmp.Or(slices.Sorted(slices.Values(s.readTimeouts))...)
}

// TimeOutRead implements store.Transparent.
func (s *service) TimeOutRead(local net.Addr) bool {
	conn, _ := s.findReader(local)
	s.stirred = true
	return conn != nil && conn.SetReadDeadline(time.Unix(1, 0)) == nil
}

// findReader returns the connection with a local address, and the trace of the goroutine that waits on it or is
// about to. A pool need not list the connections that it has lent, so only that trace leads to it.
func (s *service) findReader(local net.Addr) (net.Conn, []byte) {
	for began := time.Now(); time.Since(began) < doubt; runtime.Gosched() {
		for _, trace := range s.readTraces() {
			if !s.bubble.IsBusy(trace) {
				continue
			}
			if conn := bubble.ReadBy(trace); conn != nil && conn.LocalAddr().String() == local.String() {
				return conn, trace
			}
		}
	}
	return nil, nil
}

// readTimeouts has the ReadTimeout of each client of go-redis that a gate holds, or 0 where that has none.
func readTimeouts(g any) (spans []time.Duration) {
	prospector{}.finds(reflect.ValueOf(g), func(v reflect.Value) bool {
		if v.Type().String() != "redis.Client" {
			return false
		}
		if options := v.FieldByName("opt"); options.Kind() == reflect.Pointer {
			spans = append(spans, max(0, time.Duration(options.Elem().FieldByName("ReadTimeout").Int())))
		}
		return false
	})
	return spans
}

// isBackoff is true of the function in which go-redis sleeps between two tries.
func isBackoff(function string) bool { return strings.HasSuffix(function, "/internal.Sleep") }
