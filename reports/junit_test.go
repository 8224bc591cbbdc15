package reports_test

import (
	"bytes"
	"context"
	"encoding/xml"
	"slices"
	"strings"
	"testing"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

type junitFile struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	// Others are what Jenkins's schema would refuse, as it allows only the attributes above, name and time.
	Others []xml.Attr `xml:",any,attr"`
	Name   string     `xml:"name,attr"`
	Suites []struct {
		Name  string `xml:"name,attr"`
		Cases []struct {
			Name    string  `xml:"name,attr"`
			Failure *string `xml:"failure"`
			Error   *string `xml:"error"`
			Skipped *string `xml:"skipped"`
		} `xml:"testcase"`
	} `xml:"testsuite"`
}

// readJUnit returns the file and the names of the cases that are not green.
func readJUnit(t *testing.T, report reports.Report) (file junitFile, failed, erred []string) {
	t.Helper()
	var out bytes.Buffer
	if err := reports.JUnit(&out, report); err != nil {
		t.Fatal(err)
	}
	if err := xml.Unmarshal(out.Bytes(), &file); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	if file.Others != nil {
		t.Errorf("testsuites has the attributes %v", file.Others)
	}
	tests := 0
	for _, suite := range file.Suites {
		for _, c := range suite.Cases {
			if tests++; c.Failure != nil {
				failed = append(failed, c.Name)
			} else if c.Error != nil {
				erred = append(erred, c.Name)
			}
		}
	}
	if file.Tests != tests || file.Failures != len(failed) || file.Errors != len(erred) {
		t.Errorf("the totals do not match the cases:\n%s", &out)
	}
	if green := failed == nil && erred == nil; green != (report.Outcome() == reports.Holds) {
		t.Errorf("the outcome is %s:\n%s", report.Outcome(), &out)
	}
	return file, failed, erred
}

func TestJUnitIsGreenOnlyIfTheOutcomeIs(t *testing.T) {
	const small = "bounds: {generations: 1, retries: 0, answers: [yes]}\nfaults: {duplicates: 0, strays: 0, restarts: 0}\n"
	for _, c := range []struct{ scenario, failed, erred string }{
		{"", "", ""},
		{"design: {early-seal: ignore}", "seal-is-terminal", ""},
		{"design: {early-seal: ignore}\nexpect: {violated: [seal-is-terminal]}", "", ""},
		{"design: {early-seal: ignore}\nexpect: {violated: [linearizable]}", "seal-is-terminal, linearizable", ""},
		{"design: {seal: after-label}", "", "verdict"},
		{"orders: [{name: late, order: 'seal, yes', expect: {auths: 1}}]", "order: late", ""},
	} {
		scenario, err := scenarios.Parse("a.yaml", []byte(small+c.scenario))
		if err != nil {
			t.Fatal(err)
		}
		report, err := harness.Checker{}.CheckAll(t.Context(), protocol.All([]scenarios.Scenario{scenario}))
		if err != nil {
			t.Fatal(err)
		}
		if _, failed, erred := readJUnit(t, report); strings.Join(failed, ", ") != c.failed || strings.Join(erred, ", ") != c.erred {
			t.Errorf("%s: failures %q, errors %q", c.scenario, failed, erred)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	report, _ := harness.Checker{}.CheckAll(ctx, protocol.All([]scenarios.Scenario{scenarios.Default()}))
	if _, _, erred := readJUnit(t, report); !slices.Contains(erred, "linearizable") {
		t.Errorf("an interrupted check has the errors %q", erred)
	}
}

func TestJUnitPassesNothingUntestedAndNamesNothingTwice(t *testing.T) {
	file, _, _ := readJUnit(t, checked(t, []string{"no-fence", "no-fence"}, "bounds.answers=no"))
	for _, c := range file.Suites[0].Cases {
		if c.Error == nil && c.Skipped == nil {
			t.Errorf("%s passes", c.Name)
		}
	}
	if file.Suites[0].Name == file.Suites[1].Name {
		t.Errorf("two suites are called %s", file.Suites[0].Name)
	}
}

func TestJUnitShowsTheCounterexample(t *testing.T) {
	file, _, _ := readJUnit(t, checked(t, []string{"check-then-append"}, "bounds.retries=0"))
	if text := file.Suites[0].Cases[0].Failure; text == nil || !strings.Contains(*text, "\n> 10  log") || !strings.Contains(*text, "Repeat: fencesim replay") {
		t.Errorf("%+v", file)
	}
	file, _, _ = readJUnit(t, audited(t))
	if text := file.Suites[0].Cases[0].Failure; text == nil || !strings.Contains(*text, "line 3") {
		t.Errorf("%+v", file)
	}
}

func TestTextStaysTextInJUnit(t *testing.T) {
	for _, report := range everyKind(t) {
		for _, text := range hostileTexts {
			if file, _, _ := readJUnit(t, withText(t, report, text)); !strings.HasPrefix(file.Suites[0].Name, reports.Printable(text)) {
				t.Errorf("%q became %q", text, file.Suites[0].Name)
			}
		}
	}
}
