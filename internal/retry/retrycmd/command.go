// Package retrycmd tries any program as a retry candidate, against a partner served on loopback.
package retrycmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fencesim/fencesim/internal/retry/incident"
	"github.com/fencesim/fencesim/internal/retry/partner"
)

// DefaultMaxHang is longer than the 30 seconds that many clients wait for an answer.
const DefaultMaxHang = 45 * time.Second

const (
	// overBudgetGrace is how long a program may go on once it is sure to be killed for its attempts:
	// at twice its budget, since every call but the first may be followed by one resend.
	overBudgetGrace = 10 * time.Second
	hangNotice      = 3 * time.Second
)

// A Command is a candidate that runs as a process. Close it after use.
type Command struct {
	// Argv is the program and its arguments, in which {url}, {key}, {budget} and {sleep_url} are replaced.
	Argv []string
	// MaxHang is how long a program may wait on a partner that never answers before it is killed.
	MaxHang time.Duration
	// MaxIdle is the real time that a program on the frozen clock has between calls, and that
	// the processes which any program leaves behind have to end.
	MaxIdle time.Duration
	// Output, if set, gets all that the program prints.
	Output io.Writer
	// Hanging, if set, is told when the program has waited some seconds for an answer that will not come.
	Hanging func(attempt int)

	mutex sync.Mutex
	idle  []*process // those that offered to run again, as the Python adapter does
}

// Run implements retry.Candidate.
func (c *Command) Run(ctx context.Context, to *partner.Partner) (err error) {
	to.UseClock(partner.Real)
	server := c.serve(to)
	p := c.takeIdle()
	if p != nil {
		p.resume(server)
	} else {
		p, err = start(c, server)
	}
	if err != nil {
		return err
	}
	maxIdle := cmp.Or(c.MaxIdle, partner.DefaultMaxIdle)
	watched, stopWatching := to.Watch(ctx, maxIdle)
	defer stopWatching()
	select {
	case broken := <-p.done:
		if broken != "" {
			p.close()
			return errors.New(broken)
		}
		c.putIdle(p)
		return nil
	case failure := <-p.exited:
		stopWatching()
		server.Book()
		server.Return(failure)
		select { // a process that it left behind may still call
		case <-p.silent:
		case <-server.Over:
		case <-ctx.Done():
		case <-time.After(maxIdle):
			to.Miss("the command left a process running, which may yet call; wait for it, or end it")
		}
	case <-server.Over:
	case <-watched.Done():
	}
	to.Attach(p.close())
	return nil
}

// serve puts the partner on the real clock, with the limits that a process needs there.
func (c *Command) serve(to *partner.Partner) *partner.Server {
	server := partner.NewServer(to, partner.Real, cmp.Or(c.MaxHang, DefaultMaxHang), "give it a timeout, or raise --max-hang")
	server.Served = func(answer partner.Answer) {
		if answer.Attempt == 2*to.Trace.Budget {
			time.AfterFunc(overBudgetGrace, func() { server.End("") })
		}
		if c.Hanging != nil && server.IsHanging(answer.Attempt) {
			time.AfterFunc(hangNotice, func() {
				if server.IsHanging(answer.Attempt) {
					c.Hanging(answer.Attempt)
				}
			})
		}
	}
	return server
}

func (c *Command) takeIdle() (p *process) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if last := len(c.idle) - 1; last >= 0 {
		p = c.idle[last]
		c.idle = c.idle[:last]
	}
	return p
}

func (c *Command) putIdle(p *process) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.idle = append(c.idle, p)
}

// Close ends the processes that are waiting for another run.
func (c *Command) Close() {
	for p := c.takeIdle(); p != nil; p = c.takeIdle() {
		p.close()
	}
}

// arguments fills in the placeholders.
func (c *Command) arguments(url string, trace *incident.Trace) ([]string, error) {
	fill := strings.NewReplacer("{url}", url, "{key}", trace.Key, "{budget}", strconv.Itoa(trace.Budget), "{sleep_url}", url+sleepPath)
	argv := make([]string, len(c.Argv))
	for i, argument := range c.Argv {
		argv[i] = fill.Replace(argument)
		if i > 0 && takesScript(c.Argv[i-1]) && strings.Contains(argument, "{key}") && strings.ContainsAny(trace.Key, " !\"#$%&'()*;<>?[\\]^`{|}~") {
			return nil, fmt.Errorf("the trace's key has characters that the script after %s would read as code; use the variable IDEMPOTENCY_KEY there, not {key}", c.Argv[i-1])
		}
	}
	return argv, nil
}

// takesScript says whether a flag is one after which shells and interpreters expect source code.
func takesScript(flag string) bool {
	flag = strings.ToLower(flag)
	isBundle := len(flag) <= 5 && strings.HasPrefix(flag, "-") && !strings.HasPrefix(flag, "--") // as in sh -ec
	return isBundle && strings.ContainsAny(flag, "ce") || slices.Contains([]string{"--eval", "-command", "/c"}, flag)
}

// environment is ours with the partner's address and time zone, and with no proxy in the way of it.
func environment(url string, to *partner.Partner) []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.EqualFold(name, "http_proxy") || strings.EqualFold(name, "all_proxy")
	})
	direct := cmp.Or(os.Getenv("no_proxy"), os.Getenv("NO_PROXY"))
	if direct != "*" {
		direct = strings.TrimSuffix(loopback+","+direct, ",")
	}
	return append(env, "no_proxy="+direct, "NO_PROXY="+direct, "TZ="+zoneName(to.UseZone()),
		"PARTNER_URL="+url, "SLEEP_URL="+url+sleepPath, "IDEMPOTENCY_KEY="+to.Trace.Key, "MAX_ATTEMPTS="+strconv.Itoa(to.Trace.Budget))
}

// zoneName gives a zone's name in the IANA database, whose signs count westwards.
func zoneName(zone partner.Zone) string { return fmt.Sprintf("Etc/GMT%+d", -zone) }
