package audit

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
)

// timedLog has a call on one generation for each item, which is its second and its keys. It begins
// with a late yes on another, so that a pass is possible.
func timedLog(calls ...string) string {
	var log strings.Builder
	log.WriteString(`{"op":"label","attempt":"b","generation":1,"label":"yes","result":"accept","time":0}
{"op":"seal","attempt":"b","generation":1,"auths":1,"time":1}
{"op":"label","attempt":"b","generation":1,"label":"yes","result":"reject","time":2}
`)
	for _, call := range calls {
		second, keys, _ := strings.Cut(call, " ")
		fmt.Fprintf(&log, `{"attempt":"a","generation":1,"time":%s,%s}`+"\n", second, keys)
	}
	return log.String()
}

func TestVerdictsUnderTermsInFilesAndStreams(t *testing.T) {
	const (
		open       = `"op":"open"`
		accept     = `"op":"label","label":"yes","result":"accept"`
		bareSeal   = `"op":"seal"`
		readAbsent = `"op":"read","status":"absent"`
		readOpen   = `"op":"read","status":"open","auths":1`
		other      = `"op":"label","label":"no","result":"reject"`
	)
	seal := func(auths int) string { return fmt.Sprintf(`"op":"seal","auths":%d`, auths) }
	readSealed := func(auths int) string { return fmt.Sprintf(`"op":"read","status":"sealed","auths":%d`, auths) }
	var manyCounts []string
	for auths := 2; auths < 60; auths++ {
		manyCounts = append(manyCounts, fmt.Sprintf(`%d "op":"read","status":"open","auths":%[1]d`, auths))
	}
	expiring := Options{TombstoneTTL: 30 * time.Second}
	unordered := Options{Contract: fence.Contract{Waive: []fence.Waivable{fence.Linearizable, fence.AtMostOneAuth}}}
	closing := unordered
	closing.Contract.Accept = fence.AcceptCloses

	for name, c := range map[string]struct {
		options Options
		calls   []string
		want    verdict.Verdict
	}{
		"a declined seal":                 {Options{}, []string{`10 "op":"seal","result":"declined"`}, verdict.Violated},
		"forgotten in due time":           {expiring, []string{"5 " + open, "6 " + accept, "10 " + seal(1), "40 " + readAbsent}, verdict.Holds},
		"forgotten too soon":              {expiring, []string{"10 " + seal(0), "39 " + readAbsent}, verdict.Violated},
		"forgotten with no seal":          {expiring, []string{"5 " + open, "90 " + readAbsent}, verdict.Violated},
		"opened again in time":            {expiring, []string{"5 " + open, "10 " + seal(0), "39 " + open}, verdict.Holds},
		"opened again once expired":       {expiring, []string{"5 " + open, "10 " + seal(0), "40 " + readAbsent, "41 " + open}, verdict.Inconclusive},
		"sealed again once expired":       {expiring, []string{"10 " + seal(0), "41 " + seal(0)}, verdict.Inconclusive},
		"sealed again with another count": {expiring, []string{"6 " + accept, "10 " + seal(1), "41 " + seal(0)}, verdict.Violated},
		"accepted once expired":           {expiring, []string{"10 " + seal(0), "41 " + open, "42 " + accept}, verdict.Violated},
		"a count that only reads show":    {unordered, []string{"10 " + bareSeal, "11 " + readSealed(0), "20 " + other, "21 " + other, "30 " + readSealed(1)}, verdict.Violated},
		"a large count that stays":        {unordered, []string{"10 " + seal(300), "20 " + other, "21 " + other, "30 " + readSealed(300)}, verdict.Holds},
		"more counts than are kept":       {unordered, append(manyCounts, "70 "+seal(99), "80 "+accept), verdict.Inconclusive},
		"an auth lost once closed":        {closing, []string{"10 " + accept, "20 " + seal(0)}, verdict.Violated},
		"open again once closed":          {closing, []string{"10 " + accept, "20 " + readOpen}, verdict.Violated},
	} {
		file := mustRead(t, c.options, timedLog(c.calls...)).Result()
		stream, err := Follow(c.options, text(timedLog(c.calls...)))
		if err != nil || file.Verdict != c.want || stream.Result().Verdict != c.want {
			t.Errorf("%s: want %s, but a file gives %s (%s) and a stream %+v, %v", name, c.want, file.Verdict, file.Reason, stream, err)
		}
	}
}

func TestAKeyGivenTwiceMattersOnlyInACall(t *testing.T) {
	const otherEvent = `{"time":"2027-01-02T10:00:00Z","msg":"flushed","time":"3ms"}` + "\n"
	if got := mustRead(t, Options{}, otherEvent+open+seal+lateYes).Result(); got.Verdict != verdict.Holds {
		t.Errorf("%s: %s", got.Verdict, got.Reason)
	}
	both := strings.Replace(lateAuth, "}", `,"result":"reject"}`, 1)
	if _, err := Read(Options{}, text(open+seal+both)); err == nil || !strings.Contains(err.Error(), "log:3: result is given twice") {
		t.Errorf("got %v", err)
	}
}

func TestALabelTooLargeToSearchPreventsAPass(t *testing.T) {
	large := strings.Replace(lateYes, `"result":"reject"`, `"scores":[`+strings.Repeat("1,", mostSearched)+`1],"outcome":"accept"`, 1)
	if got := mustRead(t, Options{}, open+seal+lateYes+large).Result(); got.Verdict != verdict.Inconclusive {
		t.Errorf("%s: %s", got.Verdict, got.Reason)
	}
}

// Neither a mapping that changes nothing nor a pattern to ignore may hide a violation.
func FuzzMapAndIgnore(f *testing.F) {
	f.Add(open+seal+lateAuth, "*")
	f.Add(seal+`{"op":"note","attempt":17,"generation":3}`+"\nattempt 17 gen 3\n"+lateAuth, "op=")
	f.Add(`{"op":"seal","attempt":1,"generation":1,"declined":true}`, "seal")
	identity, err := compileMapping(f.Context(), ".")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, log, pattern string) {
		plain, err := Read(Options{}, text(log))
		if err != nil || plain.Generations.Bad == 0 {
			return
		}
		for _, options := range []Options{{Ignore: []string{pattern}}, {mapping: identity}} {
			if got, err := Read(options, text(log)); err == nil && got.Result().Verdict == verdict.Holds {
				t.Errorf("it passes under %+v", options)
			}
		}
	})
}
