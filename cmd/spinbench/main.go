//go:build linux

// Command spinbench times fencesim beside Spin in one run, and exits 1 if a target is missed.
// Run it from the root of the repository, with spin, gcc and python3 installed.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fencesim/fencesim/model/fence"
)

const (
	peers         = "cmd/spinbench/peers/"
	statesPattern = `"states": "(\d+)"`
)

// A target is the most that a check may cost: in time as a share of Spin's, and in bytes.
type target struct {
	timeShare float64
	memory    int64
}

type bench struct {
	dir    string
	missed bool
}

// A section is rows that share a run of Spin, or need none.
type section struct {
	name string
	run  func(*bench) error
}

var sections = []section{{"explicit", (*bench).explicit}, {"paxos", (*bench).paxos}, {"others", (*bench).others}, {"large", (*bench).large}}

func main() {
	only := flag.String("only", "explicit,paxos,others,large", "the sections to run; large takes minutes and 5 GB")
	model := flag.String("model", "", "search this model and do nothing else, as a process to measure")
	flag.Parse()
	log.SetFlags(0)
	var err error
	if *model != "" {
		err = searchModel(*model)
	} else {
		err = run(strings.Split(*only, ","))
	}
	if err != nil {
		log.Print(err)
		os.Exit(exitCode(err))
	}
}

var errMissed = errors.New("a target was missed")

func exitCode(err error) int {
	if errors.Is(err, errMissed) {
		return 1
	}
	return 2
}

func run(names []string) error {
	var wanted []section
	for _, name := range names {
		at := slices.IndexFunc(sections, func(s section) bool { return s.name == name })
		if at < 0 {
			return fmt.Errorf("no section is called %q", name)
		}
		wanted = append(wanted, sections[at])
	}
	dir, err := os.MkdirTemp("", "spinbench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if _, err := measure("", "go", "build", "-o", dir, "./cmd/fencesim"); err != nil {
		return err
	}
	fmt.Println("| Run | States | Time | CPU time | Memory | Times faster than Spin | Target |\n| --- | --- | --- | --- | --- | --- | --- |")
	b := &bench{dir: dir}
	for _, section := range wanted {
		if err := section.run(b); err != nil {
			return err
		}
	}
	if b.missed {
		return errMissed
	}
	return nil
}

// explicit has the scenarios that are small enough for both engines.
func (b *bench) explicit() error {
	for _, name := range []string{"medium", "duplicates", "retries"} {
		spin, err := b.spinFence(name, 23, 3)
		if err != nil {
			return err
		}
		b.check(spin, target{1. / 8, spin.memory}, name+", explicit engine", peers+name+".yaml", "--engine", "explicit")
		b.check(spin, target{1. / 8, spin.memory}, name, peers+name+".yaml")
	}
	return nil
}

// large has the scenarios that only the symbolic engine covers quickly.
func (b *bench) large() error {
	spin, err := b.spinFence("large", 27, 1)
	if err != nil {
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
	b.compare(spin, most, name, filepath.Join(b.dir, "fencesim"), append([]string{"check", "--format", "json"}, args...)...)
}

// compare times a program, and prints its row.
func (b *bench) compare(spin cost, most target, name, program string, args ...string) cost {
	own, err := median(5, statesPattern, "", program, args...)
	verdict := "met"
	if err != nil || own.time.Seconds() > most.timeShare*spin.time.Seconds() || own.memory > most.memory {
		verdict = "MISSED"
		b.missed = true
	}
	if err != nil {
		log.Print(err)
	}
	own.print(name, fmt.Sprintf("%.1f", spin.time.Seconds()/own.time.Seconds()), fmt.Sprintf("%.0f: %s", 1/most.timeShare, verdict))
	return own
}

func (c cost) print(name, ratio, target string) {
	fmt.Printf("| %s | %s | %v | %v | %d MB | %s | %s |\n",
		name, c.states, c.time.Round(time.Millisecond), c.cpu.Round(time.Millisecond), c.memory/1e6, ratio, target)
}
