// Package child runs a user's command so that neither it nor anything that it starts outlives
// the command itself, its context or this process.
package child

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"time"
)

// outputGrace is how long Wait goes on reading output that a leftover process holds open.
const outputGrace = time.Second

// A Cmd is an exec.Cmd whose processes end together. Set its Env, Dir and streams as usual. Use
// only the Start, Wait and Run of this type: Output and CombinedOutput would go around them.
type Cmd struct {
	*exec.Cmd
	// Exited, if set, is told how the command ended. What it left running lives until Exited returns.
	Exited func(error)

	family family
}

// Command prepares a program with its arguments. To stop it early, cancel ctx and call Wait.
func Command(ctx context.Context, program string, args ...string) *Cmd {
	c := &Cmd{Cmd: exec.CommandContext(ctx, program, args...)}
	c.WaitDelay = outputGrace
	return c
}

// Start starts the command. After a nil error, Wait must be called.
func (c *Cmd) Start() error {
	err := c.family.start(c.Cmd)
	if lookup, ok := errors.AsType[*exec.Error](err); ok {
		return fmt.Errorf("cannot run %s: %w", c.Args[0], lookup.Err)
	}
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot run %s: %w", file.Path, file.Err)
	}
	return err
}

// Wait waits for the command, then kills whatever it left running.
func (c *Cmd) Wait() error {
	defer c.family.end()
	err := c.Cmd.Wait()
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	if c.Exited != nil {
		c.Exited(err)
	}
	return err
}

// Run is Start, then Wait.
func (c *Cmd) Run() error {
	if err := c.Start(); err != nil {
		return err
	}
	return c.Wait()
}
