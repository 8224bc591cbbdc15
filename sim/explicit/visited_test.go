package explicit

import (
	"math/rand/v2"
	"testing"
)

// The random models are too small to make the table grow. Some of these keys crowd around its end, where a cluster wraps.
func TestVisitedAgreesWithAMap(t *testing.T) {
	type key = [2]uint64
	dice := rand.New(rand.NewPCG(1, 1))
	pool := []key{{}}
	for len(pool) < 60_000 {
		k := key{dice.Uint64(), dice.Uint64N(2)}
		if len(pool) > 600 || hash(k)%pageSize >= pageSize-8 {
			pool = append(pool, k)
		}
	}

	v := newVisited[key](true, func(int) {})
	places := map[key]int{{}: 0}
	for round := range 200 {
		batch := make([]successor[key], dice.IntN(2000))
		for i := range batch {
			batch[i] = successor[key]{key: pool[dice.IntN(300*(round+1))], parent: uint32(round), hop: uint32(i)}
		}
		for i, target := range v.add(batch) {
			want, known := places[batch[i].key]
			if !known {
				want = len(places)
				places[batch[i].key] = want
			}
			if int(target) != want || !known && *v.at(target) != batch[i] {
				t.Fatalf("%+v is filed at %d as %+v, want at %d", batch[i], target, *v.at(target), want)
			}
		}
	}
	if v.count != len(places) || len(v.table.cells.pages) < 16 {
		t.Errorf("%d keys in %d pages, want %d keys in a table that grew twice", v.count, len(v.table.cells.pages), len(places))
	}
}
