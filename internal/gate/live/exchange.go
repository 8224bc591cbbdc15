package live

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/sim"
)

const (
	// maxRevivals is how many fresh processes one plan gets.
	maxRevivals = 5
	// progressEvery is in requests. On a store, that many take a fraction of a second.
	progressEvery = 250
)

// takeTurn keeps the supply's other gates waiting until its result is called. They may all share
// one database, so after another's turn this gate is not where it was left.
func (g *Gate) takeTurn() (end func()) {
	if g.supply.Independent {
		return func() {}
	}
	g.supply.turn.Lock()
	if g.supply.last != g.root {
		g.supply.last = g.root
		g.at = cursor{}
	}
	return g.supply.turn.Unlock
}

// run sends a plan, and aborts unless the responses are well formed and as expected. They end early
// at an Error, and are valid until the next plan is sent.
func (g *Gate) run(p *plan) []Response {
	responses, differs := g.try(p)
	if differs >= 0 {
		sim.Abort(g.disagreement(p, differs, responses[differs]))
	}
	return responses
}

// try is run that returns the place of the first response that was not expected, or -1.
func (g *Gate) try(p *plan) (responses []Response, differs int) {
	responses, err := g.exchange(p)
	for i := range responses {
		response, expected := &responses[i], &p.expected[i]
		g.readsClock = g.readsClock || response.Clock
		if response.Gap != "" {
			g.evidence.Miss(verdict.Gap(response.Gap))
			response.Gap = ""
		}
		if err := response.fits(expected.op); err != nil {
			sim.Abort(p.blame(i, err))
		}
		switch {
		case expected.op == Reset && response.Error != "":
			sim.Abort(p.blame(i, brokenReset(*response)))
		case expected.response == nil || response.same(*expected.response, expected.exact):
		case response.Hung:
			sim.Abort(verdict.Gap(fmt.Sprintf("the gate stopped answering calls that it had answered before (%s)", response.Error)))
		default:
			return responses, i
		}
	}
	if _, stopped := errors.AsType[Stopped](err); stopped {
		sim.Abort(err)
	} else if err != nil {
		sim.Abort(p.blame(len(responses), err))
	}
	return responses, -1
}

// exchange sends a plan to the driver. A crash in its result is one that the calls really cause.
func (g *Gate) exchange(p *plan) ([]Response, error) {
	if g.driver == nil {
		g.driver = g.supply.start(g)
	}
	g.at = cursor{}
	ahead := g.hurries() && !p.cautious
	responses, err := g.ask(p.requests, ahead)
	last := lastOf(responses)
	switch {
	case ahead && (last.Hung || last.Crashed && !last.Killed):
		// The gate may be unable to take several requests at once, so the work starts again without that.
		sim.Abort(errors.New(last.Error))
	case last.Crashed:
		return g.revive(p, responses, ahead)
	}
	return responses, err
}

// ask is the driver's Exchange, with no secret in the words that come back.
func (g *Gate) ask(requests []Request, ahead bool) ([]Response, error) {
	responses, err := g.driver.Exchange(requests, ahead)
	before := g.requests
	g.requests += int64(len(responses))
	if g.progress != nil && g.requests/progressEvery > before/progressEvery {
		g.progress(fmt.Sprintf("%s requests to the gate, which has %s states so far", humanize.Comma(g.requests), humanize.Comma(int64(len(g.nodes)))))
	}
	scrub := g.supply.Scrub
	if scrub == nil {
		return responses, err
	}
	for i := range responses {
		r := &responses[i]
		for _, words := range []*string{&r.Error, &r.Did, &r.Gap, &r.Broken} {
			if *words != "" && !r.Crashed && !r.Hung { // Those two are told in the driver's own words.
				*words = scrub(*words)
			}
		}
	}
	if err != nil && scrub(err.Error()) != err.Error() {
		err = errors.New(scrub(err.Error()))
	}
	return responses, err
}

// revive plays a plan again on a fresh process, after the last one ended. A process can end for
// reasons of its own, as when somebody kills it. So a crash is only blamed on a request if it comes
// at that request twice in a row. Any other is a gap, and the search goes on.
func (g *Gate) revive(p *plan, crashed []Response, ahead bool) ([]Response, error) {
	lead := p.lead(g)
	death := lastOf(crashed).Error
	place := len(lead) + len(crashed)
	if ahead { // A gate may hold back its replies until it has read on, so any request may be the cause.
		place = -1
	}
	for range maxRevivals {
		responses, err := g.ask(slices.Concat(lead, p.requests), false)
		switch last := lastOf(responses); {
		case last.Crashed && len(responses) != place:
			place = len(responses)
		case len(responses) <= len(lead) && err != nil:
			return nil, err
		case len(responses) <= len(lead):
			return nil, Stopped{died(last.Error)}
		default:
			if !last.Crashed && err == nil {
				g.evidence.Miss(died(death))
			}
			return responses[len(lead):], err
		}
	}
	return nil, Stopped{died(death)}
}

func died(how string) verdict.Gap {
	return verdict.Gap(fmt.Sprintf("the gate died, and not for any call that it was given (%s); see to what ended it, and try again", how))
}

// lead lists the requests that take a fresh process to where a plan begins.
func (p *plan) lead(g *Gate) []Request {
	switch {
	case p.earlier != nil:
		return slices.Concat(p.earlier.lead(g), p.earlier.requests)
	case p.requests[0].Op == Reset:
		return nil
	}
	var lead plan
	lead.replay(g, p.origin)
	return lead.requests
}

func lastOf(responses []Response) Response {
	if len(responses) == 0 {
		return Response{}
	}
	return responses[len(responses)-1]
}

// same leaves out the words, which may hold a time or an address.
func (r Response) same(other Response, exact bool) bool {
	if r.Error != "" || other.Error != "" {
		return r.Error != "" && other.Error != ""
	}
	r.Did = other.Did
	if r.Broken != "" && other.Broken != "" {
		r.Broken = other.Broken
	}
	r.Call = other.Call
	r.Clock = other.Clock
	r.Traffic = other.Traffic
	r.Timers = other.Timers
	r.Vain = other.Vain
	r.Forgot = other.Forgot
	if !exact || !r.running() {
		r.Saw = other.Saw
	}
	if !exact {
		r.State = other.State
	}
	return r == other
}
