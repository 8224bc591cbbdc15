package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/internal/gate/store/rename"
	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
)

// A driver is a live.Driver over a world.
//
// A search asks for a reset and a whole history each time that it wants to try one more step, and
// those replays would be nearly all of the work. So where shortcuts are allowed, the driver answers
// a history that it has played before from memory. Only when something new is asked does it take the
// world there: it restores the committed data of the last moment at which no call was running, and
// plays the rest. That is sound for a gate whose dump never changes. The histories that live plays
// without shortcuts check that.
type driver struct {
	service *Service
	ctx     context.Context
	config  fence.Config
	whole   bool
	// exclusive says that no other driver uses the same databases.
	exclusive bool

	mu    sync.Mutex
	world *world
	// uncalibrated says that the gate broke down while it was being calibrated.
	uncalibrated bool
	// asked is where the requests so far lead, and actual is where the world is. Either may be nil.
	start, asked, actual *moment
}

// A moment is the end of one history.
type moment struct {
	before   *moment
	request  live.Request
	response live.Response
	next     map[live.Request]*moment

	data  *data
	clock clock
	// resting says that no process is at work, so that data and answered are all there is to the world.
	resting  bool
	answered []call
	// stuck has the replies of the calls whose resume is known to change nothing.
	stuck map[int]live.Response
	// picture and dump are set once a dump has been asked for.
	picture picture
	dump    *live.Response
}

func (d *driver) Exchange(requests []live.Request, ahead bool) ([]live.Response, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	responses := make([]live.Response, 0, len(requests))
	for _, request := range requests {
		response, err := d.answer(request, ahead)
		if err != nil {
			d.giveUp()
		}
		broke, isBreakdown := errors.AsType[breakdown](err)
		_, isGap := errors.AsType[verdict.Gap](err)
		switch {
		case err == nil:
			response.Gap = d.world.takeGap()
		case d.ctx.Err() != nil:
			return responses, live.Stopped{Cause: context.Cause(d.ctx)}
		case isBreakdown:
			response = broke.response
		case isGap:
			return responses, live.Stopped{Cause: err}
		default:
			return responses, err
		}
		responses = append(responses, response)
		if response.Error != "" {
			break
		}
	}
	return responses, nil
}

func (d *driver) answer(request live.Request, ahead bool) (live.Response, error) {
	if d.world == nil {
		if err := d.open(); err != nil {
			return live.Response{}, err
		}
	}
	w := d.world
	if request.Op == live.Reset {
		w.vain = strings.Fields(request.Vain)
	}
	shortcuts := ahead && !w.remembers
	onlyLooks := request.Op == live.Read || request.Op == live.Invariant
	switch {
	case request.Op == live.Reset && shortcuts && d.start != nil:
		d.asked = d.start
		if !d.exclusive {
			d.actual = nil
		}
		return w.named, nil
	case request.Op == live.Reset:
		return d.reset()
	case shortcuts && request.Op == live.Dump && d.asked.dump != nil && d.asked != d.actual:
		return *d.asked.dump, nil
	case shortcuts && !onlyLooks && request.Op != live.Dump:
		if known := d.recall(request); known != nil {
			d.asked = known
			return known.response, nil
		}
	}
	if err := d.catchUp(); err != nil {
		return live.Response{}, err
	}
	w.careful = !ahead
	response, err := w.answer(request)
	switch {
	case err != nil || onlyLooks:
	case request.Op == live.Dump:
		d.asked.dump = &response
		d.asked.picture = w.shown
		_, d.asked.resting = w.atRest() // Only a dump shows a timer that the last step has set.
	default:
		d.asked = d.note(d.asked, request, response)
		d.actual = d.asked
		if shortcuts {
			d.asked.before.next[request] = d.asked
		}
	}
	return response, err
}

