//go:build !linux

package git

import (
	"context"
	"os/exec"
)

func tethered(ctx context.Context, argv []string, _ bool) *exec.Cmd {
	return exec.CommandContext(ctx, argv[0], argv[1:]...)
}
