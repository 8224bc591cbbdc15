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
// plays the rest. Even a new step may not need that, if it can be inferred from a like one. All this is
// sound for a gate whose dump never changes. The histories that live plays without shortcuts check that.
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
	// infers is false since a reset that asked for all to be run afresh.
	infers bool
	// asked is where the requests so far lead, and actual is where the world is. Either may be nil.
	start, asked, actual *moment
}

// A moment is the end of one history.
type moment struct {
	before   *moment
	request  live.Request
	response live.Response
	next     map[live.Request]*moment
	// picture is nil if nobody has looked, and dump is what it shows.
	picture *picture
	dump    live.Response
}

func (m *moment) then(request live.Request, response live.Response) *moment {
	return &moment{before: m, request: request, response: response, next: map[live.Request]*moment{}}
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
	shortcuts := ahead && !w.remembers
	isStep := request.Op != live.Read && request.Op != live.Invariant && request.Op != live.Dump
	switch {
	case request.Op == live.Reset:
		return d.reset(request, shortcuts)
	case shortcuts && request.Op == live.Dump && d.asked.picture != nil:
		return d.asked.dump, nil
	case shortcuts && !isStep && d.asked.picture != nil:
		return d.read(request)
	case shortcuts && isStep:
		if known := d.recall(request); known != nil {
			d.asked = known
			return known.response, nil
		}
	}
	if err := d.catchUp(); err != nil {
		return live.Response{}, err
	}
	w.careful = !ahead
	if request.Op == live.Dump {
		err := d.look()
		return d.asked.dump, err
	}
	if shortcuts && isStep {
		return d.learn(request)
	}
	response, err := w.answer(request)
	if err == nil && isStep {
		d.asked = d.asked.then(request, response)
		d.actual = d.asked
	}
	return response, err
}

// read answers a read or an invariant, which follows from the committed data and the time.
func (d *driver) read(request live.Request) (live.Response, error) {
	w := d.world
	topic := fmt.Sprint(request, d.asked.dump.Saw, d.asked.picture.clock.jumped)
	if response, known := w.readings[topic]; known && d.infers {
		return response, nil
	}
	if err := d.catchUp(); err != nil {
		return live.Response{}, err
	}
	response, err := w.answer(request)
	if err == nil && response.Error == "" {
		w.readings[topic] = response
	}
	return response, err
}

// learn takes a step in the world, and remembers it.
func (d *driver) learn(request live.Request) (live.Response, error) {
	w, from := d.world, d.asked
	if from.picture == nil || from.picture != w.shown { // The ids of this run are needed.
		if err := d.look(); err != nil {
			return live.Response{}, err
		}
	}
	response, err := w.answer(request)
	if err != nil {
		return response, err
	}
	d.asked = from.then(request, response)
	d.actual = d.asked
	from.next[request] = d.asked
	if response.Error != "" {
		return response, nil
	}
	meddled := w.meddled
	if err := d.look(); err != nil {
		return response, err
	}
	w.study(from.picture, request, response, d.asked.picture, meddled)
	return response, nil
}

func (d *driver) reset(request live.Request, shortcuts bool) (live.Response, error) {
	d.world.vain = strings.Fields(request.Vain)
	d.infers = !request.Afresh
	if shortcuts && d.start != nil {
		d.asked = d.start
		if request.Afresh {
			d.asked = new(*d.start)
			d.asked.next = map[live.Request]*moment{}
		}
		if !d.exclusive {
			d.actual = nil
		}
		return d.world.named, nil
	}
	d.start, d.asked, d.actual = nil, nil, nil
	response, err := d.world.answer(live.Request{Op: live.Reset})
	if err != nil || response.Error != "" {
		return response, err
	}
	d.start = d.start.then(request, response)
	d.asked, d.actual = d.start, d.start
	return response, d.look()
}

// look takes the picture of the moment at which the world is.
func (d *driver) look() (err error) {
	d.actual.dump, err = d.world.answer(live.Request{Op: live.Dump})
	d.actual.picture = d.world.shown
	return err
}

// recall returns the moment after a step, if that can be had without the world.
func (d *driver) recall(request live.Request) *moment {
	from := d.asked
	if known := from.next[request]; known != nil || from.picture == nil {
		return known
	}
	after, response := d.world.foresee(from.picture, d.start.picture, request)
	if after == nil && d.infers {
		after, response = d.world.infer(from.picture, request)
	}
	if after == nil {
		return nil
	}
	to := from.then(request, response)
	to.picture = after
	to.dump = after.dump()
	from.next[request] = to
	return to
}

// catchUp takes the world to where the requests so far lead.
func (d *driver) catchUp() error {
	if d.actual == d.asked {
		return nil
	}
	d.world.shown = nil
	var steps []*moment
	from := d.asked
	for ; from != d.actual && (from.picture == nil || !from.picture.rests()); from = from.before {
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
		if err := d.world.rewind(from.picture); err != nil {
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
		response.Traffic = m.response.Traffic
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
