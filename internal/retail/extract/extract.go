// Package extract writes production tables to files for downstream systems.
//
// A database snapshot does not outlive its session, so the plan copies the table, in one
// statement, into blocks of finished lines. Threads then make each block a part of the
// file, less the lines that the last extract's copy has too, and the consolidation
// publishes the file with its manifest. All of it is in PostgreSQL, for any instance to serve.
//
// When few rows have been written since the last extract, the plan reads only those, writes the file
// itself, and keeps the last copy with a patch.
package extract

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/feed"
	"backroom/internal/promotion/batch"
)

// Manifests lists the files that are whole.
var Manifests = feed.Table{
	Name: "extracts", Description: "The manifest of each extract; extracts/{id}/file is its file",
	Key: []string{"extract_id"},
	Columns: []feed.Column{
		{Name: "extract_id", Type: feed.ID, Required: true, Doc: "The batch_id that made it."},
		{Name: "program", Type: feed.Text(0), Required: true},
		{Name: "kind", Type: feed.Text(0), Required: true, Doc: "full, or changes."},
		{Name: "base_extract_id", Type: feed.ID, Doc: "The extract that the changes are since."},
		{Name: "business_date", Type: feed.Date, Required: true},
		{Name: "snapshot_datetime", Type: feed.Timestamp, Required: true},
		{Name: "publish_datetime", Type: feed.Timestamp, Required: true},
		{Name: "file_name", Type: feed.Text(0), Required: true},
		{Name: "columns", Type: feed.Text(0), Required: true, Doc: "The file's header."},
		{Name: "row_count", Type: feed.ID, Required: true, Doc: "Without the header."},
		{Name: "byte_count", Type: feed.ID, Required: true},
		{Name: "sha256", Type: feed.Text(0), Required: true, Doc: "Of the whole file, in hexadecimal."},
	},
}

// Programs are the extracts. Their columns are a contract with whoever reads the files.
var Programs = []batch.Program{
	&program{"fdl_item_extract", "rms.item_master", []string{"item"}, []string{
		"item_desc", "dept", "class", "subclass", "standard_uom", "status", "item_parent",
	}},
	&program{"fdl_itemloc_extract", "rms.item_loc", []string{"loc", "item"}, []string{
		"unit_retail", "selling_unit_retail", "clear_ind", "status", "supplier", "case_size", "lead_time_days",
		"repl_method", "min_stock", "max_stock", "min_days", "max_days",
	}},
	&program{"fdl_inv_extract", "rms.item_loc_soh", []string{"loc", "item"}, []string{"stock_on_hand", "av_cost"}},
}

type program struct {
	name, table string
	key, others []string // the key is item, or loc and item
}

func (p *program) Name() string { return p.name }

func (p *program) header() string {
	return strings.Join(p.key, ",") + "," + strings.Join(p.others, ",")
}

var (
	//go:embed begin.sql
	beginSQL string
	//go:embed publish.sql
	publishSQL string
)

// beginning is what begin.sql selects.
type beginning struct {
	BaseID, TableRows *int64
	Patch             []byte
	SeenBefore        *string
}

func (p *program) Plan(ctx context.Context, tx pgx.Tx, run batch.Run) ([]batch.Share, error) {
	var begun beginning
	header := []byte(p.header() + "\n")
	statements := &pgx.Batch{}
	statements.Queue(`LOCK ` + p.table + ` IN ACCESS SHARE MODE`) // it keeps the storage that begin.sql notes
	statements.Queue(beginSQL, run.BatchID, p.name, p.header(), p.table, run.Full).QueryRow(func(r pgx.Row) error {
		return r.Scan(&begun.BaseID, &begun.TableRows, &begun.Patch, &begun.SeenBefore)
	})
	statements.Queue(`INSERT INTO backroom.extract_part VALUES ($1, 0, 0, $2, $3)`,
		run.BatchID, len(header), pack(header))
	if err := tx.SendBatch(ctx, statements).Close(); err != nil {
		return nil, fmt.Errorf("begin the extract: %w", err)
	}
	if begun.SeenBefore != nil {
		if patched, err := p.patch(ctx, tx, run.BatchID, begun); err != nil || patched {
			return []batch.Share{{}}, err
		}
	}
	if err := p.snapshot(ctx, tx, run.BatchID); err != nil {
		return nil, fmt.Errorf("take a snapshot of %s: %w", p.table, err)
	}
	return batch.DivideBy(ctx, tx, run.Threads, `
		SELECT s.block_no::text, row_count FROM backroom.extract_snapshot s WHERE extract_id = $1 ORDER BY s.block_no`,
		run.BatchID)
}

