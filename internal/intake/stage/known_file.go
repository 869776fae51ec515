package stage

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// A fingerprint is a digest of the file and then one of how it was mapped, each of this length.
const fileDigestBytes = 16

// refuseKnownFile refuses, for RefuseRepeat, a file that was loaded under any mapping:
// a person who picks it again seldom makes all the same choices.
func (s *Stager) refuseKnownFile(ctx context.Context, l *load) error {
	if !l.RefuseRepeat || l.Key != "" || l.fingerprint == nil {
		return nil
	}
	var earlier []byte
	err := s.pool.QueryRow(ctx, `
		SELECT fingerprint FROM (SELECT fingerprint FROM backroom.load_body WHERE fingerprint >= $1 ORDER BY fingerprint LIMIT 1) next
		 WHERE substr(fingerprint, 1, length($1)) = $1`, l.fingerprint[:fileDigestBytes]).Scan(&earlier)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	} else if err != nil {
		return fmt.Errorf("look for an earlier load of the file: %w", err)
	}
	l.fingerprint = earlier
	return s.repeatedBody(ctx, l)
}
