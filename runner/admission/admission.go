// Package admission decides how many tasks a node starts, from how loaded it is.
//
// The limit is the maximum until the mean use of CPU or memory over a window of
// samples passes its watermark. It is then the minimum, until what passed has
// fallen below 65%. The gap keeps the limit from swinging. Tasks that are
// running are never stopped.
package admission

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/settings/yamlfile"
)

const (
	calm             = 65
	shortestInterval = 250
)

// Config is the dispatcher section of the operator's settings.
type Config struct {
	MinParallel      int `yaml:"min_parallel"`
	SampleWindow     int `yaml:"sample_window"`
	SampleIntervalMS int `yaml:"sample_interval_ms"`
	// The watermarks of CPU and memory are percentages.
	CPUHighWatermark    float64 `yaml:"cpu_high_watermark"`
	MemoryHighWatermark float64 `yaml:"memory_high_watermark"`
	// DiskIOHighWatermark is only reported: a fast disk is no sign of trouble.
	DiskIOHighWatermark float64 `yaml:"disk_io_high_watermark_mb_s"`
}

// Default returns the settings of a node that nobody has configured.
func Default() Config {
	return Config{MinParallel: 1, SampleWindow: 5, SampleIntervalMS: 1500, CPUHighWatermark: 85, MemoryHighWatermark: 90, DiskIOHighWatermark: 120}
}

// Normalize implements yamlfile.Normalizer.
func (c *Config) Normalize() error {
	if c.SampleIntervalMS < shortestInterval { // as agent_00 does
		c.SampleIntervalMS = Default().SampleIntervalMS
	}
	for _, rule := range []struct {
		key   string
		holds bool
		must  string
	}{
		{"min_parallel", c.MinParallel >= 1, "be 1 or more"},
		{"sample_window", c.SampleWindow >= 1 && c.SampleWindow <= 1000, "be from 1 to 1000"},
		{"sample_interval_ms", c.SampleIntervalMS <= 3600000, "be at most 3600000"},
		{"cpu_high_watermark", c.CPUHighWatermark > 0 && c.CPUHighWatermark <= 100, "be above 0 and at most 100"},
		{"memory_high_watermark", c.MemoryHighWatermark > 0 && c.MemoryHighWatermark <= 100, "be above 0 and at most 100"},
		{"disk_io_high_watermark_mb_s", c.DiskIOHighWatermark > 0, "be more than zero"},
	} {
		if !rule.holds {
			return yamlfile.Invalid(rule.key, "must %s", rule.must)
		}
	}
	return nil
}

// Load is one sample.
type Load struct {
	CPU, Memory float64 // percent
	Disk        float64 // MB/s
}

// Governor holds a node's limit.
type Governor struct {
	config  Config
	maximum int
	strain  atomic.Bool

	window            []Load
	cpu, memory, disk bool // each is over its watermark, or has not calmed since
}

// New returns a governor whose limit starts at maximum.
func New(config Config, maximum int) *Governor { return &Governor{config: config, maximum: maximum} }

// Limit returns how many tasks may be at work now.
func (g *Governor) Limit() int {
	if g.strain.Load() {
		return min(g.config.MinParallel, g.maximum)
	}
	return g.maximum
}

// Run follows the load until ctx ends. If that cannot be read, the limit is the maximum.
func (g *Governor) Run(ctx context.Context, sample func() (Load, error)) {
	if g.config.MinParallel >= g.maximum {
		return
	}
	ticker := time.NewTicker(time.Duration(g.config.SampleIntervalMS) * time.Millisecond)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		load, err := sample()
		if err == nil {
			g.observe(zerolog.Ctx(ctx), load)
		} else if !failing {
			g.strain.Store(false)
			zerolog.Ctx(ctx).Warn().Err(err).Msg("the machine's load is unknown, so it does not limit tasks")
		}
		failing = err != nil
	}
}

func (g *Governor) observe(log *zerolog.Logger, load Load) {
	if g.window = append(g.window, load); len(g.window) < g.config.SampleWindow {
		return
	}
	var mean Load
	for _, l := range g.window {
		mean = Load{mean.CPU + l.CPU, mean.Memory + l.Memory, mean.Disk + l.Disk}
	}
	n := float64(len(g.window))
	mean, g.window = Load{mean.CPU / n, mean.Memory / n, mean.Disk / n}, g.window[1:]

	g.cpu = mean.CPU > g.config.CPUHighWatermark || g.cpu && mean.CPU >= calm
	g.memory = mean.Memory > g.config.MemoryHighWatermark || g.memory && mean.Memory >= calm
	if strain := g.cpu || g.memory; g.strain.Swap(strain) != strain {
		log.Info().Int("limit", g.Limit()).Int("cpu", int(mean.CPU)).Int("memory", int(mean.Memory)).Msg("the load changed how many tasks may start")
	}
	busy := mean.Disk > g.config.DiskIOHighWatermark
	if busy && !g.disk {
		log.Info().Int("mb_per_second", int(mean.Disk)).Msg("disk traffic is above its watermark")
	}
	g.disk = busy
}
