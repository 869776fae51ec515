package batch_test

import "testing"

// The bookmark and the COMMIT go together, so the database itself must refuse the chunk.
func TestAChunkDoesNotCommitOnceItsThreadIsStopped(t *testing.T) {
	t.Parallel()
	s := stagedDay(t)
	lock := s.Begin(lockAStore)
	id := s.Post("batches/", trigger).At("batch_id")
	s.Await(threadsOf(id), "CSCC")
	s.AwaitLockWait(1)
	// As a cancel does, but the batch stays running, so that the engine does not interrupt the thread.
	s.Exec(`UPDATE restart_control SET status = 'F', error = 'stopped' WHERE status = 'S'`)
	_ = lock.Rollback(t.Context())
	s.Await(`SELECT status FROM batch WHERE batch_id = `+id, "failed")
	s.Await(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
		AND application_name = 'backroom batch' AND state <> 'idle'`, "0")
	s.Expect(`SELECT count(*) FROM tran_data WHERE tran_code = 1 AND location = 1004`, "0")

	s.Restart(id)
	s.ExpectTotals(retailer.Expected(day))
}
