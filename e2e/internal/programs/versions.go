package programs

// Version is a minor version of Kubernetes, such as 1.34.
type Version string

// The ends of the range that daemonfleet supports.
const (
	Oldest Version = "1.31"
	Newest Version = "1.34"
)

var (
	// Supported versions run hubs and workload clusters alike.
	Supported = []Version{Oldest, "1.32", "1.33", Newest}
	// Lagging versions are too old for a hub, and are tried as workload clusters.
	Lagging = []Version{"1.29", "1.30"}
)

// pinned holds the release that the sandbox runs for each version.
var pinned = map[Version]string{"1.29": "1.29.4", "1.30": "1.30.3", "1.31": "1.31.4", "1.32": "1.32.3", "1.33": "1.33.4", "1.34": "1.34.3"}