func (d *driver) reset() (live.Response, error) {
	d.asked = nil
	response, err := d.world.answer(live.Request{Op: live.Reset})
	if err == nil && response.Error == "" {
		d.asked = d.note(nil, live.Request{}, response)
		d.start = d.asked
	}
	d.actual = d.asked
	return response, err
}

// note records where the world is.
func (d *driver) note(before *moment, request live.Request, response live.Response) *moment {
	w := d.world
	m := &moment{before: before, request: request, response: response, next: map[live.Request]*moment{}, data: w.data, clock: w.clock, stuck: w.stuck()}
	m.answered, m.resting = w.atRest()
	return m
}

// recall returns the moment after a step, if that can be had without the world.
func (d *driver) recall(request live.Request) *moment {
	from := d.asked
	if known := from.next[request]; known != nil {
		return known
	}
	to := *from
	to.before = from
	to.request = request
	to.next = map[live.Request]*moment{}
	answered := slices.IndexFunc(from.answered, func(c call) bool { return c.request.Call == request.Call })
	response, stuck := from.stuck[request.Call]
	switch resumes := request.Op == live.Resume && from.dump != nil; {
	case resumes && stuck:
		to.response = response
		from.next[request] = &to
		return &to
	case resumes && answered >= 0:
		to.response = *from.answered[answered].reply
		to.answered = slices.Delete(slices.Clone(from.answered), answered, answered+1)
		to.picture = from.picture.without(&from.answered[answered])
	case request.Op == live.Restart && !d.world.startsBusy:
		// All that a restart leaves of such a gate is the committed data.
		to = moment{before: from, request: request, next: to.next, data: from.data, clock: from.clock, resting: true}
		to.picture = picture{readable: from.data.facts, timers: live.JoinTimers(from.data.timers)}
	default:
		return nil
	}
	dump := d.world.dumpOfEarlier(to.picture)
	to.dump = &dump
	from.next[request] = &to
	return &to
}

// catchUp takes the world to where the requests so far lead.
func (d *driver) catchUp() error {
	var steps []*moment
	from := d.asked
	for ; from != d.actual && !from.resting; from = from.before {
		if from.before == nil { // The gate holds something from the start, so only a real reset leads there.
			if _, err := d.world.answer(live.Request{Op: live.Reset}); err != nil {
				return err
			}
			d.actual = from
			break
		}
		steps = append(steps, from)
	}
	if from != d.actual {
		if err := d.world.rewind(from); err != nil {
			return err
		}
	}
	d.actual = nil
	for _, m := range slices.Backward(steps) {
		response, err := d.world.answer(m.request)
		if err != nil {
			return err
		}
		response.Did = m.response.Did
		response.Clock = m.response.Clock
		if response != m.response {
			return fmt.Errorf("the gate answers the same calls differently: %s first %s, and later %s", m.request, m.response, response)
		}
	}
	d.actual = d.asked
	return nil
}

// open starts the world. If the gate breaks down in its first calls, the search is left to say so.
func (d *driver) open() error {
	size := cmp.Or(d.config.Bounds.Instances, DefaultInstances)
	d.world = d.service.takeIdle(size)
	if d.world != nil {
		d.world.serveAs(d)
		return nil
	}
	d.world = &world{Service: d.service, size: size, names: rename.New(StartTime()), remembers: true, tried: map[string]bool{}, endless: map[string]bool{}}
	d.world.serveAs(d)
	err := d.world.open()
	if err != nil || d.uncalibrated {
		return err
	}
	err = d.world.calibrate()
	if !isBreakdown(err) {
		return err
	}
	d.giveUp()
	d.uncalibrated = true
	return d.open()
}

func (d *driver) giveUp() {
	if d.world != nil {
		d.world.close()
	}
	d.world = nil
	d.start, d.asked, d.actual = nil, nil, nil
}

func (d *driver) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.world != nil && d.ctx.Err() == nil && d.service.keepIdle(d.world) {
		d.world = nil
	}
	d.giveUp()
}
