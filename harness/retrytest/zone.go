package retrytest

import (
	"sync"
	"time"

	"github.com/fencesim/fencesim/internal/retry/partner"
)

const secondsInAnHour = 3600

var locations = map[partner.Zone]*time.Location{
	partner.East: time.FixedZone("", int(partner.East)*secondsInAnHour),
	partner.West: time.FixedZone("", int(partner.West)*secondsInAnHour),
}

// zoneInUse is held by the one run that has replaced the local time zone.
var zoneInUse sync.Mutex

// enterZone puts a run in the partner's time zone until leave is called, so that code which reads an HTTP
// date as local time fails on every host. Go has one local zone for the whole process, so only a run
// that can meet a date changes it.
func enterZone(p *partner.Partner) (leave func()) {
	if !p.SendsADate() {
		return func() {}
	}
	zoneInUse.Lock()
	own := swapLocal(locations[p.UseZone()])
	return func() {
		swapLocal(own)
		zoneInUse.Unlock()
	}
}

// swapLocal is hidden from the race detector, because every time.Now in the process reads the variable
// with no lock. Such a read gets one whole pointer or the other, and both name the same instant.
//
//go:norace
func swapLocal(next *time.Location) (previous *time.Location) {
	previous = time.Local
	time.Local = next
	return previous
}
