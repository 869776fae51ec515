package server

import (
	"time"

	"backroom/internal/every"
	"backroom/internal/postgres"
)

// joinCluster sets up what matters only beside other instances and other servers.
func (b *Backroom) joinCluster() error {
	watchdog := &postgres.Watchdog{DB: b.control, Log: b.log}
	b.loops = append(b.loops, every.Loop{Interval: time.Second, Do: watchdog.Look, Report: func(err error) {
		b.log.Error("cannot look for silent instances; trying on", "error", err)
	}}.Run)
	if b.settings.ReplicaURL == "" {
		return nil
	}
	return b.API.Reader.UseReplica(b.settings.ReplicaURL, builtInTables(), b.log)
}
