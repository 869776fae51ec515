package stage

import (
	"context"
	"fmt"
	"time"

	"backroom/internal/idempotency"
	"backroom/internal/problem"
)

// answerRepeat answers a load that was not written because its key, or else its body, was seen before.
func (s *Stager) answerRepeat(ctx context.Context, l *load) (*Receipt, error) {
	if l.Key == "" {
		return nil, s.repeatedBody(ctx, l)
	}
	var err error
	if l.id, err = idempotency.FirstResult(ctx, s.pool, l.Client, l.Key, l.requestHash); err != nil {
		return nil, err
	}
	r := &Receipt{LoadID: l.id, Replayed: true}
	err = s.pool.QueryRow(ctx, `
		SELECT rows_received, rows_refused, errors, first_row_id, create_datetime FROM rms.load WHERE load_id = $1`, l.id).
		Scan(&r.RowsReceived, &r.RowsRefused, &r.Errors, &l.firstRowID, &l.created)
	if err != nil {
		return nil, fmt.Errorf("read load %d: %w", l.id, err)
	}
	r.RowsStaged = r.RowsReceived - r.RowsRefused
	if l.single {
		r.Row = l.storedRow()
	}
	return r, nil
}

func (s *Stager) repeatedBody(ctx context.Context, l *load) error {
	var first int64
	var when *time.Time // nil once the load has been purged
	// The lock is for the reason that idempotency.FirstResult gives.
	err := s.pool.QueryRow(ctx, `
		SELECT load_id, create_datetime FROM backroom.load_body b LEFT JOIN rms.load USING (load_id) WHERE fingerprint = $1 FOR KEY SHARE OF b`,
		l.fingerprint).Scan(&first, &when)
	if err != nil {
		return fmt.Errorf("find the first load of a repeated body: %w", err)
	}
	load := fmt.Sprint("load ", first)
	if when != nil {
		load += " of " + when.UTC().Format(time.RFC3339)
	}
	p := problem.New(problem.Conflict,
		"this body repeats %s byte for byte, so nothing was staged; to load it again on purpose, send it with a new Idempotency-Key", load)
	p.LoadID = first
	return p
}
