package postgres

import (
	"context"
	"fmt"
)

// IDsPerBlock is the step of the sequences behind row ids. Each value reserves
// that many ids, so bulk work calls nextval for one row in ten and still shares
// the sequence with plain INSERTs.
const IDsPerBlock = 10

// IDs hands out reserved ids in rising order.
type IDs struct {
	Blocks []int64
	used   int
}

// BlocksFor returns how many sequence values cover n rows.
func BlocksFor(n int64) int64 { return (n + IDsPerBlock - 1) / IDsPerBlock }

// ReserveIDs takes ids for n rows from a sequence.
func ReserveIDs(ctx context.Context, db Querier, sequence string, n int64) (*IDs, error) {
	ids := &IDs{}
	err := db.QueryRow(ctx, `SELECT ARRAY(SELECT nextval((SELECT $1::text::regclass)) FROM generate_series(1, $2::bigint))`,
		sequence, BlocksFor(n)).Scan(&ids.Blocks)
	if err != nil {
		return nil, fmt.Errorf("reserve ids from %s: %w", sequence, err)
	}
	return ids, nil
}

// Next returns the next reserved id.
func (ids *IDs) Next() int64 {
	id := ids.Blocks[ids.used/IDsPerBlock] + int64(ids.used%IDsPerBlock)
	ids.used++
	return id
}
