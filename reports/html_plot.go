package reports

type pagePlot struct {
	X     string   `json:"x"`
	Y     string   `json:"y"`
	Unit  string   `json:"unit"`
	Ticks []string `json:"ticks"`
}
