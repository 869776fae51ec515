-- Publishes extract $1 of program $2, whose file has checksum $3 and $4 bytes, and keeps only its copy of the table.
WITH published AS (
    -- Extracts are applied in order of publish_datetime, which must rise even if the clock goes back.
    UPDATE backroom.extract
       SET sha256 = $3, byte_count = $4, published_by = pg_current_xact_id(),
           publish_datetime = greatest(clock_timestamp(), (
               SELECT max(publish_datetime) + interval '1 millisecond' FROM backroom.extract WHERE program = $2)),
           row_count = (SELECT sum(row_count) FROM backroom.extract_part WHERE extract_id = $1)
     WHERE extract_id = $1 AND publish_datetime IS NULL
    RETURNING CASE WHEN patch IS NOT NULL THEN base_extract_id END AS patched_id
), inherited AS (
    UPDATE backroom.extract_snapshot SET extract_id = $1 WHERE extract_id = (SELECT patched_id FROM published)
), outdated AS (
    UPDATE backroom.extract SET patch = NULL
     WHERE program = $2 AND extract_id <> $1 AND patch IS NOT NULL AND EXISTS (TABLE published)
)
DELETE FROM backroom.extract_snapshot
 WHERE extract_id IN (SELECT extract_id FROM backroom.extract, published
                       WHERE program = $2 AND extract_id <> $1 AND patched_id IS NULL)
