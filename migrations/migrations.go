// Package migrations embeds the database schema.
//
// Schema rms holds what users read and write with SQL. Schema backroom holds
// credentials and the machinery behind rms.
package migrations

import "embed"

// Files are the golang-migrate steps. Those that a database lacks run in one
// transaction, so a step must not rely on a commit before the next.
//
//go:embed *.sql
var Files embed.FS
