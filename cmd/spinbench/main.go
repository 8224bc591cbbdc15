//go:build linux

// Command spinbench times fencesim beside Spin in one run, and exits 1 if a target is missed.
// Run it from the root of the repository, with spin, gcc and python3 installed.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/fencesim/fencesim/model/fence"
)

const peers = "cmd/spinbench/peers/"

// A target is the most that a check may cost: in time as a share of Spin's, and in bytes.
type target struct {
	timeShare float64
	memory    int64
}

type bench struct {
	dir    string
	missed bool
}

func main() {
	large := flag.Bool("large", true, "include the comparisons with Spin on large.yaml, which takes minutes and 5 GB")
	flag.Parse()
	log.SetFlags(0)
	dir, err := os.MkdirTemp("", "spinbench")
	if err != nil {
		log.Fatal(err)
	}
	b := &bench{dir: dir}
	err = b.run(*large)
	if os.RemoveAll(dir); err != nil {
		log.Fatal(err)
	}
	if b.missed {
		log.Fatal("a target was missed")
	}
}

func (b *bench) run(large bool) error {
	if _, err := measure("", "go", "build", "-o", b.dir, "./cmd/fencesim"); err != nil {
		return err
	}
	fmt.Println("| Run | States | Time | Memory | Times faster than Spin | Target |\n| --- | --- | --- | --- | --- | --- |")
	spin, err := b.spin("medium", 23, 5)
	if err != nil {
		return err
	}
	b.check(spin, target{1. / 5, spin.memory}, "medium, explicit engine", peers+"medium.yaml", "--engine", "explicit")
	b.check(spin, target{1. / 5, spin.memory}, "medium", peers+"medium.yaml")
	if !large {
		return nil
	}

	if spin, err = b.spin("large", 27, 1); err != nil {
		return err
	}
	b.check(spin, target{1. / 100, spin.memory / 10}, "large", peers+"large.yaml")
	for _, name := range []string{"huge-attempts", "huge-generations"} {
		b.check(spin, target{1. / 10, 2e9}, name, peers+name+".yaml")
	}
	b.check(spin, target{1. / 20, 2e9}, "default scenario", "sound")
	for _, choice := range (fence.Design{}).Choices() {
		for _, value := range choice.Values[1:] {
			b.check(spin, target{1. / 20, 2e9}, fmt.Sprintf("with `%s: %s`", choice.Key, value), "sound", "--set", "design."+choice.Key+"="+value)
		}
	}
	return nil
}

func (b *bench) check(spin cost, most target, name string, args ...string) {
	own, err := median(5, `"states": "(\d+)"`, "", filepath.Join(b.dir, "fencesim"), append([]string{"check", "--format", "json"}, args...)...)
	verdict := "met"
	if err != nil || own.time.Seconds() > most.timeShare*spin.time.Seconds() || own.memory > most.memory {
		verdict, b.missed = "MISSED", true
	}
	if err != nil {
		log.Print(err)
	}
	own.print(name, fmt.Sprintf("%.1f", spin.time.Seconds()/own.time.Seconds()), fmt.Sprintf("%.0f: %s", 1/most.timeShare, verdict))
}

func (c cost) print(name, ratio, target string) {
	fmt.Printf("| %s | %s | %v | %d MB | %s | %s |\n", name, c.states, c.time.Round(time.Millisecond), c.memory/1e6, ratio, target)
}
