// Package migrations embeds the database schema.
//
// Schema rms holds what users read and write with SQL. Schema backroom holds
// credentials and the machinery behind rms.
package migrations

import "embed"

// Files are the golang-migrate steps. Each runs as one transaction.
//
//go:embed *.sql
var Files embed.FS
