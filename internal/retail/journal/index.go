package journal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/postgres/planner"
)

// UpdateIndex keeps up what Search reads: it indexes some of the pieces that are due, newest first.
// Only one instance may call it at a time.
func UpdateIndex(ctx context.Context, conn *pgx.Conn) error {
	const turn = 2 * time.Second
	if err := restoreTriggers(ctx, conn); err != nil {
		return fmt.Errorf("make tran_data's triggers fire always: %w", err)
	}
	err := pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		if err := planner.Use(ctx, tx, planner.ByKey); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, render("forget", nil))
		return err
	})
	if err != nil {
		return fmt.Errorf("forget the outdated pieces of tran_data's index: %w", err)
	}
	for began := time.Now(); time.Since(began) < turn; {
		err := pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { return addPiece(ctx, tx) })
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		} else if err != nil {
			return fmt.Errorf("index a piece of tran_data: %w", err)
		}
	}
	return nil
}

// briefWait is for locks that posting would queue behind.
const briefWait = `SET LOCAL lock_timeout = '100ms';`

func restoreTriggers(ctx context.Context, conn *pgx.Conn) error {
	var statements *string
	if err := conn.QueryRow(ctx, render("weakened", nil)).Scan(&statements); err != nil || statements == nil {
		return err
	}
	_, err := conn.Exec(ctx, briefWait+*statements)
	return err
}

// dueSQL selects the piece to index next. It leaves the cores to a batch, though not for ever.
// A piece that is stored but not sound was edited a moment ago, and waits until it has been forgotten.
const dueSQL = `
	SELECT first_id, last_id, stamp FROM backroom.tran_pieces()
	 WHERE last_id < (SELECT last_value FROM rms.tran_ids) AND stamp IS NOT NULL
	   AND first_id NOT IN (SELECT first_id FROM backroom.tran_piece)
	   AND NOT EXISTS (SELECT FROM rms.batch WHERE status = 'running' AND trickle_date IS NULL
	                      AND start_datetime > now() - interval '15 minutes')
	 ORDER BY 1 DESC LIMIT 1`

func addPiece(ctx context.Context, tx pgx.Tx) error {
	var first, last int64
	var stamp string
	if err := tx.QueryRow(ctx, dueSQL).Scan(&first, &last, &stamp); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, briefWait+`SET LOCAL work_mem = '128MB'`); err != nil {
		return err
	}
	if _, err := Settled(ctx, tx); err != nil { // all the piece's ids had been taken before
		return err
	}
	if err := planner.Use(ctx, tx, planner.BlockRanges); err != nil {
		return err
	}
	var hashes []string
	for _, k := range keys {
		hashes = append(hashes, k.hashOfRow())
	}
	_, err := tx.Exec(ctx, render("add", hashes), first, last, stamp)
	return err
}
