package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Image names a picture that is ready for the agent.
func Image(file string) Artifact { return Artifact("image/" + file) }

func supplied(order task.Order) Artifact { return Artifact("supplied/" + order.Key) }

// PutImages stores the images that came with an order.
func (tx Tx) PutImages(ctx context.Context, taskID string, order task.Order, images []task.Image) error {
	if len(images) == 0 {
		return nil
	}
	data, err := json.Marshal(images)
	if err != nil {
		return fmt.Errorf("encode images: %w", err)
	}
	return tx.PutArtifact(ctx, taskID, supplied(order), data)
}

// Images returns what PutImages stored, or ErrNotFound.
func (r Reader) Images(ctx context.Context, taskID string, order task.Order) (images []task.Image, err error) {
	data, err := r.Artifact(ctx, taskID, supplied(order))
	if err == nil {
		err = json.Unmarshal(data, &images)
	}
	return images, err
}
