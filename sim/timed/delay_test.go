package timed

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestDelaysHaveTheQuantilesThatTheyName(t *testing.T) {
	for delay, quantiles := range map[Delay]map[float64]float64{ // in milliseconds
		"250ms":                {0: 250, 0.999: 250},
		"1m30s":                {0.5: 90_000},
		"10ms to 30ms":         {0: 10, 0.25: 15, 0.999: 30},
		"median 800ms p99 4s":  {0.01: 160, 0.5: 800, 0.99: 4000},
		"mean 1s":              {0.5: 1000 * math.Ln2, 0.99: 1000 * math.Log(100)},
		"5ms tail 20% 1s":      {0.79: 5, 0.802: 1000, 0.975: 4000},
		"0 to 2ms tail 0% 10s": {0.999: 2},
	} {
		dist, err := delay.parse()
		if err != nil {
			t.Fatal(err)
		}
		random, draws := rand.New(rand.NewPCG(1, 2)), make([]Time, 100_000)
		for i := range draws {
			draws[i] = dist.draw(random)
		}
		slices.Sort(draws)
		for share, want := range quantiles {
			if got := draws[int(share*float64(len(draws)))].Milliseconds(); math.Abs(got-want) > want*0.04 {
				t.Errorf("%s: the quantile %v is %vms, want %vms", delay, share, got, want)
			}
		}
	}
}

func TestDelaysAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]Delay{
		"250 ms": "250ms", " 1S ": "1s", "1 ms TO 5 ms": "1ms to 5ms", "0": "0", "1.5s": "1.5s",
		"Median 1s,  p99 4s, tail 2 % 10 s": "median 1s p99 4s tail 2% 10s",
	} {
		var got Delay
		if err := got.UnmarshalText([]byte(typed)); err != nil || got != want {
			t.Errorf("%q reads as %q, %v; want %q", typed, got, err, want)
		}
	}
	for typed, cause := range map[string]string{
		"250": "not a number with a unit", "1,5s": "not a number with a unit", "1 5s": "expected a delay", "": "expected a delay",
		"-1s": "from 0 to 24h", "25h": "from 0 to 24h", "10ns": "microseconds", "5s to 1s": "shorter time",
		"median 2s p99 1s": "no less than", "median 0 p99 1s": "above 0", "1s tail 0.02 5s": "from 0% to 100%", "1s tail NaN% 5s": "from 0% to 100%",
	} {
		if err := new(Delay).UnmarshalText([]byte(typed)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gives %v, want a refusal with %q", typed, err, cause)
		}
	}
}

func FuzzDelay(f *testing.F) {
	for _, seed := range []string{"250 ms", "1ms to 5ms", "median 1us p99 24h tail 100% 24h", "mean 1m"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var delay, again Delay
		if delay.UnmarshalText([]byte(text)) != nil {
			return
		}
		if err := again.UnmarshalText([]byte(delay)); err != nil || again != delay {
			t.Fatalf("%q reads back as %q, %v", delay, again, err)
		}
		dist, _ := delay.parse()
		if drawn := dist.draw(rand.New(rand.NewPCG(1, uint64(len(text))))); drawn < 0 || drawn > longestDrawn {
			t.Fatalf("%q drew %d", delay, drawn)
		}
	})
}
