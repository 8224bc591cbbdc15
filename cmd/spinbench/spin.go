//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// spin builds the verifier for a scenario and times it, without its compilation.
// These are Spin's fastest settings that lose no states.
func (b *bench) spin(name string, hashBits, runs int) (cost, error) {
	scenario, err := os.ReadFile(peers + name + ".yaml")
	if err != nil {
		return cost{}, err
	}
	firstLine, _, _ := strings.Cut(string(scenario), "\n") // "# promela.py ARGUMENT..."
	promela, err := measure(peers, "python3", strings.Fields(firstLine)[1:]...)
	if err != nil {
		return cost{}, err
	}
	if err := os.WriteFile(filepath.Join(b.dir, "fence.pml"), promela.output, 0o644); err != nil {
		return cost{}, err
	}
	for _, command := range []string{
		"spin -a fence.pml",
		"gcc -O3 -march=native -w -DSAFETY -DNOREDUCE -DNOFAIR -DNOBOUNDCHECK -DNOCOMP -DMEMLIM=20000 -o pan pan.c",
	} {
		words := strings.Fields(command)
		if _, err := measure(b.dir, words[0], words[1:]...); err != nil {
			return cost{}, err
		}
	}
	pan, err := median(runs, `(?s)errors: 0\s+(\d+) states, stored`, b.dir, "./pan", "-n", "-m1000", fmt.Sprint("-w", hashBits))
	if err == nil {
		pan.print("**Spin, "+name+"**", "", "")
	}
	return pan, err
}
