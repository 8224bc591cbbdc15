package main

import (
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

// limits is the flags that bound a long search.
type limits struct {
	timeout   time.Duration
	maxMemory byteSize
}

func limitFlags(cmd *cobra.Command) *limits {
	l := &limits{}
	cmd.Flags().DurationVar(&l.timeout, "timeout", 0, "stop after this long, such as 90s or 5m (default: never)")
	cmd.Flags().Var(&l.maxMemory, "max-memory", "stop before using more than this, such as 2GB (default: 80% of the machine or its cgroup)")
	return l
}

// apply returns a context that ends at the timeout, and the memory limit in bytes.
func (l *limits) apply(ctx context.Context) (_ context.Context, cancel func(), maxMemory int64) {
	if maxMemory = int64(l.maxMemory); maxMemory == 0 {
		maxMemory = availableMemory() / 5 * 4
	}
	debug.SetMemoryLimit(maxMemory)
	if cancel = func() {}; l.timeout != 0 {
		ctx, cancel = context.WithTimeoutCause(ctx, l.timeout, fmt.Errorf("the timeout of %v passed", l.timeout))
	}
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
