package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
)

// Limits is the flags that bound long work.
type Limits struct {
	Timeout   time.Duration
	maxMemory byteSize
}

// LimitFlags adds --timeout and --max-memory.
func LimitFlags(cmd *cobra.Command) *Limits {
	l := &Limits{}
	cmd.Flags().DurationVar(&l.Timeout, "timeout", 0, "stop after this long, such as 90s or 5m (default: never)")
	cmd.Flags().Var(&l.maxMemory, "max-memory", "stop before using more than this, such as 2GB (default: 80% of the machine or its cgroup)")
	return l
}

// Apply returns a context that ends at the timeout, and the memory limit in bytes.
func (l *Limits) Apply(ctx context.Context) (_ context.Context, cancel func(), maxMemory int64) {
	maxMemory = cmp.Or(int64(l.maxMemory), availableMemory()/5*4)
	debug.SetMemoryLimit(maxMemory)
	if l.Timeout == 0 {
		return ctx, func() {}, maxMemory
	}
	ctx, cancel = context.WithTimeoutCause(ctx, l.Timeout, fmt.Errorf("the timeout of %v passed", l.Timeout))
	return ctx, cancel, maxMemory
}

func availableMemory() int64 {
	least := uint64(math.MaxInt64)
	for _, source := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if bytes, err := source(); err == nil {
			least = min(least, bytes)
		}
	}
	return int64(least)
}

type byteSize int64

func (b *byteSize) Type() string { return "size" }

func (b *byteSize) String() string {
	if *b == 0 {
		return ""
	}
	return humanize.Bytes(uint64(*b))
}

func (b *byteSize) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes < 1e6 || bytes > math.MaxInt64 {
		return errors.New("expected a size of at least 1MB, such as 500MB or 2GiB")
	}
	*b = byteSize(bytes)
	return nil
}
