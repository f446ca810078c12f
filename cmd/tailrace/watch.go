package main

import (
	"context"
	"sync"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/ui/console"
)

// watch samples the pipelines of a registry, and shows their progress on a terminal, until stop is called.
func watch(ctx context.Context, registry *metrics.Registry, out *console.Console) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() { registry.Run(ctx) })
	watching.Go(func() { out.Follow(ctx, registry) })
	return func() {
		cancel()
		watching.Wait()
	}
}
