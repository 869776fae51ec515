package night

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"

	"backroom/internal/batch"
	"backroom/internal/night/flow"
	"backroom/internal/night/webhook"
	"backroom/internal/postgres"
	"backroom/internal/problem"
)

// timetable is all that says what should start. Its clock is the database's, which instances share.
type timetable struct {
	flow    *storedFlow
	zone    *time.Location // UTC unless zoned
	zoned   bool
	now     time.Time
	vdate   time.Time
	threads int
	open    *openNight
	marks   map[string]mark // by intraday schedule, and "" for the night
}

type openNight struct {
	ID     int64
	Date   time.Time
	Status batch.Status
}

func (o *openNight) String() string {
	return fmt.Sprintf("night %d, for %s, is unfinished (%s)", o.ID, o.Date.Format(time.DateOnly), o.Status)
}

func (o *openNight) remedy() string {
	return map[batch.Status]string{batch.Running: "wait for it", batch.Failed: "restart it", batch.Held: "release it"}[o.Status] + " or cancel it"
}

// mark is how far a schedule has been served.
type mark struct {
	rule    string
	through time.Time
	warned  bool
}

func (s *Scheduler) timetable(ctx context.Context, db postgres.Querier) (t *timetable, err error) {
	t = &timetable{threads: s.Engine.DefaultThreads(), marks: map[string]mark{}}
	if t.flow, err = s.current(ctx, db); err != nil {
		return nil, err
	}
	var zone string
	var open openNight
	err = db.QueryRow(ctx, `
		SELECT coalesce(time_zone, ''), clock_timestamp(), vdate, coalesce(night_id, 0), coalesce(business_date, vdate), coalesce(status, '')
		  FROM rms.system_options, rms.period LEFT JOIN backroom.open_night ON true`).Scan(&zone, &t.now, &t.vdate, &open.ID, &open.Date, &open.Status)
	if err != nil {
		return nil, err
	}
	if open.ID != 0 {
		t.open = &open
	}
	if t.zone, err = time.LoadLocation(zone); err != nil {
		return nil, problem.New(problem.Conflict, "the time zone %s is not known; set another with backroom schedule --time-zone", problem.Quote(zone))
	}
	t.zoned = zone != ""
	rows, _ := db.Query(ctx, `SELECT intraday, rule, through, warned FROM backroom.schedule_mark`)
	var name string
	var m mark
	_, err = pgx.ForEachRow(rows, []any{&name, &m.rule, &m.through, &m.warned}, func() error {
		t.marks[name] = m
		return nil
	})
	return t, err
}

// rules are the schedules that are on, as text that differs when their times do.
func (t *timetable) rules() map[string]string {
	rules := map[string]string{}
	if !t.zoned {
		return rules
	}
	if t.flow.Scheduled {
		rules[""] = fmt.Sprint(t.flow.Start, " ", t.zone)
	}
	for _, i := range t.flow.Intraday {
		rules[i.Name] = fmt.Sprint(i.Cron, " ", t.zone)
	}
	return rules
}

func (t *timetable) armed() bool {
	return maps.EqualFunc(t.rules(), t.marks, func(rule string, m mark) bool { return rule == m.rule })
}

// arm gives each new or changed schedule a mark at this moment, and forgets those that are gone.
func (t *timetable) arm(ctx context.Context, tx pgx.Tx) error {
	names, rules := []string{}, []string{}
	for name, rule := range t.rules() {
		names, rules = append(names, name), append(rules, rule)
	}
	_, err := tx.Exec(ctx, `
		WITH gone AS (DELETE FROM backroom.schedule_mark WHERE intraday <> ALL($1))
		INSERT INTO backroom.schedule_mark AS m (intraday, rule, through) SELECT *, $3::timestamptz FROM unnest($1::text[], $2::text[])
		    ON CONFLICT (intraday) DO UPDATE SET rule = excluded.rule, through = excluded.through, warned = false WHERE m.rule <> excluded.rule`,
		names, rules, t.now)
	return err
}

// owedNight returns the date of the latest night whose start has passed unserved. Any before it are given up.
func (t *timetable) owedNight() (date time.Time, owed bool) {
	m, on := t.marks[""]
	date = t.flow.LastDue(t.now, t.zone)
	return date, on && t.flow.At(t.flow.Start, date, t.zone).After(m.through)
}

