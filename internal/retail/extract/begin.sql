-- Begins extract $1 of program $2, whose header is $3 and whose table is $4. $5 asks for a full one.
-- It selects the base, and from which transaction on a row may differ from the base's copy, if xmin can tell.
WITH abandoned AS (
    -- Published after this one, an unfinished extract would undo newer changes downstream.
    DELETE FROM backroom.extract WHERE program = $2 AND publish_datetime IS NULL
), latest AS (
    SELECT *, xmin = published_by::xid AS never_restored FROM backroom.extract
     WHERE program = $2 AND publish_datetime IS NOT NULL ORDER BY publish_datetime DESC LIMIT 1
), base AS (
    SELECT * FROM latest WHERE columns = $3 AND NOT $5
), begun AS (
    INSERT INTO backroom.extract
           (extract_id, program, columns, business_date, snapshot_datetime, base_extract_id, seen_before, table_storage)
    SELECT $1, $2, $3, vdate, clock_timestamp(), (SELECT extract_id FROM base), pg_snapshot_xmin(pg_current_snapshot()),
           backroom.table_storage($4::text::regclass)
      FROM rms.period
    RETURNING seen_before, table_storage
)
SELECT base.extract_id, base.table_rows, base.patch,
       CASE WHEN never_restored AND base.table_storage = begun.table_storage AND backroom.is_recent(base.seen_before)
            THEN base.seen_before::text END
  FROM begun LEFT JOIN base ON true
