package command

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/child"
	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/internal/gate/store"
	"github.com/fencesim/fencesim/internal/gate/store/stores"
	"github.com/fencesim/fencesim/internal/gate/wire"
	"github.com/fencesim/fencesim/internal/shell"
)

// Launcher starts instances of a gate that has a store.
func Launcher(line string, patience time.Duration, stated *live.Supply) store.Launcher {
	var inspected inspection
	return func(env []string, deliver func(live.Response, error)) (store.Process, error) {
		// An interrupt reaches the process through its driver, which closes it.
		ctx, kill := context.WithCancel(context.Background())
		cmd := child.Shell(ctx, line)
		cmd.Stderr = os.Stderr
		cmd.Env = override(Environment(stated), env)
		input, inErr := cmd.StdinPipe()
		output, outErr := cmd.StdoutPipe()
		err := errors.Join(inErr, outErr)
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			kill()
			return nil, err
		}
		// A process that left the gate's family may hold the pipe open.
		context.AfterFunc(ctx, func() { output.Close() })
		p := &serviceProcess{input: input, kill: kill, gone: make(chan struct{})}
		another := func() *commandDriver {
			return &commandDriver{ctx: ctx, line: line, patience: patience, environment: cmd.Env}
		}
		go func() {
			defer close(p.gone)
			err := forward(output, func(reply live.Response) { deliver(inspected.amend(reply, another), nil) })
			if err != nil {
				deliver(live.Response{}, err)
			}
			time.AfterFunc(farewell, kill)
			_ = cmd.Wait()
			deliver(crash(cmd.ProcessState), nil)
		}()
		return p, nil
	}
}

// override sets variables, and unsets those whose new value is empty.
func override(environment, with []string) []string {
	for _, entry := range with {
		name, value, _ := strings.Cut(entry, "=")
		environment = slices.DeleteFunc(environment, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		if value != "" {
			environment = append(environment, entry)
		}
	}
	return environment
}

// forward delivers replies until the output ends.
func forward(output io.Reader, deliver func(live.Response)) error {
	var codec wire.Codec
	lines := bufio.NewReaderSize(output, wire.MaxLine)
	for {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			return errLongLine
		} else if err != nil {
			return nil
		}
		response, err := codec.Response(line)
		if err != nil {
			return err
		}
		deliver(response)
	}
}

type serviceProcess struct {
	codec wire.Codec
	input io.WriteCloser
	kill  func()
	gone  chan struct{}
}

// Send leaves a failed write to be noticed by the end of the output.
func (p *serviceProcess) Send(request live.Request) {
	_, _ = p.input.Write(p.codec.AppendRequest(nil, request))
}

func (p *serviceProcess) Close() {
	p.input.Close()
	time.AfterFunc(farewell, p.kill)
	<-p.gone
}

// SetUp returns what runs a command line with a gate's environment. Its output shows only if it fails.
func SetUp(line string) func(context.Context, []string) error {
	return func(ctx context.Context, env []string) error {
		var output child.Tail
		cmd := child.Shell(ctx, line)
		cmd.Env = override(os.Environ(), env)
		cmd.Stdout = &output
		cmd.Stderr = &output
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("--setup failed (%w): %s", err, MakePublic("SETUP", line).Scrub(output.String()))
		}
		return nil
	}
}

// StoreFlags repeats --store and --setup with all that may be secret left out. A URL gives way to a variable.
func StoreFlags(all []string, setUp string) (flags []string) {
	for _, given := range all {
		word := stores.Kind(given)
		if strings.Contains(given, "://") {
			word = `"${` + strings.ToUpper(word) + `_SERVER:?}"`
		}
		flags = append(flags, "--store", word)
	}
	if setUp != "" {
		flags = append(flags, "--setup", shell.Quote(MakePublic("SETUP", setUp).Line))
	}
	return flags
}
