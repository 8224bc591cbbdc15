package gogate

import (
	"encoding/json"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
)

type cell struct {
	n    int
	next *cell
}

func dumpOf(t *testing.T, value any) string {
	t.Helper()
	text, err := new(dumper).dump(reflect.ValueOf(value))
	if err != nil || !json.Valid([]byte(text)) {
		t.Fatalf("%s is no dump: %v", text, err)
	}
	return text
}

func TestDifferentValuesHaveDifferentDumps(t *testing.T) {
	type holder struct {
		synced  sync.Map
		pointer atomic.Pointer[cell]
		count   atomic.Int64
		queue   chan int
	}
	holding := func(fill func(*holder)) func() any {
		return func() any {
			h := &holder{}
			fill(h)
			return h
		}
	}
	seen := map[string]int{}
	for i, value := range []func() any{
		func() any { return []*cell{{n: 1}, {n: 1}} },
		func() any { shared := &cell{n: 1}; return []*cell{shared, shared} },
		func() any { ring := &cell{}; ring.next = ring; return ring },
		func() any { return map[string]int(nil) },
		func() any { return map[string]int{} },
		func() any { return map[string]int{"\xff": 1} },
		func() any { return map[string]int{"\xfe": 1} },
		func() any { return map[[2]string]int{{`a"`, "b"}: 1, {"c", "d"}: 2, {"e", "f"}: 3} },
		func() any { return map[[2]string]int{{`a'`, "b"}: 1, {"c", "d"}: 2, {"e", "f"}: 3} },
		func() any { return []any{int32(1)} },
		func() any { return []any{int64(1)} },
		func() any { return []float64{0.1} },
		holding(func(*holder) {}),
		holding(func(h *holder) { h.synced.Store("a", 1); h.synced.Store("b", 1) }),
		holding(func(h *holder) { h.synced.Store("a", 1); h.synced.Store("b", 2) }),
		holding(func(h *holder) { h.pointer.Store(&cell{n: 1}) }),
		holding(func(h *holder) { h.pointer.Store(&cell{n: 2}) }),
		holding(func(h *holder) { h.count.Add(1) }),
		holding(func(h *holder) { h.queue = make(chan int, 1) }),
	} {
		text := dumpOf(t, value())
		if again := dumpOf(t, value()); again != text {
			t.Errorf("value %d is dumped as %s, and then as %s", i, text, again)
		}
		if other, taken := seen[text]; taken {
			t.Errorf("values %d and %d are both dumped as %s", other, i, text)
		}
		seen[text] = i
	}
}

func TestTheItemsOfAChannelCannotBeDumped(t *testing.T) {
	queue := make(chan int, 1)
	queue <- 1
	if _, err := new(dumper).dump(reflect.ValueOf(queue)); err == nil {
		t.Error("a dump left out what a channel holds")
	}
}
