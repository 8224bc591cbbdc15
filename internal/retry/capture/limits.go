package capture

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// A tiny request or value takes a hundred times its size once it is read, so a limit on the file's size is not enough.
const (
	maxRecordingMiB = 256
	maxRequests     = 500_000
	maxYAMLValues   = 4_000_000
)

func isJSON(data []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) }

// withinLimits refuses a recording that would take too much memory, and takes none itself.
func withinLimits(file string, data []byte) error {
	if !isJSON(data) {
		// Commas within a body are counted too, since only parsing could tell them apart.
		values := bytes.Count(data, []byte("\n")) + bytes.Count(data, []byte(",")) + bytes.Count(data, []byte("- "))
		if values > maxYAMLValues {
			return fmt.Errorf("%s: the cassette has more than the limit of %d lines and values; keep only the requests that matter", file, maxYAMLValues)
		}
		return nil
	}
	var outline struct {
		Log              struct{ Entries []struct{} }
		Interactions     []struct{}
		HTTPInteractions []struct{} `json:"http_interactions"`
	}
	_ = json.Unmarshal(data, &outline) // read says what is wrong with it
	if len(outline.Log.Entries)+len(outline.Interactions)+len(outline.HTTPInteractions) > maxRequests {
		return fmt.Errorf("%s: the recording has more than the limit of %d requests", file, maxRequests)
	}
	return nil
}
