package journal

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/postgres/pgbin"
)

// mostProbed is how many items it is quicker to look up in a piece's index than to read the piece for.
const mostProbed = 200

// piecesAtOnce limits a table, so that a few bytes for each of its rows fit in memory.
const piecesAtOnce = 20

const locating = "ctid AS address, tran_id, location, item, tran_date"

// OfItems returns tables, each to follow WITH name AS, that between them hold at least the rows of some items
// since their dates, within a range of ids. They have the columns of locating.
// wanted selects those items, each once, as item and since.
// Recent pieces, where many items are wanted, are read whole. Older ones give up only the rows of the few.
func OfItems(ctx context.Context, tx pgx.Tx, wanted string, afterID, throughID int64) (tables []string, err error) {
	fewest := fmt.Sprintf(`SELECT item, since FROM (%s) wanted ORDER BY since, item LIMIT %d`, wanted, mostProbed)
	rows, _ := tx.Query(ctx, render("pieces of items", map[string]any{"Few": fewest, "Most": mostProbed}),
		afterID, throughID)
	var first, last int64
	var probe bool
	var oldest time.Time
	var probed []int64
	pieces := 0
	var spans [][2]int64
	_, err = pgx.ForEachRow(rows, []any{&first, &last, &probe, &oldest}, func() error {
		pieces++
		switch n := len(spans); {
		case probe:
			probed = append(probed, first)
		case n > 0 && spans[n-1][1]+1 == first && pieces%piecesAtOnce != 0:
			spans[n-1][1] = last
		default:
			spans = append(spans, [2]int64{first, last})
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("choose the pieces of tran_data to read: %w", err)
	}
	for _, span := range spans {
		tables = append(tables, fmt.Sprintf(
			`NOT MATERIALIZED (SELECT %s FROM rms.tran_data WHERE tran_id BETWEEN %d AND %d AND tran_date >= '%s')`,
			locating, max(span[0], afterID+1), min(span[1], throughID), pgbin.DayOf(oldest)))
	}
	for some := range slices.Chunk(probed, piecesAtOnce) {
		// Apart from the rest of its statement, or a join could repeat it for each row of the other side.
		tables = append(tables, "MATERIALIZED "+render("rows of items", map[string]any{
			"Few": fewest, "Pieces": some, "After": afterID, "Through": throughID,
			"Wanted": itemKey.hashOf(func(string) string { return "few.item" }), "OfRow": itemKey.hashOfRow(),
			"Columns": locating, "RowTests": []string{"item = few.item"},
		}))
	}
	return tables, nil
}
