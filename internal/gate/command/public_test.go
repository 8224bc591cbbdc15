//go:build unix

package command

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func inFolderWithGate(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Mkdir("service", 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile("service/gate.sh", []byte(`echo "$TOKEN" "$@"`), 0o666); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyKnownWordsAreShown(t *testing.T) {
	inFolderWithGate(t)
	for line, want := range map[string]string{
		`sh  -e service/gate.sh fix 4`:                   `sh  -e service/gate.sh fix 4`,
		`TOKEN=$SECRET sh "service/gate.sh"`:             `TOKEN=$SECRET sh "service/gate.sh"`,
		`TOKEN=swordfish sh service/gate.sh`:             `TOKEN="${TOKEN:?}" sh service/gate.sh`,
		`TOKEN=service sh service/gate.sh`:               `TOKEN="${TOKEN:?}" sh service/gate.sh`,
		`export TOKEN='sword fish'; sh`:                  `export TOKEN="${TOKEN:?}"; sh`,
		`env TOKEN=root sh`:                              `env TOKEN="${GATE_WORD_1:?}" sh`,
		`sh --key root --db=pg://me:pw@db -pswordfish`:   `sh --key "${GATE_WORD_1:?}" --db="${GATE_WORD_2:?}" "${GATE_WORD_3:?}"`,
		`sh "${KEY:-swordfish}" $(echo swordfish)`:       `sh "${GATE_WORD_1:?}" "${GATE_WORD_2:?}"`,
		`sh -c 'TOKEN=swordfish sh'`:                     `sh -c "${GATE_WORD_1:?}"`,
		"cd service # swordfish\nsh \\\n gate.sh\n# end": `cd service; sh gate.sh`,
		"sh <<END\nswordfish\nEND":                       `eval "${GATE_COMMAND:?}"`,
		`sh "swordfish`:                                  `eval "${GATE_COMMAND:?}"`,
	} {
		if got := MakePublic("GATE", line).Line; got != want {
			t.Errorf("%q is shown as\n%s, want\n%s", line, got, want)
		}
	}
}

func TestTheShownLineRunsOnceItsVariablesAreSet(t *testing.T) {
	inFolderWithGate(t)
	shown := MakePublic("GATE", "set -e\ncd service\nTOKEN=swordfish sh gate.sh \\\n  --db pg://me:hunter2@db").Line
	if output, err := exec.Command("sh", "-c", shown).CombinedOutput(); err == nil {
		t.Errorf("%s ran without its variables: %s", shown, output)
	}
	t.Setenv("TOKEN", "one")
	t.Setenv("GATE_WORD_1", "two")
	if output, err := exec.Command("sh", "-c", shown).CombinedOutput(); err != nil || string(output) != "one --db two\n" {
		t.Errorf("%s gave %q, %v", shown, output, err)
	}
}

func TestWhatAGateSaysIsScrubbed(t *testing.T) {
	said := MakePublic("GATE", "TOKEN=swordfish sh --db pg://me:hunter2@db").Scrub("swordfish, pg://me:hunter2@db and hunter2")
	if strings.Count(said, "[hidden]") != 3 {
		t.Error(said)
	}
}

func TestTheSetUpHasVariablesOfItsOwn(t *testing.T) {
	flags := strings.Join(StoreFlags(nil, "sh migrate"), " ")
	if want := `--setup 'sh "${SETUP_WORD_1:?}"'`; flags != want {
		t.Errorf("got %s, want %s", flags, want)
	}
}
