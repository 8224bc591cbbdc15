package scenarios

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fencesim/fencesim/internal/input"
)

const maxScenarioMiB = 1

//go:embed bundled/*.yaml
var bundled embed.FS

// Template is a commented scenario file to start from.
//
//go:embed template.yaml
var Template string

// BundledNames lists the scenarios that ship in the binary.
func BundledNames() (names []string) {
	files, _ := bundled.ReadDir("bundled")
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".yaml"))
	}
	return names
}

// Bundled returns a scenario that ships in the binary.
func Bundled(name string) (Scenario, error) {
	names := BundledNames()
	i, err := input.Choose("bundled scenario", name, names)
	if err != nil {
		return Scenario{}, err
	}
	data, _ := bundled.ReadFile("bundled/" + names[i] + ".yaml")
	return Parse(names[i], data)
}

// Load reads files, folders of .yaml and .yml files, and bundled scenarios by name, and applies the
// assignments to each. It reports every source that is wrong, not just the first.
func Load(sources, assignments []string) ([]Scenario, error) {
	var all []Scenario
	var errs []error
	for _, source := range sources {
		found, err := load(source)
		all, errs = append(all, found...), append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return assign(all, assignments)
}

// AllBundled returns the bundled scenarios, with the assignments applied to each.
func AllBundled(assignments []string) ([]Scenario, error) {
	return loadBundled(BundledNames(), assignments)
}

// TradeOffs is AllBundled for the four usual answers to a late label.
func TradeOffs(assignments []string) ([]Scenario, error) {
	return loadBundled([]string{"wait-for-label", "no-fence", "reject-stale", "compensate-again"}, assignments)
}

func loadBundled(names, assignments []string) (all []Scenario, err error) {
	for _, name := range names {
		scenario, err := Bundled(name)
		if err != nil {
			return nil, err
		}
		all = append(all, scenario)
	}
	return assign(all, assignments)
}

func assign(all []Scenario, assignments []string) ([]Scenario, error) {
	for i := range all {
		var err error
		if all[i], err = all[i].With(assignments...); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func load(source string) ([]Scenario, error) {
	info, err := os.Stat(source)
	if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(source, `./\`) {
		scenario, err := Bundled(source)
		if err != nil {
			return nil, fmt.Errorf("%s: no such file or folder, and an %w", source, err)
		}
		return []Scenario{scenario}, nil
	}
	if err != nil {
		return nil, input.FileError(source, err)
	}
	if info.IsDir() {
		return loadFolder(source)
	}
	data, err := input.ReadFile(source, maxScenarioMiB)
	if err != nil {
		return nil, err
	}
	scenario, err := Parse(source, data)
	return []Scenario{scenario}, err
}

func loadFolder(folder string) ([]Scenario, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, input.FileError(folder, err)
	}
	var files []string
	for _, entry := range entries {
		ending := strings.ToLower(filepath.Ext(entry.Name()))
		// Editors and macOS leave hidden files of the same ending beside the real ones.
		if (ending == ".yaml" || ending == ".yml") && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			files = append(files, filepath.Join(folder, entry.Name()))
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s: the folder holds no .yaml or .yml file", folder)
	}
	return Load(files, nil)
}
