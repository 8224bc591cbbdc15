package command

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/internal/gate/wire"
)

// A gate that does not name `clock`, such as one on an older helper, must not be sent an advance. But Python
// and Node can be told to load a file before the gate. That file takes each advance out of the requests as
// the gate parses them, moves the clocks, and hands the gate a harmless read instead. At the first read it also looks
// at the gate itself, and leaves a file with the methods that the gate's helper would never call.

//go:embed leap/*.py leap/*.mjs
var preloads embed.FS

// A leapingDriver keeps a process that has loaded such a file.
type leapingDriver struct {
	*commandDriver
	folder string
	// unasked names those methods.
	unasked []byte
	// serial makes each line that is meant for the file new, since a gate may remember those that it has parsed.
	serial int
}

// withLeaps returns nil unless one of the files sees the gate's requests.
func withLeaps(d *commandDriver) *leapingDriver {
	folder, err := os.MkdirTemp("", "fencesim-leap-")
	if err != nil {
		return nil
	}
	preload := url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(folder), "preload.mjs")}
	paths := append([]string{folder}, filepath.SplitList(os.Getenv("PYTHONPATH"))...)
	d.environment = append(slices.Clip(d.environment),
		"PYTHONPATH="+strings.Join(paths, string(filepath.ListSeparator)),
		"NODE_OPTIONS="+os.Getenv("NODE_OPTIONS")+" --import="+preload.String())
	l := &leapingDriver{commandDriver: d, folder: folder}
	if !l.isHeard() {
		l.Close()
		return nil
	}
	return l
}

// isHeard writes the files and starts the gate.
func (l *leapingDriver) isHeard() bool {
	files, _ := fs.Sub(preloads, "leap") // The name is valid.
	if os.CopyFS(l.folder, files) != nil {
		return false
	}
	_, err := l.commandDriver.Exchange([]live.Request{{Op: live.Reset}, {Op: live.Read, Attempt: "a1", Generation: 1}}, false)
	if err == nil {
		l.unasked, err = os.ReadFile(filepath.Join(l.folder, "unasked"))
	}
	return err == nil
}

func (l *leapingDriver) Exchange(requests []live.Request, ahead bool) ([]live.Response, error) {
	requests = slices.Clone(requests)
	for i, r := range requests {
		if r.Op == live.Reset || r.Op == live.Advance {
			l.serial++
			requests[i].Call = l.serial
		}
	}
	return l.commandDriver.Exchange(requests, ahead)
}

func (l *leapingDriver) Close() {
	l.commandDriver.Close()
	os.RemoveAll(l.folder)
}

// An inspection finds out whether a gate has terms of its own that its helper knows nothing of.
type inspection struct {
	once sync.Once
	gap  string
}

// amend adds that gap to each reply. The first is that to a reset, so the process that is then started to look
// at the gate does no harm by a reset of its own.
func (i *inspection) amend(reply live.Response, start func() *commandDriver) live.Response {
	i.once.Do(func() {
		if reply.Can != 0 || reply.Error != "" {
			return
		}
		if l := withLeaps(start()); l != nil {
			l.Close()
			if len(l.unasked) > 0 {
				i.gap = fmt.Sprintf("the gate's %s would never be run, as %s", l.unasked, wire.OldHelper)
			}
		}
	})
	reply.Gap = cmp.Or(reply.Gap, i.gap)
	return reply
}
