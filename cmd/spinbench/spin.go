//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// spinFence times Spin on a scenario, whose first line is "# promela.py ARGUMENT...".
func (b *bench) spinFence(name string, hashBits, runs int) (cost, error) {
	scenario, err := os.ReadFile(peers + name + ".yaml")
	if err != nil {
		return cost{}, err
	}
	firstLine, _, _ := strings.Cut(string(scenario), "\n")
	return b.spin(name, strings.Fields(firstLine)[1:], hashBits, runs)
}

// spin builds the verifier for the model that a script prints and times it, without its compilation.
// These are Spin's fastest settings that lose no states.
func (b *bench) spin(name string, script []string, hashBits, runs int) (cost, error) {
	promela, err := measure(peers, "python3", script...)
	if err != nil {
		return cost{}, err
	}
	if err := os.WriteFile(filepath.Join(b.dir, "model.pml"), promela.output, 0o644); err != nil {
		return cost{}, err
	}
	for _, command := range []string{
		"spin -a model.pml",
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
