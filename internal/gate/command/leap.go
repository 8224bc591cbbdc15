package command

import (
	"embed"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/gate/live"
)

// A gate that does not name `clock`, such as one on an older helper, must not be sent an advance. But Python
// and Node can be told to load a file before the gate. That file takes each advance out of the requests as
// the gate parses them, moves the clocks, and hands the gate a harmless read instead.

//go:embed leap/*.py leap/*.mjs
var preloads embed.FS

// A leapingDriver keeps a process that has loaded such a file.
type leapingDriver struct {
	*commandDriver
	folder string
	// serial makes each line that is meant for the file new, since a gate may remember those that it has parsed.
	serial int
}

// withLeaps returns nil unless one of the files sees the gate's requests.
func withLeaps(d *commandDriver) live.Driver {
	folder, err := os.MkdirTemp("", "fencesim-leap-")
	if err != nil {
		return nil
	}
	preload := url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(folder), "preload.mjs")}
	paths := append([]string{folder}, filepath.SplitList(os.Getenv("PYTHONPATH"))...)
	d.environment = append(d.environment,
		"PYTHONPATH="+strings.Join(paths, string(filepath.ListSeparator)),
		"NODE_OPTIONS="+os.Getenv("NODE_OPTIONS")+" --import="+preload.String())
	l := &leapingDriver{commandDriver: d, folder: folder}
	if !l.isHeard() {
		l.Close()
		return nil
	}
	return l
}

// isHeard writes the files and starts the gate. A file that sees the reset leaves a mark beside itself.
func (l *leapingDriver) isHeard() bool {
	files, _ := fs.Sub(preloads, "leap") // The name is valid.
	if os.CopyFS(l.folder, files) != nil {
		return false
	}
	responses, err := l.commandDriver.Exchange([]live.Request{{Op: live.Reset}}, false)
	_, unmarked := os.Stat(filepath.Join(l.folder, "heard"))
	return err == nil && responses[0].Error == "" && unmarked == nil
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
