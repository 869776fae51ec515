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
           -- A change of file or of columns can change values and leave xmin as it was.
           (SELECT pg_relation_filenode($4::text::regclass)
                   || string_agg(format(' %s %s %s %s', attnum, attname, atttypid, atttypmod), '' ORDER BY attnum)
              FROM pg_attribute WHERE attrelid = $4::text::regclass AND attnum > 0)
      FROM rms.period
    RETURNING seen_before, table_storage
)
SELECT base.extract_id, base.table_rows, base.patch,
       CASE WHEN never_restored AND base.table_storage = begun.table_storage
             -- xmin has 32 bits, so it orders only transactions that are under 2^31 apart.
             AND pg_current_xact_id()::text::numeric - base.seen_before::text::numeric BETWEEN 0 AND 2 ^ 30
            THEN base.seen_before::text END
  FROM begun LEFT JOIN base ON true
