package page_test

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/fencesim/fencesim/internal/needs"
)

// firefoxPreferences let it choose a free port, and keep it from looking up any host.
const firefoxPreferences = `user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
`

// A firefoxTab speaks Marionette, the protocol that Firefox has built in, so it needs no other program.
type firefoxTab struct {
	t          testing.TB
	connection net.Conn
	replies    *bufio.Reader
}

func newFirefoxTab(t testing.TB, address string) tab {
	t.Helper()
	needs.CI(t)
	profile := t.TempDir()
	if err := os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxPreferences), 0o666); err != nil {
		t.Fatal(err)
	}
	process := exec.CommandContext(t.Context(), needs.Program(t, "firefox-esr"), "--headless", "--marionette", "--no-remote", "--profile", profile)
	process.Env = append(os.Environ(), "HOME="+profile)
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = process.Wait() }) // the end of the test kills it

	connection, err := net.Dial("tcp", "127.0.0.1:"+marionettePort(t, profile))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { connection.Close() })
	firefox := firefoxTab{t, connection, bufio.NewReader(connection)}
	firefox.receive() // its greeting
	firefox.must("NewSession", map[string]any{"timeouts": map[string]any{"implicit": patience.Milliseconds()}})
	firefox.must("SetWindowRect", map[string]any{"width": 1366, "height": 900})
	firefox.must("Navigate", map[string]any{"url": address})
	return tab{TB: t, driver: firefox}
}

func marionettePort(t testing.TB, profile string) string {
	for deadline := time.Now().Add(6 * patience); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if port, _ := os.ReadFile(filepath.Join(profile, "MarionetteActivePort")); len(port) > 0 {
			return string(bytes.TrimSpace(port))
		}
	}
	t.Fatal("Firefox did not start")
	return ""
}

// receive reads one message, which is its length, a colon, and JSON.
func (f firefoxTab) receive() []byte {
	var length int
	must(fmt.Fscanf(f.replies, "%d:", &length))
	message := make([]byte, length)
	must(io.ReadFull(f.replies, message))
	return message
}

func (f firefoxTab) command(name string, parameters map[string]any) (json.RawMessage, error) {
	request := must(json.Marshal([]any{0, 1, "WebDriver:" + name, parameters}))
	must(fmt.Fprintf(f.connection, "%d:%s", len(request), request))
	var failure *struct{ Message string }
	var result struct{ Value json.RawMessage }
	if err := json.Unmarshal(f.receive(), &[]any{nil, nil, &failure, &result}); err != nil {
		return nil, err
	}
	if failure != nil {
		return nil, fmt.Errorf("%s %v: %s", name, parameters, failure.Message)
	}
	return result.Value, nil
}

func (f firefoxTab) must(name string, parameters map[string]any) json.RawMessage {
	f.t.Helper()
	value, err := f.command(name, parameters)
	if err != nil {
		f.t.Fatal(err)
	}
	return value
}

func (f firefoxTab) click(selector string) {
	f.t.Helper()
	var element map[string]string
	if err := json.Unmarshal(f.must("FindElement", map[string]any{"using": "css selector", "value": selector}), &element); err != nil {
		f.t.Fatal(err)
	}
	for _, id := range element { // its one key is a constant of the standard
		f.must("ElementClick", map[string]any{"id": id})
	}
}

// webDriverKeys are the standard's codes for the keys that are no letters.
var webDriverKeys = map[string]string{kb.End: "\ue010", kb.Home: "\ue011", kb.ArrowLeft: "\ue012", kb.ArrowRight: "\ue014", kb.ArrowDown: "\ue015"}

func (f firefoxTab) press(keys string) {
	f.t.Helper()
	var strokes []map[string]string
	for _, r := range keys {
		key := cmp.Or(webDriverKeys[string(r)], string(r))
		strokes = append(strokes, map[string]string{"type": "keyDown", "value": key}, map[string]string{"type": "keyUp", "value": key})
	}
	f.must("PerformActions", map[string]any{"actions": []any{map[string]any{"type": "key", "id": "keyboard", "actions": strokes}}})
}

func (f firefoxTab) run(script string) (json.RawMessage, error) {
	return f.command("ExecuteScript", map[string]any{"script": "return (" + script + ")", "args": []any{}})
}