// thread makes parts of the file from the blocks next through last.
type thread struct {
	*program
	extractID, next, last int64
	begun                 bool
	base                  *base // nil for a full extract
}

func (p *program) Thread(run batch.Run, share batch.Share, bookmark string) batch.Work {
	next, last := share.Remaining(bookmark)
	return (&thread{program: p, extractID: run.BatchID, next: max(next, 1), last: last}).writeParts
}

// begin returns the lines that the plan has written already.
func (t *thread) begin(ctx context.Context, tx pgx.Tx) (written int64, err error) {
	var baseID *int64
	var patch []byte
	err = tx.QueryRow(ctx, `
		SELECT (SELECT coalesce(max(block_no), 0) FROM backroom.extract_snapshot
		         WHERE extract_id = $1 AND block_no <= $2),
		       (SELECT coalesce(sum(row_count), 0) FROM backroom.extract_part
		         WHERE extract_id = $1 AND e.patch IS NOT NULL),
		       e.base_extract_id, (SELECT patch FROM backroom.extract
		                            WHERE extract_id = e.base_extract_id AND e.patch IS NULL)
		  FROM backroom.extract e WHERE extract_id = $1`, t.extractID, t.last).Scan(&t.last, &written, &baseID, &patch)
	if errors.Is(err, pgx.ErrNoRows) { // a later batch has taken over
		t.last = 0
		return 0, nil
	}
	if err == nil && baseID != nil {
		t.base, err = t.readBase(*baseID, patch)
	}
	return written, err
}

func (t *thread) writeParts(ctx context.Context, tx pgx.Tx) (chunk batch.Chunk, err error) {
	if !t.begun {
		t.begun = true
		if chunk.Promoted, err = t.begin(ctx, tx); err != nil {
			return chunk, fmt.Errorf("find the thread's blocks: %w", err)
		}
	}
	first, last := t.next, min(t.next+blocksAtOnce-1, t.last)
	t.next, chunk.Last = last+1, last == t.last
	switch {
	case first > last:
		return chunk, nil
	case t.base == nil:
		chunk.Promoted, err = copyBlocks(ctx, tx, t.extractID, first, last)
	default:
		chunk.Promoted, err = t.writeChanges(ctx, tx, t.extractID, first, last, t.base)
	}
	if err != nil {
		return chunk, fmt.Errorf("write blocks %d to %d: %w", first, last, err)
	}
	chunk.Bookmark = strconv.FormatInt(last, 10)
	return chunk, nil
}

func (p *program) Consolidation(run batch.Run) batch.Work {
	return func(ctx context.Context, tx pgx.Tx) (batch.Chunk, error) {
		done := batch.Chunk{Last: true}
		parts, _ := tx.Query(ctx, `SELECT lines FROM backroom.extract_part WHERE extract_id = $1 ORDER BY part_no`,
			run.BatchID)
		var packed []byte
		checksum, size := sha256.New(), 0
		_, err := pgx.ForEachRow(parts, []any{&packed}, func() error {
			lines, err := unpack(packed)
			checksum.Write(lines)
			size += len(lines)
			return err
		})
		if err != nil {
			return done, fmt.Errorf("read the extract's file: %w", err)
		}
		if size == 0 {
			return done, batch.Note(ctx, tx, run.BatchID, batch.Warning,
				"nothing is published, because a later batch has taken over this extract's changes")
		}
		_, err = tx.Exec(ctx, publishSQL, run.BatchID, p.name, hex.EncodeToString(checksum.Sum(nil)), size)
		if err != nil {
			return done, fmt.Errorf("publish the extract: %w", err)
		}
		return done, nil
	}
}
