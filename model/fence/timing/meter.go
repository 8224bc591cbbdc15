package timing

// Costs count what happened in some histories.
type Costs struct {
	// Generations are those that the planner started.
	Generations int64 `json:"generations"`
	// StaleDrops are the labels that met the fence.
	StaleDrops int64 `json:"stale_drops"`
	// LateYesesLost are the generations that were sealed with no auth, turned a yes away afterwards,
	// and had no successor.
	LateYesesLost int64 `json:"useful_late_yeses_lost"`
	// LogWrites are the changes that calls made to records.
	LogWrites int64 `json:"log_writes"`
	// ModelCalls are the requests that reached the server.
	ModelCalls int64 `json:"model_calls"`
}
