package promote

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"backroom/internal/postgres/pgbin"
)

// DocumentRejected is the reason of the sound lines of a document that has a bad one.
var DocumentRejected = Reason{"DOCUMENT_REJECTED", "Another line of the same document was rejected"}

// Document is the rows of one load that have the same value in the feed's Document
// column. They are promoted or rejected together. Rows that came by SQL count as one
// load, and a row with no value, or of a feed with no documents, is alone.
type Document struct {
	chunk      *Chunk
	start, end int
}

// Documents yields the documents that have no rejected line so far, in order of their first ids.
func (c *Chunk) Documents(yield func(Document) bool) {
	for d := range c.documents {
		if !d.Rejected() && !yield(d) {
			return
		}
	}
}

func (c *Chunk) documents(yield func(Document) bool) {
	for start, end := 0, 0; start < len(c.rows); start = end {
		for end < len(c.rows) && c.rows[end].first == c.rows[start].first {
			end++
		}
		if !yield(Document{c, start, end}) {
			return
		}
	}
}

// Standing is Rows without the documents that have a rejected line.
func (c *Chunk) Standing(yield func(int, *Row) bool) {
	row := c.newRow()
	for d := range c.Documents {
		for i := d.start; i < d.end; i++ {
			if !yield(i, c.load(row, i)) {
				return
			}
		}
	}
}

// Rows yields the document's lines in id order, numbered as in Chunk.Rows.
func (d Document) Rows(yield func(int, *Row) bool) {
	row := d.chunk.newRow()
	for i := d.start; i < d.end && yield(i, d.chunk.load(row, i)); i++ {
	}
}

// Rejected reports whether a line has been rejected. The Judge must then write nothing of the document.
func (d Document) Rejected() bool {
	_, rejected := d.chunk.faults[d.chunk.rows[d.start].first]
	return rejected
}

// rejectAccomplices rejects the other lines of each document that has a rejected one.
func (c *Chunk) rejectAccomplices() {
	if len(c.faults) == 0 {
		return
	}
	for i, row := range c.Rows {
		if fault, found := c.faults[c.rows[i].first]; found && !c.rows[i].rejected {
			c.Reject(row, DocumentRejected, Values(c.Feed, row.Cells, c.Feed.Index(c.Feed.Document))+": "+fault)
		}
	}
}

// findUnreadableLines faults the documents of which a line could not be staged. One that was
// discarded at once, into the sender's bad file, counts until someone retries the document without it.
func (c *Chunk) findUnreadableLines(ctx context.Context) error {
	f := c.Feed
	column := f.Index(f.Document)
	if column < 0 {
		return nil
	}
	base := f.Columns[column].Type.Base()
	arrays := pgbin.NewArrays(pgbin.Int8Type, pgbin.Int8Type, base)
	for i, row := range c.Rows {
		if row.ID == c.rows[i].first && row.LoadID != nil && len(row.Cells[column]) > 0 {
			arrays[0].AddInt8(row.ID)
			arrays[1].Add(row.LoadID)
			arrays[2].Add(row.Cells[column])
		}
	}
	if arrays[0].Len == 0 {
		return nil
	}
	if _, err := c.Tx.Exec(ctx, `SET LOCAL enable_hashjoin = on; SET LOCAL enable_nestloop = off`); err != nil {
		return err
	}
	_, err := pgbin.Query(ctx, c.Tx.Conn(), fmt.Sprintf(`
		WITH loads AS (SELECT ARRAY(SELECT DISTINCT unnest($2::bigint[])) AS ids),
		     lines AS MATERIALIZED (
		         SELECT load_id, row_id, as_read, error_detail, false AS discarded FROM rms.unreadable_row WHERE load_id = ANY((TABLE loads)::bigint[])
		         UNION ALL
		         SELECT load_id, row_id, row_data->'as_read', row_data->>'error_detail', true FROM rms.archived_row
		          WHERE load_id = ANY((TABLE loads)::bigint[]) AND reason <> 'overwritten' AND row_data ? 'as_read')
		SELECT DISTINCT ON (d.first) d.first, l.row_id, l.error_detail
		  FROM %s AS d (first, load_id, document) JOIN lines l ON l.load_id = d.load_id AND (l.as_read->>'%s')::%s = d.document
		 WHERE NOT l.discarded OR NOT EXISTS (SELECT FROM rms.archived_row a WHERE a.row_id = d.first AND a.load_id = d.load_id AND a.batch_id IS NOT NULL OFFSET 0)
		 ORDER BY d.first, l.row_id`, pgbin.Unnest(arrays), f.Document, base.Name), arrays, func(cells [][]byte) {
		c.faults[pgbin.Int(cells[0])] = fmt.Sprintf("%s %d is UNREADABLE: %s", f.ID, pgbin.Int(cells[1]), cells[2])
	})
	if err != nil {
		return fmt.Errorf("look for unreadable lines: %w", err)
	}
	_, err = c.Tx.Exec(ctx, ByAddressOrKey)
	return err
}

// gatherDocuments gives each row the first id of its document.
func (s *stagedRows) gatherDocuments(column, columns int) {
	type name struct {
		load  int64
		value string
	}
	slices.SortFunc(s.refs, func(a, b rowRef) int { return cmp.Compare(a.id, b.id) })
	firsts, cells := map[name]int64{}, make([][]byte, columns)
	for i := range s.refs {
		ref := &s.refs[i]
		pgbin.Split(s.fields[ref.start:ref.end], cells)
		if value := cells[ownColumns+column]; len(value) > 0 {
			document := name{pgbin.Int(cells[1]), string(value)}
			if first, known := firsts[document]; known {
				ref.first = first
			} else {
				firsts[document] = ref.id
			}
		}
	}
}
