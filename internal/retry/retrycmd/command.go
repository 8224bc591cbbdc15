// Package retrycmd tries any program as a retry candidate, against a partner served on loopback.
package retrycmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fencesim/fencesim/model/retry"
)

// DefaultMaxHang is longer than the 30 seconds that many clients wait for an answer.
const DefaultMaxHang = 45 * time.Second

// A Command is a candidate that runs as a process. Close it after use.
type Command struct {
	// Argv is the program and its arguments, in which {url}, {key}, {budget} and {sleep_url} are replaced.
	Argv []string
	// MaxHang is how long a program may wait on a partner that never answers before it is killed.
	MaxHang time.Duration
	// Output, if set, gets all that the program prints.
	Output io.Writer
	// Hanging, if set, is told when the program has waited some seconds for an answer that will not come.
	Hanging func(attempt int)

	mutex sync.Mutex
	idle  []*process // those that offered to run again, as the Python adapter does
}

// Run implements [retry.Candidate].
func (c *Command) Run(ctx context.Context, partner *retry.Partner) error {
	partner.UseClock(retry.Real)
	t := newTrial(partner, cmp.Or(c.MaxHang, DefaultMaxHang), c.Hanging)
	defer t.stop("")
	p := c.takeIdle()
	if p != nil {
		p.resume(t)
	} else {
		var err error
		if p, err = start(c, t); err != nil {
			return err
		}
	}
	select {
	case report := <-p.reports:
		c.putIdle(p)
		return t.finish(report)
	case <-p.exited:
		_ = t.finish(report{Failure: p.failure})
	case <-t.stopped:
	case <-ctx.Done():
	}
	partner.Attach(p.close())
	return nil
}

func (c *Command) takeIdle() (p *process) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if last := len(c.idle) - 1; last >= 0 {
		p, c.idle = c.idle[last], c.idle[:last]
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
func (c *Command) arguments(url string, partner *retry.Partner) ([]string, error) {
	fill := strings.NewReplacer("{url}", url, "{key}", partner.Key, "{budget}", strconv.Itoa(partner.Budget), "{sleep_url}", url+sleepPath)
	argv := make([]string, len(c.Argv))
	for i, argument := range c.Argv {
		argv[i] = fill.Replace(argument)
		if i > 0 && takesScript(c.Argv[i-1]) && strings.Contains(argument, "{key}") && strings.ContainsAny(partner.Key, " !\"#$%&'()*;<>?[\\]^`{|}~") {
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

// environment is ours with the partner's address added, and with no proxy in the way of it.
func environment(url string, partner *retry.Partner) []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.EqualFold(name, "http_proxy") || strings.EqualFold(name, "all_proxy")
	})
	direct := cmp.Or(os.Getenv("no_proxy"), os.Getenv("NO_PROXY"))
	if direct != "*" {
		direct = strings.TrimSuffix(loopback+","+direct, ",")
	}
	return append(env, "no_proxy="+direct, "NO_PROXY="+direct,
		"PARTNER_URL="+url, "SLEEP_URL="+url+sleepPath, "IDEMPOTENCY_KEY="+partner.Key, "MAX_ATTEMPTS="+strconv.Itoa(partner.Budget))
}
