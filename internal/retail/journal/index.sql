-- The statements of index.go and search.go, as Go templates.

{{define "bucket"}}({{.}} & 4095)::smallint{{end}}
{{define "tag"}}({{.}} >> 48)::smallint{{end}}
{{define "in piece"}}tran_id BETWEEN piece.first_id AND piece.last_id{{end}}

-- Indexes the rows from id $1 through $2. It takes the hashes of a row.
{{define "add"}}
WITH rows AS MATERIALIZED (
    SELECT ctid AS address, tran_id, batch_id, tran_date{{range $n, $hash := .}}, {{$hash}} AS hash{{$n}}{{end}}
      FROM rms.tran_data WHERE tran_id BETWEEN $1 AND $2
), piece AS (
    INSERT INTO backroom.tran_piece
    SELECT $1, $2, first_batch, last_batch, first_date, last_date,
           (SELECT tran_id FROM rows WHERE address = witness LIMIT 1), witness
      FROM (SELECT min(batch_id) AS first_batch, max(batch_id) AS last_batch,
                   min(tran_date) AS first_date, max(tran_date) AS last_date, max(address) AS witness FROM rows) r
)
INSERT INTO backroom.tran_bucket
SELECT $1, {{template "bucket" "hash"}}, array_agg({{template "tag" "hash"}}), array_agg(address)
  FROM ({{range $n, $hash := .}}{{if $n}} UNION ALL {{end}}SELECT address, hash{{$n}} FROM rows{{end}}) k (address, hash)
 WHERE hash IS NOT NULL GROUP BY 2
{{end}}

-- Forgets the pieces that were edited or purged and, if $1, those whose rows have moved.
{{define "forget"}}
WITH noted AS (
    DELETE FROM backroom.tran_edit -- tran_pieces() still sees them
), forgotten AS (
    DELETE FROM backroom.tran_piece piece
     WHERE first_id NOT IN (SELECT first_id FROM backroom.tran_pieces() WHERE indexed)
        OR $1 AND witness_id IS DISTINCT FROM (
           SELECT tran_id FROM rms.tran_data WHERE ctid = witness AND tran_id = witness_id LIMIT 1)
    RETURNING first_id
)
DELETE FROM backroom.tran_bucket WHERE first_id = ANY(ARRAY(TABLE forgotten))
{{end}}

-- Selects at least the rows that pass some tests, a piece at a time. Each OFFSET 0 keeps a step in its place.
-- Beyond 10,000 addresses, it is quicker to read the piece whole.
{{define "search"}}(
SELECT piece.first_id AS {{.First}}, piece.last_id AS {{.Last}}, found.*
  FROM (SELECT * FROM backroom.tran_pieces()
         WHERE (true{{range .PieceTests}} AND {{.}}{{end}}) IS NOT FALSE
         ORDER BY first_id{{if .Descending}} DESC{{end}}) piece,
       LATERAL (SELECT (SELECT ARRAY(SELECT address FROM (SELECT unnest(tags), unnest(addresses)) e (tag, address)
                                      WHERE tag = {{template "tag" .Wanted}} LIMIT 10001)
                          FROM backroom.tran_bucket b
                         WHERE indexed AND b.first_id = piece.first_id AND bucket = {{template "bucket" .Wanted}}
                           AND {{template "tag" .Wanted}} = ANY(tags)) AS listed OFFSET 0) bucket,
       LATERAL (SELECT indexed AND (listed IS NULL OR cardinality(listed) <= 10000 AND cardinality(listed) = (
                       SELECT count(*) FROM rms.tran_data
                        WHERE ctid = ANY(listed) AND {{template "in piece"}} AND {{.OfRow}} = {{.Wanted}})) AS in_place
                OFFSET 0) checked,
       LATERAL ((SELECT * FROM rms.tran_data
                  WHERE in_place AND listed IS NOT NULL AND ctid = ANY(listed) AND {{template "in piece"}} OFFSET 0)
                UNION ALL
                (SELECT * FROM rms.tran_data
                  WHERE NOT in_place AND {{template "in piece"}}{{range .RowTests}} AND {{.}}{{end}} OFFSET 0)) found
){{end}}
