package store

import (
	"context"
	"strconv"
)

// Artifact names something large that belongs to a task.
type Artifact string

// The artifacts that a task has one of.
const (
	Brief        Artifact = "brief"        // the context that a conversation starts with
	Instructions Artifact = "instructions" // the agent's standing instructions
	Prompt       Artifact = "prompt"       // of the current turn
	Conversation Artifact = "conversation" // the author's
	Patch        Artifact = "patch"        // work that could not be pushed
)

// Pack names the git objects of the work in a task's nth target.
func Pack(target int) Artifact { return Artifact("pack/" + strconv.Itoa(target)) }

// Artifact returns an artifact, or ErrNotFound.
func (r Reader) Artifact(ctx context.Context, taskID string, name Artifact) ([]byte, error) {
	return value[[]byte](ctx, r, string(name), `SELECT data FROM artifacts WHERE task_id = $1 AND name = $2`, taskID, string(name))
}

// PutArtifact stores an artifact. Nil data deletes it.
func (tx Tx) PutArtifact(ctx context.Context, taskID string, name Artifact, data []byte) error {
	if data == nil {
		return tx.exec(ctx, "delete "+string(name), `DELETE FROM artifacts WHERE task_id = $1 AND name = $2`, taskID, string(name))
	}
	return tx.exec(ctx, "save "+string(name), `
		INSERT INTO artifacts (task_id, name, data) VALUES ($1, $2, $3)
		ON CONFLICT (task_id, name) DO UPDATE SET data = $3`, taskID, string(name), data)
}

// DeleteArtifacts releases all of a task's artifacts.
func (tx Tx) DeleteArtifacts(ctx context.Context, taskID string) error {
	return tx.exec(ctx, "delete artifacts", `DELETE FROM artifacts WHERE task_id = $1`, taskID)
}
