//go:build all && linux

package chaos_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"
)

// book is what the senders were promised. The checker knows nothing else, and uses none of Backroom's code.
type book struct {
	mu         sync.Mutex
	loads      int
	movements  []movement
	rejections []string
}

func (b *book) add(l load) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.loads, b.movements, b.rejections = b.loads+1, append(b.movements, l.movements...), append(b.rejections, l.rejections...)
}

// findings are what is wrong, by kind.
type findings map[string][]string

func (f findings) String() (text string) {
	for _, kind := range slices.Sorted(maps.Keys(f)) {
		text += fmt.Sprintf("\n  %s: %d, such as %s", kind, len(f[kind]), slices.Min(f[kind]))
	}
	return text
}

// compare finds what a query lacks of the promised rows, or has beyond them.
func compare[Row comparable](ctx context.Context, tx pgx.Tx, f findings, what string, promised []Row, read pgx.RowToFunc[Row], sql string) error {
	rows, _ := tx.Query(ctx, sql)
	found, err := pgx.CollectRows(rows, read)
	times := make(map[Row]int, len(promised))
	for _, row := range promised {
		times[row] = 0
	}
	for _, row := range found {
		if n, known := times[row]; !known {
			f[what+" never sent"] = append(f[what+" never sent"], fmt.Sprintf("%+v", row))
		} else if times[row]++; n > 0 {
			f[what+" doubled"] = append(f[what+" doubled"], fmt.Sprintf("%+v", row))
		}
	}
	for row, n := range times {
		if n == 0 {
			f[what+" lost"] = append(f[what+" lost"], fmt.Sprintf("%+v", row))
		}
	}
	return err
}

type stock struct {
	Location int
	Item     string
	Units    int
}

func (b *book) stock() (all []stock) {
	moved := map[stock]int{}
	for _, m := range b.movements {
		if m.Code == 1 || m.Code == 32 {
			m.Units = -m.Units
		}
		moved[stock{Location: m.Location, Item: m.Item}] += m.Units
	}
	for location := 1; location <= warehouse; location++ {
		for item := range items {
			s := stock{Location: location, Item: fmt.Sprint("I", item)}
			s.Units = openingStock + moved[s]
			all = append(all, s)
		}
	}
	return all
}

// check compares the book with an installation in which every row has had its night.
func (b *book) check(ctx context.Context, tx pgx.Tx) (findings, error) {
	f, takings := findings{}, 0
	for _, m := range b.movements {
		takings += m.Cents
	}
	for _, err := range []error{
		compare(ctx, tx, f, "movements", b.movements, pgx.RowToStructByPos[movement], `
			SELECT tran_no, tran_code, location, item, units, CASE tran_code WHEN 1 THEN total_retail * 100 ELSE 0 END
			  FROM tran_data WHERE tran_code IN (1, 20, 22, 30, 32) AND cause IS NULL`),
		compare(ctx, tx, f, "stock figures", b.stock(), pgx.RowToStructByPos[stock], `SELECT loc, item, stock_on_hand FROM item_loc_soh`),
		compare(ctx, tx, f, "ledger totals", []int{takings}, pgx.RowTo[int], `SELECT coalesce(sum(sales_retail), 0) * 100 FROM daily_data`),
		// A resend that has only line numbers is staged again, and rejected as a duplicate.
		compare(ctx, tx, f, "rows left in staging", b.rejections, pgx.RowTo[string], `
			SELECT CASE error_code WHEN 'ITEM_NOT_FOUND' THEN document ELSE format('%s (%s)', document, error_code) END
			  FROM (SELECT tran_no, line_no, error_code FROM if_tran_data UNION ALL SELECT receipt_no, line_no, error_code FROM if_receipt UNION ALL
			        SELECT tsf_no, line_no, error_code FROM if_transfer UNION ALL SELECT adj_no, line_no, error_code FROM if_inv_adj) s (document)
			 WHERE line_no IS NULL OR error_code IS DISTINCT FROM 'DUPLICATE'`),
		compare(ctx, tx, f, "loads that do not add up", nil, pgx.RowTo[int], `
			SELECT load_id FROM load LEFT JOIN (
			       SELECT load_id, count(DISTINCT row_id) AS accounted
			         FROM (SELECT load_id, row_id FROM tran_data UNION ALL SELECT load_id, tran_data_id FROM if_tran_data UNION ALL
			               SELECT load_id, transfer_id FROM if_transfer) r GROUP BY 1) a USING (load_id)
			 WHERE staging_table IN ('if_tran_data', 'if_receipt', 'if_transfer', 'if_inv_adj') AND rows_received IS DISTINCT FROM accounted`),
	} {
		if err != nil {
			return nil, err
		}
	}
	return f, nil
}
