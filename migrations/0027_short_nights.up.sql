-- A chunk's bookmark is sent together with its COMMIT, so only an error can stop a chunk whose batch was cancelled.
CREATE FUNCTION backroom.require_open_task(rows_updated bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF rows_updated = 0 THEN
        RAISE 'the chunk is rolled back, because its batch has been stopped' USING ERRCODE = 'BR001';
    END IF;
END $$;

-- These two say whether xmin can tell which rows have been written since a snapshot: see postgres.WrittenFrom.
-- A change of file or of columns can change values and leave xmin as it was.
CREATE FUNCTION backroom.table_storage(of_table regclass) RETURNS text LANGUAGE sql STABLE
RETURN (SELECT pg_relation_filenode(of_table)
               || string_agg(format(' %s %s %s %s', attnum, attname, atttypid, atttypmod), '' ORDER BY attnum)
          FROM pg_attribute WHERE attrelid = of_table AND attnum > 0);
-- xmin has 32 bits, so it orders only transactions that are under 2^31 apart.
CREATE FUNCTION backroom.is_recent(transaction_id xid8) RETURNS boolean LANGUAGE sql
RETURN pg_current_xact_id()::text::numeric - transaction_id::text::numeric BETWEEN 0 AND 2 ^ 30;

-- An extract reads only the rows that were written since the last one, and patches that one's copy of the table.
ALTER TABLE backroom.extract
    ADD table_rows    bigint,
    ADD table_storage text,  -- its file and its columns
    ADD seen_before   xid8,  -- the snapshot had all that older transactions wrote
    ADD published_by  xid8,  -- differs from this row's xmin after a restore, which gives every row a new one
    ADD patch         bytea; -- the lines that are newer than the blocks; null if the blocks are its own
ALTER TABLE backroom.extract ALTER patch SET STORAGE EXTERNAL;

-- replenish reads only the item-locations that have a method.
CREATE INDEX item_loc_replenished ON rms.item_loc (repl_method, item, loc) WHERE repl_method IS NOT NULL;

-- The item-locations whose stock was low when replenish was planned.
CREATE TABLE backroom.repl_low (
    loc  bigint NOT NULL,
    item varchar(25) COLLATE "C" NOT NULL
);
CREATE INDEX ON backroom.repl_low (loc);

-- What that list was made from, in at most one row. The columns are like those of backroom.extract.
CREATE TABLE backroom.repl_low_source (
    table_storage text,
    seen_before   xid8 NOT NULL,
    listed_by     xid8 NOT NULL
);
