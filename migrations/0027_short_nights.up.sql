-- A chunk's bookmark is sent together with its COMMIT, so only an error can stop a chunk whose batch was cancelled.
CREATE FUNCTION backroom.require_open_task(rows_updated bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF rows_updated = 0 THEN
        RAISE 'the chunk is rolled back, because its batch has been stopped' USING ERRCODE = 'BR001';
    END IF;
END $$;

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

-- The item-locations whose stock was low when replenish was planned. See low_stock.sql.
CREATE TABLE backroom.repl_low (
    loc  bigint NOT NULL,
    item varchar(25) COLLATE "C" NOT NULL
);
CREATE INDEX ON backroom.repl_low (loc);
