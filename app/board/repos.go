package board

import (
	"context"
	"strconv"
)

func (b *Board) repoNamed(_ context.Context, name string) (int64, error) {
	id, _ := strconv.ParseInt(name, 10, 64)
	return id, nil
}
