package explicit

import "github.com/fencesim/fencesim/sim/internal/memory"

// A visited set holds whole keys in a hash table, and again in the order of their finding, which is the
// search's queue. The zero key is the start.
type visited[K key] struct {
	list[successor[K]]
	// table has each key's place in the list too, for as long as the graph is being recorded.
	table   hashTable[K]
	targets memory.Slab[uint32]
	reserve func(bytes int)

	// latest has, by hash, where in its batch the last such successor was.
	latest [batchSize]uint16
	// twins has, for each successor in a batch, its own index or that of an earlier one with the same key.
	twins  []uint32
	probes []probe[K]
	fresh  []successor[K]
}

func newVisited[K key](recording bool, reserve func(bytes int)) *visited[K] {
	v := &visited[K]{list: newList[successor[K]](), table: newHashTable[K](recording), reserve: reserve}
	v.push(reserve, successor[K]{})
	return v
}

// add keeps the successors that are new. While the graph is being recorded, it returns the place of each successor.
func (v *visited[K]) add(batch []successor[K]) (targets []uint32) {
	v.table.makeRoom(v.count+len(batch), v.reserve)
	if v.table.hasPlaces() {
		targets = v.targets.Take(len(batch), v.reserve)
	}
	probes := v.sift(batch)
	v.fresh = sized(v.fresh, len(probes))
	fresh, n := v.fresh, uint32(0)
	var run []probe[K]
	for len(run)+len(probes) > 0 {
		next := probes[:min(len(probes), runSize)]
		v.table.prefetch(next)
		v.table.insert(run)
		if v.table.hasPlaces() {
			v.place(run, targets, uint32(v.count)+n)
		}
		for i := range run {
			fresh[n] = batch[run[i].tag]
			n += run[i].isNew
		}
		run, probes = next, probes[len(next):]
	}
	v.push(v.reserve, fresh[:n]...)
	for i := range targets {
		targets[i] = targets[v.twins[i]]
	}
	return targets
}

// sift returns a probe for each successor, with its index for a tag, but for most of those that repeat an earlier
// one. Neighbours in the queue share many successors, and to spot that here is quicker than to ask the table.
func (v *visited[K]) sift(batch []successor[K]) []probe[K] {
	v.probes = sized(v.probes, len(batch))
	v.twins = sized(v.twins, len(batch))
	probes, twins, mask, n := v.probes, v.twins, v.table.mask, uint32(0)
	for i := range uint32(len(batch)) {
		k := batch[i].key
		h := hash(k)
		latest := &v.latest[h%batchSize]
		twin := min(uint32(*latest), i) // It may be left over from another batch.
		*latest = uint16(i)
		alone := bit(twin == i) | bit(batch[twin].key != k)
		twins[i] = twin + (i-twin)*alone
		probes[n] = probe[K]{key: k, cell: h & mask, tag: i}
		n += alone
	}
	return probes[:n]
}

// place gives the new keys their places in the list, from next on, and fills in the targets of all.
func (v *visited[K]) place(probes []probe[K], targets []uint32, next uint32) {
	places := &v.table.places
	for i := range probes {
		place := places.at(probes[i].cell)
		*place |= next * probes[i].isNew
		targets[probes[i].tag] = *place // The start is found in a free cell, which has its place of 0.
		next += probes[i].isNew
	}
}
