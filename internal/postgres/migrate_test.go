package postgres_test

import (
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"backroom/internal/postgres"
	"backroom/internal/postgres/pgtest"
	"backroom/internal/server/servertest"
)

func TestInstancesMigrateAtOnce(t *testing.T) {
	db := servertest.Connect(t, pgtest.NewDatabase(t))
	var instances errgroup.Group
	for range 3 {
		instances.Go(func() error {
			_, err := postgres.Migrate(t.Context(), db.Pool, true)
			return err
		})
	}
	if err := instances.Wait(); err != nil {
		t.Fatal(err)
	}
	db.Expect(`SELECT count(*) FROM period`, "1")
}

func TestAFailedMigrationNeedsOnlyItsCauseRemoved(t *testing.T) {
	db := servertest.Connect(t, pgtest.NewDatabase(t))
	db.Exec(`CREATE SCHEMA rms; CREATE TABLE rms.item_loc (theirs int)`)
	if _, err := postgres.Migrate(t.Context(), db.Pool, true); err == nil || !strings.Contains(err.Error(), `"item_loc" already exists`) {
		t.Fatalf("got %v, want the clash named", err)
	}
	db.Exec(`DROP TABLE rms.item_loc`)
	if _, err := postgres.Migrate(t.Context(), db.Pool, true); err != nil {
		t.Fatal(err)
	}
	db.Expect(`SELECT dirty, (SELECT count(*) FROM item_loc_soh) FROM backroom.schema_migrations`, "f|0")
}

func TestANewerSchemaIsRefused(t *testing.T) {
	db := servertest.Connect(t, pgtest.NewDatabase(t))
	if _, err := postgres.Migrate(t.Context(), db.Pool, true); err != nil {
		t.Fatal(err)
	}
	db.Exec(`UPDATE backroom.schema_migrations SET version = 999`)
	if _, err := postgres.Migrate(t.Context(), db.Pool, true); err == nil || !strings.Contains(err.Error(), "newer Backroom") {
		t.Fatalf("got %v", err)
	}
}

func TestCommitsAreDurableWhateverTheDatabaseDefault(t *testing.T) {
	db := servertest.Connect(t, pgtest.NewDatabase(t))
	db.Exec(`ALTER DATABASE ` + db.Query(`SELECT quote_ident(current_database())`) + ` SET synchronous_commit = false`)
	pool, err := postgres.NewPool(db.URL, "test", 1, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	var setting string
	if err := pool.QueryRow(t.Context(), `SHOW synchronous_commit`).Scan(&setting); err != nil || setting != "on" {
		t.Fatalf("synchronous_commit is %q, %v", setting, err)
	}
}
