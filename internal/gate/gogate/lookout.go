package gogate

import (
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fencesim/fencesim/internal/gate/gogate/bubble"
	"github.com/fencesim/fencesim/internal/verdict"
)

// A timer that was set before the gate was made, such as that of a package's janitor, is outside the bubble, where no jump
// reaches it. But other tests leave timers in the process too, and nothing shows whose state a timer would change.
// So those count that may well be the gate's:
//
//   - that of a goroutine which an init function, TestMain or this test has started;
//   - an AfterFunc that a call has set again;
//   - any other AfterFunc, or the timer of a goroutine in the gate's package, unless gates set such timers for
//     themselves, so that it is only another gate's.

// bystanders are the packages whose timers serve tests, connections, logs and metrics.
var bystanders = []string{
	"testing.", "runtime", "context.", "net.", "net/", "os/", "google.golang.org/grpc", "github.com/lib/pq", "github.com/testcontainers/",
	"github.com/golang/glog", "k8s.io/klog", "go.uber.org/zap", "go.opencensus.io/", "go.opentelemetry.io/", "github.com/prometheus/",
	"github.com/rcrowley/go-metrics", "github.com/getsentry/", "github.com/DataDog/",
	ourModule + "internal/", ourModule + "harness.", ourModule + "sim",
}

var ourModule, _, _ = strings.Cut(reflect.TypeFor[lookout]().PkgPath(), "internal/")

// setByGates has the origins of the timers that any gate of the process has set in its bubble.
var setByGates sync.Map

func noteOrigin(origin bubble.Origin) {
	if _, known := setByGates.Load(origin); !known {
		setByGates.Store(origin, true)
	}
}

// A lookout finds the timers that may serve a gate from outside its bubble.
type lookout struct {
	trusted []string
	// lineage has the numbers of the goroutines that run the test, its parent and the init functions.
	lineage []uint64
	// home is the gate's package. It is empty until a gate has been made for a bubble.
	home string
}

func newLookout(trusted []string) lookout {
	const main = 1
	own, starter := bubble.Lineage()
	return lookout{trusted: trusted, lineage: []uint64{own, starter, main}}
}

// FindOutsideTimer is called after a search, when the gate has shown which timers it sets for itself.
func (l *lookout) FindOutsideTimer() verdict.Gap {
	if l.home == "" || !bubble.Known() || l.suspects() == nil {
		return ""
	}
	time.Sleep(time.Second) // A test that runs beside this one may be about to end its own.
	suspects := l.suspects()
	if suspects == nil {
		return ""
	}
	return verdict.Gap("no time passes for a timer that was set before the gate was made, or only for the first; " +
		"set it for each gate, or state with fencetest.RealClock(" + strings.Join(suspects, ", ") + ") that the timers of these functions decide nothing")
}

// suspects returns the quoted names of the functions.
func (l *lookout) suspects() (names []string) {
	own := map[string]bool{}
	for origin := range setByGates.Range {
		own[origin.(bubble.Origin).Place()] = true
	}
	for _, t := range bubble.RealTimers() {
		name := t.Name()
		if isClientCode(name) || hasPrefix(name, bystanders...) || hasPrefix(path.Base(name), l.trusted...) {
			continue
		}
		atHome := hasPrefix(name, l.home+".", l.home+"_test.")
		if t.Stuck || t.Starter != 0 && slices.Contains(l.lineage, t.Starter) || (t.Starter == 0 || atHome) && !own[t.Place()] {
			names = append(names, strconv.Quote(path.Base(name)))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
