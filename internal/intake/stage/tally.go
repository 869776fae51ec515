package stage

import "backroom/internal/platform/tally"

// Tally is the SQL, for claim.sql, that counts the staged rows.
func (s statement) Tally(query string) string { return tally.Staged(s.Feed, query) }
