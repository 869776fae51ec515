package publish

import (
	"bytes"
	"os/exec"
	"testing"

	"backroom/internal/postgres/localdb"
)

func TestUndoRevertsTheLastPublishAndMakesItPendingAgain(t *testing.T) {
	p, ctx := openShop(t), t.Context()
	refused(t, errorOf(p.Undo(ctx, "", UndoRequest{})), "no publish to undo")
	before := p.live.contents(p.tables)
	first := p.publishes(`DELETE FROM category WHERE id = 2; UPDATE product SET price = 9 WHERE id = 1; INSERT INTO product (sku) VALUES ('NEW')`)
	p.publishes(`UPDATE category SET name = 'Beverages'`)
	refused(t, errorOf(p.Undo(ctx, "", UndoRequest{PublishID: 1})), "the last that stands is 2")
	p.undo()

	p.live.do(`UPDATE product SET price = 8 WHERE id = 1`)
	refused(t, errorOf(p.Undo(ctx, "", UndoRequest{})), "since changed 1 row of public.product: (id)=(1)")
	p.live.do(`UPDATE product SET price = 9 WHERE id = 1; INSERT INTO orders VALUES (501, 4)`)
	refused(t, errorOf(p.Undo(ctx, "", UndoRequest{})), "1 row of public.orders")
	p.live.do(`DELETE FROM orders`)
	if undone := p.undo(); undone.PublishID != 1 || undone.UndoneBy != "tester" || p.live.contents(p.tables) != before {
		t.Errorf("undid %+v, leaving\n%s", undone, p.live.contents(p.tables))
	}
	first.Updates++
	p.pends(first.Counts)
	p.publishes("")

	history, err := p.History(ctx, Page{Limit: 2})
	must(t, err)
	if last, undone := history.Items[0], history.Items[1]; !history.HasMore || last.PublishID != 3 || last.PublishedBy != "tester" ||
		last.Counts != first.Counts || len(last.Tables) != 2 || !last.Undoable || undone.Undoable || undone.UndoneAt == nil {
		t.Errorf("the history is %+v", history)
	}
}

func TestCopyOverwritesUnpublishedChangesOnlyByForce(t *testing.T) {
	p := openShop(t)
	p.stage.do(`INSERT INTO orders VALUES (1, 1); UPDATE product SET price = 5 WHERE id = 2; INSERT INTO category VALUES (3, 'Toys')`)
	p.live.do(`INSERT INTO category VALUES (4, 'Live'); DELETE FROM product WHERE id = 3`)
	refused(t, errorOf(p.Copy(t.Context(), false)), "unpublished changes to 1 row of public.category: (id)=(3); 1 row of public.product")
	copied, err := p.Copy(t.Context(), true)
	if must(t, err); copied.Rows != 5 {
		t.Errorf("copied %+v", copied)
	}
	p.areEqual()
	p.stage.has(`SELECT (SELECT count(*) FROM backroom_publish.staglog), count(*) FROM orders`, "(0,1)")
	p.publishes(`UPDATE category SET name = 'No conflict' WHERE id = 4`)
}

func TestCleanTrimsOnlyWhatIsDoneWith(t *testing.T) {
	p := openShop(t)
	p.publishes(`UPDATE product SET price = 1`)
	p.stage.do(`UPDATE product SET price = 2 WHERE id = 1`)
	if cleaned, err := p.Clean(t.Context(), DefaultKeep, false); err != nil || cleaned.LogRows != 3 || cleaned.UndoRows != 0 {
		t.Errorf("cleaned %+v, %v", cleaned, err)
	}
	if cleaned, err := p.Clean(t.Context(), 0, false); err != nil || cleaned.LogRows != 0 || cleaned.UndoRows != 3 {
		t.Errorf("cleaned %+v, %v", cleaned, err)
	}
	refused(t, errorOf(p.Undo(t.Context(), "", UndoRequest{})), "trimmed")
	p.pends(Counts{Updates: 1})
}

func TestAForcedCleanEmptiesStagingAndIsNeverPublished(t *testing.T) {
	t.Parallel()
	p := seeded(t, `
		CREATE TABLE a (id int PRIMARY KEY, up int REFERENCES a ON DELETE RESTRICT);
		CREATE TABLE b (id int PRIMARY KEY REFERENCES a ON DELETE RESTRICT);
		CREATE TABLE orders (id int PRIMARY KEY, b int REFERENCES b ON DELETE RESTRICT);
		CREATE TABLE line (id int REFERENCES orders)`, `INSERT INTO a VALUES (1, 2), (2, 1); INSERT INTO b VALUES (1)`, "a", "b")
	p.stage.do(`INSERT INTO orders VALUES (1, 1), (2, NULL); INSERT INTO line VALUES (1), (2)`)
	cleaned, err := p.Clean(t.Context(), DefaultKeep, true)
	must(t, err)
	if got := list(cleaned.Emptied, func(r TableRows) string { return r.Table }); got != "public.line, public.orders, public.b, public.a" {
		t.Errorf("emptied %s", got)
	}
	p.stage.has(`SELECT id FROM a UNION ALL SELECT id FROM orders UNION ALL TABLE line`, "(2) (2)")
	p.refusesToApply(Request{}, "publish copy")
	must(t, errorOf(p.Enable(t.Context(), Selection{}, false)))
	p.refusesToApply(Request{}, "publish copy")
	must(t, errorOf(p.Copy(t.Context(), false)))
	p.areEqual()
	p.pends(Counts{})
}

// restored is a new database, made from a dump of this one.
func (db database) restored() database {
	db.t.Helper()
	twin := newDatabase(db.t, "")
	var piped []byte
	for _, args := range [][]string{{"pg_dump", db.url}, {"psql", "-Xq", "-v", "ON_ERROR_STOP=1", twin.url}} {
		program, err := localdb.Program(args[0])
		must(db.t, err)
		cmd := exec.Command(program, args[1:]...)
		cmd.Stdin, cmd.Stderr = bytes.NewReader(piped), db.t.Output()
		piped, err = cmd.Output()
		must(db.t, err)
	}
	return twin
}

func TestARestoreOfEitherDatabaseLosesNoChange(t *testing.T) {
	p := openShop(t)
	backup := p.live.restored()
	p.publishes(`DELETE FROM product WHERE id = 1`)
	must(t, errorOf(p.Clean(t.Context(), 0, false)))
	p.live, p.Publisher = backup, publisherOf(t, p.stage.url, backup.url)
	p.pends(Counts{Deletes: 1})
	p.publishes("")

	// As if it came from a cluster that had used far more transaction ids.
	p.stage.do(`UPDATE backroom_publish.logged_table SET published = '4000000000:4000000000:'`)
	p.stage = p.stage.restored()
	p.Publisher = publisherOf(t, p.stage.url, p.live.url)
	p.publishes(`DELETE FROM product WHERE id = 2`)
	p.publishes(`DELETE FROM product WHERE id = 3`)
}
