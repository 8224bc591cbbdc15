package prober

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/fencesim/fencesim/internal/child"
	"github.com/fencesim/fencesim/internal/input"
)

// GenerateCommand runs a shell command with the call's request on its standard input, and returns
// its standard output. The rest of the call is in PROBE_MODEL, PROBE_RUN, PROBE_ATTEMPT and PROBE_FEEDBACK.
func GenerateCommand(line string) Generator {
	c := &command{line: line}
	return func(ctx context.Context, call Call) ([]byte, error) {
		var output limitedOutput
		err := c.run(ctx, call, call.Request, &output)
		if output.overflowed {
			return nil, errTooLarge
		}
		if err != nil {
			return nil, err
		}
		return input.UTF8(output.data), nil
	}
}

// ValidateCommand runs a shell command with the output on its standard input. Exit code 0 accepts it.
func ValidateCommand(line string) Validator {
	c := &command{line: line}
	return func(ctx context.Context, call Call, output []byte) error { return c.run(ctx, call, output, nil) }
}

type command struct {
	line  string
	found atomic.Bool // it has run at least once
}

// run sends standard output to stdout or, if that is nil, keeps it with the messages.
func (c *command) run(ctx context.Context, call Call, stdin []byte, stdout io.Writer) error {
	var messages child.Tail
	cmd := child.Shell(ctx, c.line)
	cmd.Env = append(os.Environ(),
		"PROBE_MODEL="+call.Model,
		"PROBE_RUN="+strconv.Itoa(call.Run),
		"PROBE_ATTEMPT="+strconv.Itoa(call.Attempt),
		"PROBE_FEEDBACK="+strings.ReplaceAll(call.Feedback[:min(len(call.Feedback), 2*child.TailBytes)], "\x00", ""))
	cmd.Stdin = bytes.NewReader(stdin)
	cmd.Stdout = stdout
	cmd.Stderr = &messages
	if stdout == nil {
		cmd.Stdout = &messages
	}
	err := cmd.Run()
	if err == nil {
		c.found.Store(true)
		return nil
	}
	exit, ran := errors.AsType[*exec.ExitError](err)
	if text := messages.String(); text != "" {
		err = fmt.Errorf("%w: %s", err, text)
	}
	// A mistyped command would otherwise fill a file with attempts that measure nothing.
	if !ran || isNotFound(exit.ExitCode()) && !c.found.Load() {
		return fmt.Errorf("%w: %w", errCannotRun, err)
	}
	c.found.Store(true)
	if !exit.Exited() {
		return fmt.Errorf("%w: %w", errCrashed, err)
	}
	return err
}

// isNotFound knows the codes with which sh and cmd.exe say that they could not start a program.
func isNotFound(code int) bool { return code == 126 || code == 127 || code == 9009 }

// A limitedOutput refuses more than maxOutput bytes, which closes the pipe on an endless writer.
type limitedOutput struct {
	data       []byte
	overflowed bool
}

func (o *limitedOutput) Write(p []byte) (int, error) {
	o.overflowed = len(o.data)+len(p) > maxOutput
	if o.overflowed {
		return 0, errTooLarge
	}
	o.data = append(o.data, p...)
	return len(p), nil
}
