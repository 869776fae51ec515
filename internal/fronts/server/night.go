package server

import (
	"context"
	"time"

	"backroom/internal/night"
	"backroom/internal/platform/clock"
	"backroom/internal/platform/webhook"
	"backroom/internal/promotion/batch"
)

// NightSettings are those of nights, the flow and webhooks.
type NightSettings struct {
	TimeZone string   `flag:"time-zone"` // stored for every instance; "" leaves it as it is
	Commands []string `flag:"command"`   // each is NAME=COMMAND LINE
	Webhooks webhook.Settings
	// ClockSettling is how long a new or changed time must hold before nights go by it. It has no flag.
	ClockSettling time.Duration
}

// newScheduler also stores the built-in flow and the time zone of the settings.
func (b *Backroom) newScheduler(ctx context.Context) (*night.Scheduler, error) {
	settings := b.settings.Night
	scheduler := &night.Scheduler{
		Pool: b.control, Engine: b.Engine, Log: b.log,
		Feeds: b.Feeds, UserPrograms: b.userPrograms, KnownUserPrograms: b.knownUserPrograms,
		SideJobs: namesOf(sideJobs(b.Feeds)), Trickle: b.settings.Trickle > 0,
		FollowUp: revaluation(),
		Clock:    &clock.Watch{Settling: settings.ClockSettling},
	}
	if err := scheduler.ObserveClock(ctx); err != nil {
		return nil, err
	}
	if err := scheduler.InstallBuiltInFlow(ctx); err != nil {
		return nil, err
	}
	if settings.TimeZone == "" {
		return scheduler, nil
	}
	return scheduler, scheduler.SetTimeZone(ctx, settings.TimeZone, batch.Actor{Who: "serve", Why: "--time-zone"})
}

// userPrograms names the programs of the user feeds as they are in the database now.
func (b *Backroom) userPrograms(ctx context.Context) ([]string, error) {
	if err := b.userFeeds.Refresh(ctx); err != nil {
		return nil, err
	}
	return b.knownUserPrograms(), nil
}

func (b *Backroom) knownUserPrograms() []string { return namesOf(b.latest.Load().userPrograms) }
