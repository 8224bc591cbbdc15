package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/fencesim/fencesim/internal/console"
	"github.com/fencesim/fencesim/internal/needs"
)

func TestAnInterruptedShardLeavesTheEarlierResult(t *testing.T) {
	earlier := filepath.Join(t.TempDir(), "shard-1-of-2.json")
	if err := os.WriteFile(earlier, []byte("earlier"), 0o600); err != nil {
		t.Fatal(err)
	}
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	for _, command := range []string{"check", "simulate", "compare"} {
		root := rootCommand()
		root.SetArgs([]string{command, "sound", "--shard", "1/2", "--out", filepath.Dir(earlier)})
		err := root.ExecuteContext(interrupted)
		if now, _ := os.ReadFile(earlier); !errors.Is(err, console.ExitInconclusive) || string(now) != "earlier" {
			t.Errorf("%s ended with %v, and left %.40q", command, err, now)
		}
	}
}

// The commands of each cluster recipe run here as local processes, with the variables that its scheduler would set.
func TestClusterRecipes(t *testing.T) {
	needs.Program(t, "sh")
	const recipes = "../../examples/cluster/"
	slurm, err := os.ReadFile(recipes + "slurm/shard.sbatch")
	if err != nil {
		t.Fatal(err)
	}
	for name, recipe := range map[string]struct{ shard, merge string }{
		"slurm":          {string(slurm), "fencesim merge fencesim-77"},
		"kubernetes":     {scriptIn(t, recipes+"kubernetes/shards.yaml", "simulate"), scriptIn(t, recipes+"kubernetes/merge.yaml", "merge")},
		"github-actions": {scriptIn(t, recipes+"github-actions/simulate.yml", "simulate"), scriptIn(t, recipes+"github-actions/simulate.yml", "merge")},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			run := func(script, scenario string, shard int) (string, int) {
				cmd := exec.Command("sh", "-c", script, "sh", "2", "simulate", scenario, "--runs", "1000")
				cmd.Dir, cmd.Env = dir, append(os.Environ(), "SCENARIO="+scenario, "RUNS=1000", "SHARDS=2", "OUT=run-1", "SLURM_ARRAY_JOB_ID=77",
					fmt.Sprint("SHARD=", shard), fmt.Sprint("SLURM_ARRAY_TASK_ID=", shard), fmt.Sprint("JOB_COMPLETION_INDEX=", shard-1))
				output, _ := cmd.CombinedOutput()
				return string(output), cmd.ProcessState.ExitCode()
			}
			if output, code := run(recipe.shard, "no-such-scenario", 1); code == 0 {
				t.Errorf("a task with no result passed:\n%s", output)
			}
			for shard := 1; shard <= 2; shard++ {
				if output, code := run(recipe.shard, "no-fence", shard); code != 0 {
					t.Errorf("a task with a result failed:\n%s", output)
				}
			}
			want, _ := run(`shift; fencesim "$@"`, "no-fence", 0)
			if output, code := run(recipe.merge, "", 0); code != 1 || output != want {
				t.Errorf("the merge ended with %d:\n%s", code, output)
			}
		})
	}
}

// scriptIn finds the value in a YAML file that runs this command.
func scriptIn(t *testing.T, file, command string) string {
	data, err := os.ReadFile(file)
	var root yaml.Node
	if err := errors.Join(err, yaml.Unmarshal(data, &root)); err != nil {
		t.Fatal(err)
	}
	for nodes := root.Content; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Content...) {
		if strings.Contains(nodes[0].Value, "fencesim "+command) {
			return nodes[0].Value
		}
	}
	t.Fatalf("%s does not run %s", file, command)
	return ""
}
