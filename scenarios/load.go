package scenarios

import (
	"embed"
	"strings"

	"github.com/fencesim/fencesim/internal/distinct"
	"github.com/fencesim/fencesim/internal/input"
)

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

// Files finds scenarios by the words of a command line.
var Files = input.Sources[Scenario]{Parse: Parse, Bundled: Bundled}

// Load reads files, folders of .yaml and .yml files, and bundled scenarios by name, and applies the
// assignments to each. It reports every source that is wrong, not just the first.
func Load(sources, assignments []string) ([]Scenario, error) {
	all, err := Files.Load(sources)
	if err != nil {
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

// assign applies the assignments, and then gives each scenario a name of its own.
func assign(all []Scenario, assignments []string) ([]Scenario, error) {
	var names, files []string
	for i := range all {
		changed, err := all[i].With(assignments...)
		if err != nil {
			return nil, err
		}
		all[i] = changed
		names = append(names, changed.Name)
		files = append(files, changed.Source)
	}
	for i, name := range distinct.ByFile(names, files) {
		all[i].Name = name
	}
	return all, nil
}
