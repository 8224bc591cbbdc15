package transcript

import (
	"bufio"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"
)

// Explore starts a program's explorer for as long as the test runs. The function that it returns
// asks what the page would, and gives the last line of the reply. With no body it gets the page.
func Explore(t *testing.T, program string, arguments ...string) (ask func(question, body string) string) {
	t.Helper()
	explorer := exec.CommandContext(t.Context(), program, append([]string{"explore"}, arguments...)...)
	stdout, err := explorer.StdoutPipe()
	if err == nil {
		err = explorer.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = explorer.Wait() }) // the end of the context has killed it
	address, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatalf("the explorer gave no address: %v", err)
	}
	return func(question, body string) string {
		t.Helper()
		method := http.MethodPost
		if body == "" {
			method = http.MethodGet
		}
		request, _ := http.NewRequestWithContext(t.Context(), method, strings.TrimSpace(address)+question, strings.NewReader(body))
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		reply, err := io.ReadAll(response.Body)
		if err != nil {
			t.Fatal(err)
		}
		text := strings.TrimSpace(string(reply))
		if method == http.MethodGet {
			return text
		}
		return text[strings.LastIndex(text, "\n")+1:]
	}
}
