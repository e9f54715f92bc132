package tools

// ManagerBin returns the directory to put on PATH for the pinned package managers.
func ManagerBin() (string, error) {
	return installed("managers", ".bin")
}
