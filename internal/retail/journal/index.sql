-- The statements of index.go, search.go and items.go, as Go templates.

{{define "bucket"}}({{.}} & 4095)::smallint{{end}}
{{define "tag"}}({{.}} >> 48)::smallint{{end}}
{{define "in piece"}}tran_id BETWEEN piece.first_id AND piece.last_id{{end}}

-- Indexes the rows from id $1 through $2, whose partition had the stamp $3 just before. It takes the hashes of a row.
{{define "add"}}
WITH rows AS MATERIALIZED (
    SELECT ctid AS address, tran_id, batch_id, tran_date{{range $n, $hash := .}}, {{$hash}} AS hash{{$n}}{{end}}
      FROM rms.tran_data WHERE tran_id BETWEEN $1 AND $2
), piece AS (
    INSERT INTO backroom.tran_piece
    SELECT $1, $2, $3, min(batch_id), max(batch_id), min(tran_date), max(tran_date) FROM rows
)
INSERT INTO backroom.tran_bucket
SELECT $1, {{template "bucket" "hash"}}, array_agg({{template "tag" "hash"}}), array_agg(address)
  FROM ({{range $n, $hash := .}}{{if $n}} UNION ALL {{end}}SELECT address, hash{{$n}} FROM rows{{end}}) k (address, hash)
 WHERE hash IS NOT NULL GROUP BY 2
{{end}}

-- Forgets the pieces that were edited or purged, and those whose rows have moved.
{{define "forget"}}
WITH noted AS (
    DELETE FROM backroom.tran_edit -- tran_pieces() still sees them
), forgotten AS (
    DELETE FROM backroom.tran_piece WHERE first_id NOT IN (SELECT first_id FROM backroom.tran_pieces() WHERE indexed)
    RETURNING first_id
)
DELETE FROM backroom.tran_bucket WHERE first_id = ANY(ARRAY(TABLE forgotten))
{{end}}

-- Selects the statements that put back ALWAYS, which a DBA's DISABLE TRIGGER and ENABLE TRIGGER take away.
{{define "weakened"}}
SELECT string_agg(format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', tgrelid::regclass, tgname), '; ' ORDER BY oid)
  FROM pg_trigger
 WHERE tgfoid IN ('backroom.note_tran_edit'::regproc, 'backroom.keep_posted_row'::regproc) AND tgenabled = 'O'
{{end}}

-- Finds at least the rows of a piece that have a hash. Each OFFSET 0 keeps a step in its place.
-- Beyond 10,000 addresses, it is quicker to read the piece whole.
{{define "probe"}}
       LATERAL (SELECT (SELECT ARRAY(SELECT address FROM (SELECT unnest(tags), unnest(addresses)) e (tag, address)
                                      WHERE tag = {{template "tag" .Wanted}} LIMIT 10001)
                          FROM backroom.tran_bucket b
                         WHERE indexed AND b.first_id = piece.first_id AND bucket = {{template "bucket" .Wanted}}
                           AND {{template "tag" .Wanted}} = ANY(tags)) AS listed OFFSET 0) bucket,
       LATERAL (SELECT indexed AND (listed IS NULL OR cardinality(listed) <= 10000 AND cardinality(listed) = (
                       SELECT count(*) FROM rms.tran_data
                        WHERE ctid = ANY(listed) AND {{template "in piece"}} AND {{.OfRow}} = {{.Wanted}})) AS in_place
                OFFSET 0) checked,
       LATERAL ((SELECT {{.Columns}} FROM rms.tran_data
                  WHERE in_place AND listed IS NOT NULL AND ctid = ANY(listed) AND {{template "in piece"}} OFFSET 0)
                UNION ALL
                (SELECT {{.Columns}} FROM rms.tran_data
                  WHERE NOT in_place AND {{template "in piece"}}{{range .RowTests}} AND {{.}}{{end}} OFFSET 0)) found
{{end}}

-- Selects at least the rows that pass some tests, a piece at a time.
{{define "search"}}(
SELECT piece.first_id AS {{.First}}, piece.last_id AS {{.Last}}, found.*
  FROM (SELECT * FROM backroom.tran_pieces()
         WHERE (true{{range .PieceTests}} AND {{.}}{{end}}) IS NOT FALSE
         ORDER BY first_id{{if .Descending}} DESC{{end}}) piece,
       {{template "probe" .}}
){{end}}

-- Lists the pieces with ids after $1 and through $2 that may hold rows of some items, and whether to probe each.
{{define "pieces of items"}}
SELECT first_id, last_id, indexed AND (last_date < crowded) IS TRUE, oldest
  FROM backroom.tran_pieces(),
       (SELECT min(since) AS oldest, CASE WHEN count(*) < {{.Most}} THEN 'infinity' ELSE max(since) END AS crowded
          FROM ({{.Few}}) few) wanted
 WHERE last_id > $1 AND first_id <= $2 AND (last_date >= oldest OR NOT indexed)
 ORDER BY 1
{{end}}

-- Selects the rows of a few items from some pieces.
{{define "rows of items"}}(
SELECT found.*
  FROM (SELECT * FROM backroom.tran_pieces()
         WHERE first_id IN ({{range $i, $id := .Pieces}}{{if $i}}, {{end}}{{$id}}{{end}}) OFFSET 0) piece,
       LATERAL (SELECT * FROM unnest(ARRAY(SELECT (item::text COLLATE "default", since) FROM ({{.Few}}) f)) f (item text, since date)
                 WHERE (since <= piece.last_date) IS NOT FALSE OFFSET 0) few,
       {{template "probe" .}}
 WHERE found.item = few.item AND tran_id > {{.After}} AND tran_id <= {{.Through}}
){{end}}