// task returns the next thing that the clock calls for, or nil.
func (s *Scheduler) task(t *timetable) func(ctx context.Context, tx pgx.Tx, userPrograms []string) (int64, error) {
	if !t.armed() {
		return func(ctx context.Context, tx pgx.Tx, _ []string) (int64, error) { return 0, t.arm(ctx, tx) }
	}
	if date, owed := t.owedNight(); owed && (t.open == nil || !t.marks[""].warned) {
		return func(ctx context.Context, tx pgx.Tx, userPrograms []string) (int64, error) {
			return s.startNight(ctx, tx, t, date, userPrograms)
		}
	}
	for _, i := range t.flow.Intraday {
		if m, on := t.marks[i.Name]; on && !i.Next(m.through, t.zone).After(t.now) {
			return func(ctx context.Context, tx pgx.Tx, userPrograms []string) (int64, error) {
				return s.startIntraday(ctx, tx, t, &i, userPrograms)
			}
		}
	}
	return nil
}

// startDue looks without a lock, as nearly always nothing is due, and looks again once it has its turn.
func (s *Scheduler) startDue(ctx context.Context) error {
	for {
		if t, err := s.timetable(ctx, s.Pool); err != nil || s.task(t) == nil {
			return err
		}
		userPrograms, err := s.UserPrograms(ctx)
		if err != nil {
			return err
		}
		err = s.change(ctx, func(tx pgx.Tx) (int64, error) {
			if err := takeTurn(ctx, tx); err != nil {
				return 0, err
			}
			t, err := s.timetable(ctx, tx)
			if err != nil || s.task(t) == nil {
				return 0, err
			}
			return s.task(t)(ctx, tx, userPrograms)
		})
		if err != nil {
			return err
		}
	}
}

func (t *timetable) served(ctx context.Context, tx pgx.Tx, intraday string) error {
	_, err := tx.Exec(ctx, `UPDATE backroom.schedule_mark SET through = $2, warned = false WHERE intraday = $1`, intraday, t.now)
	return err
}

func (s *Scheduler) startNight(ctx context.Context, tx pgx.Tx, t *timetable, date time.Time, userPrograms []string) (int64, error) {
	if t.open != nil && t.open.Date.Before(date) { // it stays owed, and starts when that one ends
		why := fmt.Sprintf("The night for %s cannot start, because %s.", date.Format(time.DateOnly), t.open)
		s.Log.Error(why)
		if _, err := tx.Exec(ctx, `UPDATE backroom.schedule_mark SET warned = true WHERE intraday = ''`); err != nil {
			return 0, err
		}
		return 0, webhook.Announce(ctx, tx, "night.blocked", why, news{NightID: t.open.ID, BusinessDate: t.open.Date.Format(time.DateOnly), Status: t.open.Status})
	}
	if err := t.served(ctx, tx, ""); err != nil {
		return 0, err
	}
	id, err := t.start(ctx, tx, date, schedulerName, userPrograms)
	if problem.Is(err, problem.Conflict) { // nights were run ahead by hand
		s.Log.Warn("the night that is due is passed over", "business_date", date.Format(time.DateOnly), "cause", err)
		return 0, nil
	}
	return id, err
}

// startIntraday passes over a time that comes during a night or during the schedule's last run.
// A last run that failed is given up, since the new one takes whatever it left.
func (s *Scheduler) startIntraday(ctx context.Context, tx pgx.Tx, t *timetable, i *flow.Intraday, userPrograms []string) (int64, error) {
	if err := t.served(ctx, tx, i.Name); err != nil || t.open != nil {
		return 0, err
	}
	var lastID int64
	err := tx.QueryRow(ctx, `SELECT night_id FROM rms.night WHERE coalesce(intraday, '') = $1 AND status IN ('running', 'held', 'failed')`, i.Name).Scan(&lastID)
	if err == nil {
		var last *run
		if last, err = s.load(ctx, tx, lastID, "FOR NO KEY UPDATE"); err != nil || last.Status == batch.Running || last.Status == batch.Held {
			return 0, err
		}
		if last.Status == batch.Failed {
			err = last.cancel(ctx, tx, batch.Actor{Who: schedulerName, Why: "the next run is due"})
		}
	}
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return 0, err
	}
	return t.create(ctx, tx, plan{intraday: i.Name, date: t.vdate, jobs: flow.Expand(i.Jobs, userPrograms), who: schedulerName})
}
