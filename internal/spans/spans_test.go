package spans

import (
	"testing"
	"time"
)

func TestSpansAsPeopleTypeThem(t *testing.T) {
	for want, texts := range map[time.Duration][]string{
		30 * time.Second:        {"30s", "30 s", "30S", " 30 sec ", "30 Seconds", "0.5m", ".5 min", "30000ms", "30.000s"},
		90 * time.Minute:        {"1h30m", "1H30M", "1h 30m", "1.5h", "90 minutes", "1 hour 30 mins", "1h30m0s"},
		36 * time.Hour:          {"1d12h", "1.5d", "1.5 days", "36h"},
		14 * Day:                {"14d", "2w", "2 weeks"},
		4350 * time.Millisecond: {"4.35s"},
		Longest:                 {"3660d", "87840h"},
	} {
		for _, text := range texts {
			if got, valid := Parse(text); got != want || !valid {
				t.Errorf("%q is read as %v, want %v", text, got, want)
			}
		}
	}
}

func TestAnUnclearSpanIsRefused(t *testing.T) {
	for _, text := range []string{
		"", " ", "10", "0", "0s", "-1", "-1s", "s", "1 5s", "1h 30", "1,5s", "1,500ms", "1.5.5s", "6M", "6 M", "1M2d", "6mo", "1y",
		"30s30s", "30s 1m", "1:30", "PT30S", "1e3s", "0.5ms", "1.0005s", "3661d", "3660d1ms", "999999999999999w",
	} {
		if got, valid := Parse(text); valid {
			t.Errorf("%q is read as %v", text, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("1d 2h 3m 4.5s")
	f.Add("999ms")
	f.Add("730d1ms")
	f.Fuzz(func(t *testing.T, text string) {
		span, valid := Parse(text)
		if !valid {
			return
		}
		if standard, err := time.ParseDuration(text); err == nil && (standard-span).Abs() > time.Microsecond {
			t.Errorf("%q is %v, but package time reads %v", text, span, standard)
		}
		if again, _ := Parse(Text(span)); again != span {
			t.Errorf("%q is %v, which is written as %q and read back as %v", text, span, Text(span), again)
		}
	})
}
