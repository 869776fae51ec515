package backup_test

import (
	"os"
	"path/filepath"
	"testing"

	"backroom/internal/postgres/backup"
	"backroom/internal/postgres/pgtest"
	"backroom/internal/server/servertest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestATableThatIsRewrittenAsABackupBeginsKeepsItsRows(t *testing.T) {
	url := pgtest.NewInstallation(t)
	db := servertest.Connect(t, url)
	db.Exec(`CREATE TABLE public.note AS SELECT n FROM generate_series(1, 100) n`)
	rewrite := db.Begin(`ALTER TABLE public.note ALTER n TYPE bigint`)

	folder := t.TempDir()
	path := filepath.Join(folder, "shop.backup")
	written := make(chan error, 1)
	go func() { written <- backup.Write(t.Context(), url, path) }()
	db.Await(`SELECT count(*) FROM pg_locks WHERE relation = 'public.note'::regclass AND NOT granted`, "1")
	must(t, rewrite.Commit(t.Context()))
	must(t, <-written)

	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	restored := pgtest.NewDatabase(t)
	must(t, backup.Restore(t.Context(), restored, file))
	servertest.Connect(t, restored).Expect(`SELECT count(*) FROM public.note`, "100")

	left, err := os.ReadDir(folder)
	must(t, err)
	if len(left) != 1 {
		t.Errorf("the folder holds %v, and should hold only the backup", left)
	}
}
