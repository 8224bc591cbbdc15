//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"syscall"
	"time"
)

// A cost is that of one whole process.
type cost struct {
	time, cpu time.Duration
	memory    int64
	output    []byte
	states    string
}

func measure(dir, program string, args ...string) (cost, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	cmd.Stderr = os.Stderr
	began := time.Now()
	output, err := cmd.Output()
	elapsed := time.Since(began)
	if cmd.ProcessState == nil {
		return cost{}, err
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", program, err)
	}
	process := cmd.ProcessState
	return cost{time: elapsed, cpu: process.UserTime() + process.SystemTime(), memory: process.SysUsage().(*syscall.Rusage).Maxrss << 10, output: output}, err
}

// median runs a checker several times. Each run must print its count of states and exit 0, or 1 for a violation.
func median(runs int, statesPattern, dir, program string, args ...string) (cost, error) {
	var costs []cost
	for range runs {
		c, err := measure(dir, program, args...)
		if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) {
			return c, err
		}
		match := regexp.MustCompile(statesPattern).FindSubmatch(c.output)
		if match == nil {
			return c, fmt.Errorf("%s did not finish its search:\n%s", program, c.output)
		}
		c.states = string(match[1])
		costs = append(costs, c)
	}
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.time, b.time) })
	return costs[runs/2], nil
}
