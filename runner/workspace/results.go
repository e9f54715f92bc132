package workspace

import "path/filepath"

// ReadIO returns a plain file that a jail left directly in JailIO. It follows no link.
func (w *Workspace) ReadIO(name string, limit int64) ([]byte, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	return readCapped(filepath.Join(w.HostIO(), name), limit)
}
