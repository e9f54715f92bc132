package docker

import (
	"context"
	"fmt"
	"io"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"
)

// Exit is how a container ended.
type Exit struct {
	Code int
	// OutOfMemory is set if the engine saw the kernel kill it for want of memory.
	OutOfMemory bool
}

// Run starts the berth's container and waits for its end. If ctx ends first, the
// container runs on until Close. It gets no input, since an engine may drop the
// output of a container that leaves some unread.
func (b *Berth) Run(ctx context.Context, stdout, stderr io.Writer) (Exit, error) {
	api := b.engine.api
	attached, err := api.ContainerAttach(ctx, b.Name(), client.ContainerAttachOptions{Stream: true, Stdout: true, Stderr: true})
	if err != nil {
		return Exit{}, fmt.Errorf("attach to the container: %w", err)
	}
	defer attached.Close()
	defer context.AfterFunc(ctx, attached.Close)()

	if _, err := api.ContainerStart(ctx, b.Name(), client.ContainerStartOptions{}); err != nil {
		return Exit{}, fmt.Errorf("start the container: %w", err)
	}
	if _, err := stdcopy.StdCopy(stdout, stderr, attached.Reader); err != nil {
		return Exit{}, fmt.Errorf("copy the container's output: %w", err)
	}
	waiting := api.ContainerWait(ctx, b.Name(), client.ContainerWaitOptions{})
	select {
	case err := <-waiting.Error:
		return Exit{}, fmt.Errorf("wait for the container: %w", err)
	case <-waiting.Result:
	}
	ended, err := api.ContainerInspect(ctx, b.Name(), client.ContainerInspectOptions{})
	if err != nil {
		return Exit{}, fmt.Errorf("inspect the container: %w", err)
	}
	return Exit{Code: ended.Container.State.ExitCode, OutOfMemory: ended.Container.State.OOMKilled}, nil
}
